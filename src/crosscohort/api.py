"""`crosscohort.evaluate`: the headline analysis on a table in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from crosscohort.engine.design import Design
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine, Job
from crosscohort.engine.plan import make_plan
from crosscohort.errors import UserError
from crosscohort.parameters import Parameters
from crosscohort.report.measures import model_table
from crosscohort.report.words import verdict
from crosscohort.stats.auc import Estimate
from crosscohort.study import with_baselines
from crosscohort.tables.build import build_dataset
from crosscohort.tables.frames import tidy_frame
from crosscohort.tables.table import Table

if TYPE_CHECKING:
    from crosscohort.saved import SavedModel


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    held_out: HeldOut
    table: Table
    design: Design
    engine: Engine

    @property
    def headline(self) -> Estimate:
        """The AUC in unseen cohorts, as (value, low, high)."""
        return self.held_out.headline

    @property
    def cohorts(self) -> pd.DataFrame:
        return self.held_out.by_cohort()

    @property
    def predictions(self) -> pd.DataFrame:
        return self.held_out.predictions()

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The baselines on the same folds, and the model's paired gain over each."""
        mine = self.held_out
        others = with_baselines([mine.recipe, *self.design.compare])[1:]
        results = self.engine.run([Job(mine.data, recipe, mine.plan) for recipe in others])
        table = model_table([mine, *results]).set_axis(["model", "auc", "gain"], axis=1)
        return table[1:].reset_index(drop=True)

    def summary(self) -> dict[str, Any]:
        """The object that `crosscohort evaluate --json` prints."""
        return self.held_out.summary()

    def save(self, folder: Path | str) -> "SavedModel":
        """Fit on all rows, and save the model with its held-out performance."""
        from crosscohort.saved import save_model

        result = self.held_out
        model = self.engine.fit(result.data, result.recipe)
        return save_model(Path(folder), model, result, table=self.table, roles=self.design)

    def __repr__(self) -> str:
        return "\n".join(
            [verdict(self.held_out, self.design.cohort_word), *self.summary()["notes"]]
        )


def evaluate(
    frame: pd.DataFrame,
    *,
    outcome: str,
    positive: Any = None,
    cohort: str | None = None,
    subject: str | None = None,
    id: str | None = None,
    exclude: Sequence[str] = (),
    model: Any = None,
    preset: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    device: str = "auto",
    **design: Any,
) -> Evaluation:
    """Test a model in cohorts that it has never seen.

    `model` is a name from the catalogue, a recipe as a dict, or a scikit-learn estimator.
    Other keywords are a parameter file's: `negative`, `classes`, `allow`, `split` and so on.
    """
    if not isinstance(frame, pd.DataFrame):
        raise UserError("`frame` must be a pandas DataFrame.")
    if "data" in design:
        raise UserError("`data` is for files. Put missing-value codes to NaN in the DataFrame.")
    roles = {"outcome": outcome, "positive": positive, "cohort": cohort, "subject": subject}
    parsed = make_design(roles | {"id": id, "exclude": exclude} | design, model, preset)
    table = Table.of(tidy_frame(frame, text=parsed.text_columns, numeric=()))
    return evaluate_table(table, parsed, seed=seed, jobs=jobs, device=device)


def make_design(values: dict[str, Any], model: Any, preset: str | None) -> Design:
    if model is not None and preset is not None:
        raise UserError("A preset is a whole model: give `model` or `preset`, not both.")
    if values.get("continuous"):
        raise UserError("For a continuous outcome, run a study with chapter 10.")
    chosen = {"preset": preset} if preset else model
    return Design.parse(values if chosen is None else values | {"model": chosen})


def evaluate_table(table: Table, design: Design, **run: Any) -> Evaluation:
    """`run` holds top-level parameters: `seed`, `jobs`, `device` and `offline`."""
    checked = Parameters.parse({"study": {}, **run})
    engine = Engine(
        seed=checked.seed, jobs=checked.jobs, device=checked.device, offline=checked.offline
    )
    data = build_dataset(table, design, reserved=set(filter(None, [design.split.column])))
    plan = make_plan(data, design.split, checked.seed, table.frame)
    return Evaluation(engine.cross_validate(data, design.model, plan), table, design, engine)
