"""What chapters leave in a study's folder, and the `summary.json` that joins it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from crosscohort.cache import is_unchanged
from crosscohort.datasets import registry
from crosscohort.files import read_json
from crosscohort.outputs import Outputs
from crosscohort.tables.table import PUBLIC

FORMAT = 2
# The owners of the files that join a study's chapters.
SUMMARY, REPORT = "summary.json", "report.html"
_RECORD_KEYS = {"answer", "facts", "tasks", "shown", "run", "inputs"}


def record_path(folder: Path, chapter: str) -> Path:
    return folder / "results" / f"{chapter}.json"


def read_record(folder: Path, chapter: str) -> dict[str, Any] | None:
    """A chapter's record, unless it has none or a file that it read has changed since."""
    try:
        record = dict(read_json(record_path(folder, chapter)))
        inputs = dict(record["inputs"]).items()
        unchanged = all(is_unchanged(_input_path(name), earlier) for name, earlier in inputs)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return record if unchanged and set(record) >= _RECORD_KEYS else None


def _input_path(name: str) -> Path:
    return registry.locate(name.removeprefix(PUBLIC)) if name.startswith(PUBLIC) else Path(name)


def clear_chapter(folder: Path, chapter: str) -> None:
    """Remove what a chapter wrote, with the summary and the report that repeat it."""
    for owner in (REPORT, SUMMARY, chapter):
        Outputs(folder).clear(owner)


def write_summary(folder: Path, chapters: Iterable[str], run: dict[str, Any]) -> None:
    """Join the records that come from the same parameters and data as this run."""
    outputs = Outputs(folder)
    with outputs.locked():  # Chapters that end together must each see the other's record.
        records = {name: read_record(folder, name) for name in sorted(chapters)}
        current = {name: one for name, one in records.items() if one and one["run"] == run}
        summary = {key: run[key] for key in ("study", "data", "quick", "seed")} | {
            "format": FORMAT,
            "tasks": {k: v for record in current.values() for k, v in record["tasks"].items()},
            "facts": {k: v for record in current.values() for k, v in record["facts"].items()},
            "answers": {name: record["answer"] for name, record in current.items()},
            "sources": _sources(name for record in current.values() for name in record["inputs"]),
        }
        outputs.write_json(folder / SUMMARY, summary, SUMMARY)


def _sources(inputs: Iterable[str]) -> dict[str, list[str]]:
    """The repositories of the public files that were read, each with its terms."""
    names = {name.removeprefix(PUBLIC) for name in inputs if name.startswith(PUBLIC)}
    terms: dict[str, set[str]] = {}
    for source in (registry.sources()[name] for name in sorted(names)):
        terms.setdefault(source.repository, set()).add(source.terms)
    return {repository: sorted(stated) for repository, stated in terms.items()}


def chapter_summaries(folder: Path, chapters: Iterable[str]) -> str:
    """As JSON, what each chapter's page shows, with its numbers unrounded."""
    records = {name: read_json(record_path(folder, name)) for name in chapters}
    kept = {
        name: {key: record[key] for key in ("answer", "facts", "tasks", "shown")}
        for name, record in records.items()
    }
    return json.dumps({"format": FORMAT, "chapters": kept}, ensure_ascii=False) + "\n"
