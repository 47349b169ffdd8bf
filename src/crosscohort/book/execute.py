"""Run a study's notebooks with papermill, skipping those whose inputs have not changed."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import nbformat

from crosscohort import resources, results
from crosscohort.cache import digest, libraries_digest, source_digest
from crosscohort.files import read_json
from crosscohort.outputs import Outputs
from crosscohort.parameters import REVISIONS
from crosscohort.study import Study

_USER_ERRORS = ("UserError", "DataUnavailable")
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")


class ChapterFailed(Exception):
    def __init__(self, chapter: str, cause: str, *, by_user: bool) -> None:
        super().__init__(f"notebook {chapter}: {cause}")
        self.by_user = by_user


def executed_path(study: Study, chapter: str) -> Path:
    return study.folder / "notebooks" / f"{chapter}.ipynb"


@cache
def software_digest() -> str:
    """This package's source, and the version of everything installed beside it."""
    return digest(source_digest(Path(__file__).parents[1], "**/*.py"), libraries_digest())


def notebook_code(chapter: str) -> list[tuple[str, list[str]]]:
    """The source and tags of a notebook's code cells. Its prose cannot change a result."""
    cells = read_json(resources.notebooks()[chapter])["cells"]
    return [
        ("".join(cell["source"]), cell["metadata"].get("tags", []))
        for cell in cells
        if cell["cell_type"] == "code"
    ]


def _stamp(study: Study, chapter: str) -> str | None:
    """Changes with anything that could change the chapter; None if it cannot be reused."""
    record = results.read_record(study.folder, chapter)
    if record is None or not record.get("reusable", True):
        return None
    run = study.parameters
    revisions = study.spec.revisions if chapter == REVISIONS else None
    settings = study.identity, run.device, str(run.folder.resolve()), revisions
    return digest(repr((record, settings, notebook_code(chapter))), software_digest())


def is_current(study: Study, chapter: str) -> bool:
    path, stamp = executed_path(study, chapter), _stamp(study, chapter)
    if not (stamp and path.is_file() and Outputs(study.folder).is_complete(chapter)):
        return False
    return stamp.encode() in path.read_bytes()


def execute(study: Study, chapter: str, jobs: int) -> None:
    import papermill
    from nbclient.exceptions import DeadKernelError

    run = study.parameters
    parameters: dict[str, Any] = run.model_dump(mode="json") | {
        "study": study.name if study.bundled else run.study,
        "jobs": jobs,
        # The files were sought before the first chapter, so all chapters agree on a twin.
        "offline": run.offline or study.simulated,
    }
    outputs, path = Outputs(study.folder), executed_path(study, chapter)
    try:
        notebook = papermill.execute_notebook(
            nbformat.read(resources.notebooks()[chapter], 4),
            None,
            parameters,
            progress_bar=False,
            start_timeout=300,
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
        )
    except papermill.PapermillExecutionError as error:
        if error.ename in _USER_ERRORS:
            raise ChapterFailed(chapter, error.evalue, by_user=True) from None
        log = path.with_suffix(".log")
        outputs.write_text(log, _COLOUR_CODES.sub("", str(error)), chapter)
        cause = f"{error.ename}: {error.evalue} (the traceback is in {log})"
        raise ChapterFailed(chapter, cause, by_user=False) from None
    except DeadKernelError:
        cause = "the kernel died, perhaps for lack of memory. Finished folds are cached."
        raise ChapterFailed(chapter, cause, by_user=False) from None
    notebook.metadata["stamp"] = _stamp(study, chapter)
    outputs.write_text(path, nbformat.writes(notebook), chapter)
