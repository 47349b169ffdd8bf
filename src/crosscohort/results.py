"""What chapters leave in a study's folder, and the `summary.json` that joins it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from crosscohort.files import read_json, write_json

FORMAT = 1


def record_path(folder: Path, chapter: str) -> Path:
    return folder / "results" / f"{chapter}.json"


def read_record(folder: Path, chapter: str) -> dict[str, Any] | None:
    try:
        return dict(read_json(record_path(folder, chapter)))
    except (OSError, ValueError):
        return None


def fingerprints(paths: Iterable[Path | str]) -> dict[str, list[int] | None]:
    """Size and time of change of each file, or of everything in a folder."""
    found: dict[str, list[int] | None] = {}
    for path in map(Path, paths):
        files = [file.stat() for file in [path, *path.rglob("*")] if file.is_file()]
        totals = [sum(file.st_size for file in files), sum(file.st_mtime_ns for file in files)]
        found[str(path.resolve())] = totals if files else None
    return found


def write_summary(folder: Path, chapters: Iterable[str], run: dict[str, Any]) -> None:
    """Join the records that come from the same parameters and data as this run."""
    records = {name: read_record(folder, name) for name in sorted(chapters)}
    current = {
        name: record
        for name, record in records.items()
        if record and record["run"] == run and record["inputs"] == fingerprints(record["inputs"])
    }
    summary = {key: run[key] for key in ("study", "data", "quick", "seed")} | {
        "format": FORMAT,
        "tasks": {k: v for record in current.values() for k, v in record["tasks"].items()},
        "facts": {k: v for record in current.values() for k, v in record["facts"].items()},
        "answers": {name: record["answer"] for name, record in current.items()},
    }
    write_json(folder / "summary.json", summary)


def chapter_summaries(folder: Path, chapters: Iterable[str]) -> str:
    """As JSON, what each chapter's page shows, with its numbers unrounded."""
    records = {name: read_json(record_path(folder, name)) for name in chapters}
    kept = {
        name: {key: record[key] for key in ("answer", "facts", "tasks", "shown")}
        for name, record in records.items()
    }
    return json.dumps({"format": FORMAT, "chapters": kept}, ensure_ascii=False) + "\n"
