from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from crosscohort.cli import common
from crosscohort.cli.common import console, errors, given, print_table
from crosscohort.errors import UserError, for_options

if TYPE_CHECKING:
    from crosscohort.book.runner import Failure
    from crosscohort.study import Study


def run(
    studies: Annotated[
        list[str] | None,
        Argument(metavar="[STUDY]...", help="Bundled names or paths; by default all bundled."),
    ] = None,
    output: Annotated[Path | None, Option(help="The folder to write; by default runs.")] = None,
    quick: Annotated[bool, Option("--quick", help="Fewer trees and repeats.")] = False,
    offline: common.Offline = False,
    jobs: common.Jobs = None,
    device: common.Device = None,
    seed: common.Seed = None,
    scheduler: common.Scheduler = None,
) -> None:
    """Run studies' notebooks, and build their book and reports."""
    from crosscohort import resources
    from crosscohort.book.site import BuildFailed, build_site
    from crosscohort.study import Study

    if not (find_spec("papermill") and find_spec("jupyter_book")):
        raise UserError('`run` needs two more packages: pip install papermill "jupyter-book<2"')
    options = given(output=output, quick=quick, offline=offline, jobs=jobs, device=device)
    options |= given(seed=seed, scheduler=scheduler)
    names = dict.fromkeys(studies or resources.bundled_studies())
    loaded = [Study.load(name, **options) for name in names]
    if len({study.name.lower() for study in loaded}) < len(loaded):
        raise UserError("Two of these studies share a `name`, and so would share a folder.")
    for study in loaded:
        study.engine.workers.cluster()  # A missing GPU or scheduler stops the run here.

    earlier = _earlier_files(loaded)
    failures = _run_with_progress(loaded)
    for path in sorted(_earlier_files(loaded) - earlier):
        errors.print(f"What an earlier run wrote is kept in {path}.", soft_wrap=True)
    for name, failure in failures.items():
        errors.print(f"Error: study {name}, {for_options(str(failure))}", soft_wrap=True)
    _remove_stale_site([study for study in loaded if study.name in failures])
    if finished := [study for study in loaded if study.name not in failures]:
        _print_results(finished)
        try:
            with errors.status("Building the site"):
                site = build_site(finished, finished[0].parameters.output)
        except BuildFailed as failure:
            errors.print(f"Error: the site did not build.\n{failure}", soft_wrap=True)
            raise Exit(1) from None
        console.print(f"Site: {site}", soft_wrap=True)
    if failures:
        raise Exit(2 if all(getattr(one, "by_user", True) for one in failures.values()) else 1)


def _earlier_files(studies: list["Study"]) -> set[Path]:
    """Folders of results and saved models that were moved to make way for new ones."""
    from crosscohort.outputs import SET_ASIDE

    patterns = SET_ASIDE, "models/*.earlier-*"
    return {path for study in studies for each in patterns for path in study.folder.glob(each)}


def _remove_stale_site(failed: list["Study"]) -> None:
    """A site that shows a study goes when that study's results do."""
    from crosscohort.outputs import Outputs

    for study in failed:
        site = study.parameters.output / "_build"
        shown = (site / "html" / "book" / "studies" / study.name).is_dir()
        if shown and not (study.folder / "report.html").exists():
            Outputs(site).clear("site")


def _run_with_progress(studies: list["Study"]) -> dict[str, "Failure"]:
    from rich import progress as bars

    from crosscohort.book.runner import run_studies

    columns = "{task.description}", bars.BarColumn(), bars.MofNCompleteColumn()
    with bars.Progress(*columns, bars.TimeElapsedColumn(), console=errors) as progress:
        rows = {
            study.name: progress.add_task(study.name, start=False, total=len(study.spec.chapters))
            for study in studies
        }

        def show(study: "Study", done: int, doing: str) -> None:
            name = f"{study.name} (SIMULATED)" if study.simulated else study.name
            text = f"{name}: {doing}"
            progress.start_task(rows[study.name])
            progress.update(rows[study.name], completed=done, description=text)
            if not errors.is_terminal:
                errors.print(text)

        return run_studies(studies, show)


def _print_results(studies: list["Study"]) -> None:
    from crosscohort.book.opening import headline_of, range_of
    from crosscohort.book.site import summary_of

    rows = []
    for study in studies:
        data = "SIMULATED" if study.simulated else "real"
        tasks = summary_of(study)["tasks"]
        for name, task in tasks.items():
            expected = "internal" if task["internal_validation"] else range_of(task) or "–"
            numbers = [text.replace(" to ", "-") for text in (str(headline_of(task)), expected)]
            rows.append([study.name, data, name, *numbers])
        rows += [] if tasks else [[study.name, data, "–", "–", "–"]]
    print_table(["Study", "Data", "Task", "Held out", "New cohort"], rows)
    for study in studies:
        if study.simulated:
            console.print(f"{study.name} is SIMULATED: {study.unavailable}", soft_wrap=True)
        console.print(f"Report: {study.folder / 'report.html'}", soft_wrap=True)
