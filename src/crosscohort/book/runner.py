"""Run several studies side by side. One that fails does not stop the others."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from crosscohort import results
from crosscohort.book.execute import ChapterFailed, execute, is_current
from crosscohort.book.pages import report
from crosscohort.book.site import pages_digest, summary_of
from crosscohort.errors import UserError
from crosscohort.files import write_text
from crosscohort.study import Study

Failure = ChapterFailed | UserError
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
            for done, chapter in enumerate(study.spec.chapters):
                if interrupted.is_set():
                    return
                if not is_current(study, chapter):
                    on_progress(study, done, chapter)
                    execute(study, chapter, cores // min(at_once, len(unfinished)))
            _finish(study)
            on_progress(study, len(study.spec.chapters), "done")
        except (ChapterFailed, UserError) as failure:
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


def _finish(study: Study) -> None:
    results.write_summary(study.folder, study.spec.chapters, study.identity)
    summary = summary_of(study)
    if lost := [name for name in study.spec.chapters if name not in summary["answers"]]:
        cause = "its files or parameters changed during the run. Run the study again."
        raise ChapterFailed(lost[0], cause, by_user=True)
    path, stamp = study.folder / "report.html", f"<!-- {pages_digest(study)} -->"
    if not (path.is_file() and path.read_text(encoding="utf-8").endswith(stamp)):
        write_text(path, report(study, summary) + stamp)
