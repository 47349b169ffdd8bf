"""Copy finished real runs into the repository's `book/studies/`."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import nbformat

from crosscohort import resources, results
from crosscohort.book.cells import with_header
from crosscohort.book.execute import is_current
from crosscohort.book.reference import parameter_reference, source_reference
from crosscohort.book.site import STUDIES, summary_of, write_contents, write_study
from crosscohort.errors import UserError
from crosscohort.files import read_json, write_text
from crosscohort.study import Study

MOST_BYTES = 15_000_000


def publish(names: Sequence[str], output: Path) -> None:
    """Publish these studies, if any, then refresh everything that is derived from settings."""
    root = resources.ROOT
    if not (root / "pyproject.toml").is_file():
        raise UserError("Publishing needs a clone of the repository, installed with `pip -e`.")
    studies = [_finished(name, output) for name in names]
    with tempfile.TemporaryDirectory(dir=root / "book", prefix=".publishing-") as scratch:
        staged = Path(scratch, "studies")
        (root / STUDIES).mkdir(exist_ok=True)
        shutil.copytree(root / STUDIES, staged)
        for study in studies:
            shutil.rmtree(staged / study.name, ignore_errors=True)
            write_study(study, staged / study.name)
            chapters = results.chapter_summaries(study.folder, study.spec.chapters)
            write_text(staged / study.name / "chapters.json", chapters)
        _check(staged, [Path.home(), output.resolve(), root])
        (root / STUDIES).rename(Path(scratch, "previous"))
        staged.rename(root / STUDIES)

    summaries = {path.parent.name: path for path in root.glob(f"{STUDIES}/*/summary.json")}
    published = [name for name in resources.bundled_studies() if name in summaries]
    write_contents({n: (Study.load(n).spec, read_json(summaries[n])) for n in published}, root)
    write_text(root / "book/manual/parameters.md", parameter_reference())
    write_text(root / "book/manual/data-sources.md", source_reference())
    for path in [*resources.notebooks().values(), *root.glob(f"{STUDIES}/*/[0-9]*.ipynb")]:
        notebook = nbformat.read(path, 4)
        where = path.relative_to(root).as_posix()
        linked = with_header(notebook, where, **notebook.metadata["crosscohort"])
        write_text(path, nbformat.writes(linked) + "\n")


def _finished(name: str, output: Path) -> Study:
    study = Study.load(name, output=output, offline=True)
    if not study.bundled:
        raise UserError(f"Only a study in params/ can be published, and {name} is not one.")
    if not (study.folder / "summary.json").is_file():
        raise UserError(f"{name} has not been run in {output}.")
    if (summary := summary_of(study))["data"] != "real" or summary["quick"]:
        raise UserError(f"The run of {name} in {output} is simulated or --quick.")
    if stale := [chapter for chapter in study.spec.chapters if not is_current(study, chapter)]:
        raise UserError(f"{name}'s {stale[0]} is missing or out of date: run the study again.")
    return study


def _check(folder: Path, private: list[Path]) -> None:
    files = [path for path in folder.rglob("*") if path.is_file()]
    if (size := sum(path.stat().st_size for path in files)) > MOST_BYTES:
        raise UserError(f"The chapters take {size / 1e6:.1f} MB; the limit is 15 MB.")
    for path in files:
        if any(f"{place}/".encode() in path.read_bytes() for place in private if place.name):
            raise UserError(f"{path.relative_to(folder)} shows a path on this machine.")
