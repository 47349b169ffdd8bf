from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from crosscohort.cli import common
from crosscohort.cli.common import console, given, print_table
from crosscohort.errors import listing

if TYPE_CHECKING:
    import pandas as pd

    from crosscohort.study import Task

MOST_NAMES, MOST_ROWS = 100, 40


def check(
    study: Annotated[str, Argument(help="A parameter file, or a bundled study's name.")],
    everything: Annotated[
        bool, Option("--all", help="List every predictor, cohort and fold, however many.")
    ] = False,
    output: Annotated[
        Path | None, Option(help="The folder that `run` will write; by default runs.")
    ] = None,
    seed: common.Seed = None,
    jobs: common.Jobs = None,
    offline: common.Offline = False,
) -> None:
    """Inspect a study's data and folds, and stop at whatever would stop its run."""
    from crosscohort.book import preflight
    from crosscohort.book.runner import own_paths
    from crosscohort.cli.inspection import rough_time
    from crosscohort.outputs import Outputs
    from crosscohort.study import Study

    loaded = Study.load(study, **given(output=output, seed=seed, jobs=jobs, offline=offline))
    loaded.engine.workers.cluster()  # A missing GPU or scheduler is an error.
    Outputs(loaded.folder).check_way(own_paths(loaded, loaded.spec.chapters))
    if loaded.simulated:
        console.print(f"SIMULATED data stand in for the real: {loaded.unavailable}", style="bold")
    # Chapters 09 and 13 can work from arrays or a design alone, without a table of predictors.
    fits_tables = any(chapter[:2] not in ("09", "13") for chapter in loaded.spec.chapters)
    for task in loaded.tasks:
        if fits_tables:
            _print_task(task, everything)
        else:
            console.print(f"Task {task.name}: {len(task.table.frame):,} rows.", style="bold")
            _print_list(task.table.notes)
    preflight.check_chapters(loaded, loaded.spec.chapters)
    if fits_tables:
        preflight.check_models(loaded, map(loaded.task, loaded.spec.task_names))
        console.print(f"Rough run time: {rough_time(loaded)}")
    console.print("Nothing was fitted, but for a trial on a few rows.")


def _print_task(task: "Task", everything: bool) -> None:
    from crosscohort.cli.inspection import cohort_table, findings

    data, plan = task.data, task.plan
    console.print(f"{task.study.name}: {task.title}", style="bold")
    if data.binary:
        console.print(f"The positive class is {data.classes[1]!r}; the model, {task.recipe.title}.")
    console.print("; ".join(f"{step}: {rows:,}" for step, rows in data.flow) + ".")
    _print_frame(cohort_table(data).reset_index(allow_duplicates=True), everything)

    used = task.modelled.features.shape[1]
    some = f" (the primary model is given {used:,})" if used < data.tabular.shape[1] else ""
    console.print(f"Predictors: {data.features.shape[1]:,}{some}", style="bold")
    numbers, every = data.numeric.columns, data.features.columns
    groups = {
        "Numbers": numbers,
        "Categories": every.difference(numbers, sort=False),
        "Not predictors": task.table.frame.columns.difference(every, sort=False),
    }
    most = len(task.table.frame.columns) if everything else MOST_NAMES
    _print_list(f"{kind}: {listing(names, most)}" for kind, names in groups.items() if len(names))
    if any(len(names) > most for names in groups.values()):
        console.print("--all lists every column.")

    console.print("\nFindings", style="bold")
    _print_list([*findings(task), *data.notes])
    internal = " (internal validation)" if plan.internal else ""
    console.print(f"\nFolds: {plan.description}{internal}", style="bold")
    _print_frame(plan.table(data).drop(columns="Training share"), everything)


def _print_frame(frame: "pd.DataFrame", everything: bool) -> None:
    from crosscohort.report.html import as_text

    shown = frame if everything else frame.head(MOST_ROWS)
    print_table(list(shown.columns), as_text(shown).to_numpy().tolist())
    if len(shown) < len(frame):
        console.print(f"--all shows {len(frame) - len(shown):,} more rows.\n")


def _print_list(items: Iterable[str]) -> None:
    for item in items:
        console.print(f"- {item}")
