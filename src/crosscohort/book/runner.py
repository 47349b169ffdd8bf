"""Run several studies side by side. One that fails does not stop the others."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from jupyter_core.utils import ensure_event_loop

from crosscohort import results
from crosscohort.book.execute import ChapterFailed, execute, executed_path, is_current
from crosscohort.book.pages import report
from crosscohort.book.preflight import check_chapters
from crosscohort.book.site import pages_digest, summary_of
from crosscohort.errors import UserError
from crosscohort.outputs import Outputs
from crosscohort.results import REPORT, SUMMARY
from crosscohort.study import Study

Failure = ChapterFailed | UserError | OSError
# Each study at work is a kernel holding its data, so more cores go to folds, not to studies.
MOST_AT_ONCE = 4


def run_studies(
    studies: Sequence[Study], on_progress: Callable[[Study, int, str], None]
) -> dict[str, Failure]:
    """Returns the failures by study. `on_progress` gets the chapters done and what comes next."""
    cores = min(study.jobs for study in studies)
    at_once = min(cores, len(studies), MOST_AT_ONCE)
    unfinished, failures = {study.name for study in studies}, {}
    interrupted = threading.Event()

    def run(study: Study) -> None:
        try:
            # Jupyter would leave this thread's event loop open.
            with Outputs(study.folder).one_run_at_a_time(), closing(ensure_event_loop()):
                due = _clear_stale_files(study)
                # On a copy, so that its tables are not held while the kernels run.
                offline = study.parameters.offline or study.simulated
                check_chapters(Study(study.parameters.replace(offline=offline)), due)
                for done, chapter in enumerate(study.spec.chapters):
                    if interrupted.is_set():
                        return
                    if chapter in due:
                        on_progress(study, done, chapter)
                        execute(study, chapter, cores // min(at_once, len(unfinished)))
                _finish(study)
            on_progress(study, len(study.spec.chapters), "done")
        except (ChapterFailed, UserError, OSError) as failure:
            failures[study.name] = failure
        finally:
            unfinished.remove(study.name)

    longest_first = sorted(studies, key=lambda study: -len(study.spec.chapters))
    with ThreadPoolExecutor(at_once) as pool:
        try:
            list(pool.map(run, longest_first))
        finally:
            interrupted.set()
    return failures


def own_paths(study: Study, chapters: Sequence[str]) -> list[Path]:
    """Files that a run of these chapters is sure to write."""
    notebooks = [executed_path(study, chapter) for chapter in chapters]
    return [study.folder / SUMMARY, study.folder / REPORT, *notebooks]


def _clear_stale_files(study: Study) -> list[str]:
    """Returns the chapters to run. If one fails, no out-of-date result is left beside it."""
    folder, outputs = study.folder, Outputs(study.folder)
    _ = study.unavailable  # Downloads come first, so that one that fails clears nothing.
    due = [chapter for chapter in study.spec.chapters if not is_current(study, chapter)]
    # A file of the user's that is in the way stops the run now, with the last results whole.
    outputs.make_way(own_paths(study, due) if due else [])
    unlisted = outputs.owners() - {SUMMARY, REPORT, *study.spec.chapters}
    for chapter in [*due, *unlisted]:
        results.clear_chapter(folder, chapter)
    return due


def _finish(study: Study) -> None:
    results.write_summary(study.folder, study.spec.chapters, study.identity)
    summary = summary_of(study)
    if lost := [name for name in study.spec.chapters if name not in summary["answers"]]:
        cause = "its files or parameters changed during the run. Run the study again."
        raise ChapterFailed(lost[0], cause, by_user=True)
    path, stamp = study.folder / REPORT, f"<!-- {pages_digest(study)} -->"
    if not (path.is_file() and path.read_bytes().endswith(stamp.encode())):
        Outputs(study.folder).write_text(path, report(study, summary) + stamp, REPORT)
