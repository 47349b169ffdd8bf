"""Copy finished real runs into the repository's `book/studies/`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import nbformat

from crosscohort import resources, results
from crosscohort.book.cells import with_prose
from crosscohort.book.execute import is_current
from crosscohort.book.extension import is_checkout, repository_source
from crosscohort.book.opening import opening_page
from crosscohort.book.python_reference import python_reference
from crosscohort.book.reference import parameter_reference, source_reference
from crosscohort.book.site import STUDIES, summary_of, write_contents, write_study
from crosscohort.errors import UserError
from crosscohort.files import read_json, write_bytes, write_text
from crosscohort.study import Study

MOST_BYTES = 15_000_000


def publish(names: Sequence[str], output: Path) -> None:
    """Publish these studies, if any, then refresh everything that is derived from settings."""
    root = resources.ROOT
    if not is_checkout(root):
        raise UserError("Publishing needs a clone of the repository, installed with `pip -e`.")
    studies = [_finished(name, output) for name in names]
    with tempfile.TemporaryDirectory(dir=root / "book", prefix=".publishing-") as scratch:
        staged = Path(scratch)
        for study in studies:
            write_study(study, staged / study.name)
            chapters = results.chapter_summaries(study.folder, study.spec.chapters)
            write_text(staged / study.name / "chapters.json", chapters)
        new = {path.relative_to(staged): path for path in staged.glob("*/*")}
        old = {path.relative_to(root / STUDIES): path for path in root.glob(f"{STUDIES}/*/*")}
        _check(old | new, [Path.home(), output.resolve(), root])
        for study in studies:
            _remove_dropped_chapters(study, root / STUDIES / study.name)
        for relative, path in new.items():
            write_bytes(root / STUDIES / relative, path.read_bytes())

    summaries = {path.parent.name: path for path in root.glob(f"{STUDIES}/*/summary.json")}
    published = {
        name: (Study.load(name).spec, read_json(summaries[name]))
        for name in resources.bundled_studies()
        if name in summaries
    }
    write_contents(published, root)
    write_text(root / "book/manual/parameters.md", parameter_reference())
    write_text(root / "book/manual/data-sources.md", source_reference())
    write_text(root / "book/manual/reference.md", python_reference())
    # Colab opens these files as they are committed, so they say what to install.
    source = repository_source(root)
    for name, (spec, summary) in published.items():
        folder, pages = root / STUDIES / name, {"index": opening_page(spec, summary)}
        for chapter in summary["answers"]:
            page = nbformat.read(folder / f"{chapter}.ipynb", 4)
            notebook = nbformat.read(resources.notebooks()[chapter], 4)
            pages[chapter] = with_prose(page, notebook, source)
        for chapter, page in pages.items():
            write_text(folder / f"{chapter}.ipynb", nbformat.writes(page) + "\n")


def _remove_dropped_chapters(study: Study, folder: Path) -> None:
    """The last summary lists what was published, so no other file is removed."""
    if (folder / "summary.json").is_file():
        for chapter in read_json(folder / "summary.json")["answers"].keys() - study.spec.chapters:
            (folder / f"{chapter}.ipynb").unlink(missing_ok=True)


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


def _check(published: dict[Path, Path], private: list[Path]) -> None:
    files = {name: path.read_bytes() for name, path in published.items() if path.is_file()}
    if (size := sum(map(len, files.values()))) > MOST_BYTES:
        raise UserError(f"The chapters take {size / 1e6:.1f} MB; the limit is 15 MB.")
    for name, content in files.items():
        if any(f"{place}/".encode() in content for place in private if place.name):
            raise UserError(f"{name} shows a path on this machine.")
