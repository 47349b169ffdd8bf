"""A task's saved model, and its predictions for a cohort from outside the study."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crosscohort.api import saved_model
from crosscohort.chapters.external_scoring.people import Overlap, find_overlap
from crosscohort.chapters.external_scoring.settings import External
from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.splitters import Fold
from crosscohort.errors import UserError, unknown
from crosscohort.saved import SavedModel, Scores
from crosscohort.saved.inputs import match_inputs
from crosscohort.saved.reading import without_codes
from crosscohort.study import Study, Task
from crosscohort.tables.build import build_dataset, spelt_as_in_table
from crosscohort.tables.conversion import unconverted
from crosscohort.tables.labels import label_key, match_columns
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table


@dataclass(frozen=True)
class ExternalScoring:
    study: Study

    @cached_property
    def settings(self) -> External:
        if self.study.spec.external is None:
            raise UserError("Scoring needs `external`, with the cohort to score under its `data`.")
        return self.study.spec.external

    @cached_property
    def task(self) -> Task:
        if not (task := self.study.task(self.settings.task)).data.binary:
            raise UserError("`external.task` must have two classes; `predict` takes any model.")
        return task

    @cached_property
    def model(self) -> SavedModel:
        return saved_model(self.task)

    @cached_property
    def table(self) -> Table:
        """The model reads its own features. The outcome and marker get training's codes here."""
        table = self.study.read(self.settings.data)
        forms = self.task.table.attachments.get("forms", {})
        named = filter(None, [self.task.spec.outcome, self.settings.marker])
        trained = match_columns(named, forms)
        blanked = {
            column: without_codes(table.frame[column], forms[name].sentinels)
            for name, column in match_columns(trained.values(), table.frame.columns).items()
        }
        return replace(table, frame=table.frame.assign(**blanked))

    @property
    def notes(self) -> list[str]:
        """The reader's notes, and which rows are scored but cannot test the model."""
        notes = list(self.table.notes)
        if self.task.spec.where:
            notes.append(
                "The task's `where` chose its training rows. All external rows are scored."
            )
        if known := self._overlap.trained.sum():
            notes.append(f"{known:,} rows are training people's, so they cannot test the model.")
        if shared := self._overlap.coincident.sum():
            notes.append(f"{shared:,} rows share an id with a training row, but not its values.")
        return notes

    @cached_property
    def _roles(self) -> Roles:
        """The task's roles, as the external table spells them."""
        return spelt_as_in_table(self.task.spec, self.table.frame.columns)

    @cached_property
    def _overlap(self) -> Overlap:
        inputs = self.trained_inputs, self.scores.inputs.values
        return find_overlap((self.task.frame, self.table.frame), inputs, self.task.spec)

    @cached_property
    def scores(self) -> Scores:
        """The model is handed the table without its outcome."""
        blind = self.table.frame.drop(columns=[self._roles.outcome], errors="ignore")
        return self.model.score(blind, reasons=0, allow=self.settings.allow)

    @cached_property
    def trained_inputs(self) -> pd.DataFrame:
        """The model's features in its training rows."""
        frame = unconverted(self.task.table).iloc[self.task.data.features.index]
        return match_inputs(frame.reset_index(drop=True), self.model.manifest).values

    @cached_property
    def revealed(self) -> HeldOut | None:
        """The predictions beside the cohort's own outcome, if it has one."""
        spec, frame = self._roles, self.table.frame
        probability, usable = self.scores.table["probability"], self._testable
        if spec.outcome not in frame or frame.loc[usable, spec.outcome].nunique() < 2:
            return None
        present = {role: getattr(spec, role) for role in ("cohort", "subject", "id")}
        present = {role: name if name in frame else None for role, name in present.items()}
        if present["cohort"] and frame.loc[usable, spec.cohort].nunique() < 2:
            present["cohort"] = None
        # A Dataset needs a predictor, and the prediction is the only one that matters here.
        score = f"probability of {spec.outcome}"
        only = {"predictors": [score], "allow": [score], "exclude": [], "categorical": []}
        classes = _classes_held(spec, frame.loc[usable, spec.outcome])
        roles = spec.replace(
            **present, **only, **classes, where={}, grid=None, single_cohort=not present["cohort"]
        )
        rest = Table(frame.assign(**{score: probability})[usable].reset_index(drop=True))
        data = build_dataset(rest, roles)
        data = replace(data, classes=self.task.data.classes)
        rows, positive = np.arange(len(data)), data.features[score].to_numpy()
        headline = self.task.plan.headline if present["cohort"] else "out_of_fold"
        plan = Plan([Fold("External", rows[:0], rows)], "an external cohort", headline)
        called = (positive >= self.model.predictor.threshold_).astype(int)
        parts = rows, np.zeros_like(rows), np.column_stack([1 - positive, positive]), called
        return HeldOut(data, self.task.recipe, plan, *parts, [], [], seed=self.study.seed)

    def marker_groups(self) -> dict[str, pd.Series]:
        """The marker among positives, as measured and as predicted. The first is the reference."""
        name, held_out = str(self.settings.marker), self.task.held_out()
        for frame in (self.task.frame, self.table.frame):
            if name not in (numeric := frame.select_dtypes("number").columns):
                raise unknown("numeric `marker` column", name, numeric)
        trained, external = self.task.frame[name], self.table.frame[name]
        groups = {
            "Training, measured": trained[self.task.data.outcome == 1],
            "Training, predicted when held out": trained.iloc[
                np.unique(held_out.rows[held_out.called == 1])
            ],
            "External, predicted": external[self.predicted == 1],
        }
        if (revealed := self.revealed) is not None:
            tested = external[self._testable].iloc[revealed.data.features.index]
            groups["External, measured"] = tested[revealed.outcome == 1]
        return {label: values.dropna() for label, values in groups.items() if values.count() > 1}

    def marker_inputs(self) -> list[str]:
        """What the marker is made of, as far as the model reads it too."""
        name = str(self.settings.marker)
        formula = self.task.table.attachments.get("formulas", {}).get(name)
        return [
            one for one in (formula.inputs if formula else [name]) if one in self.trained_inputs
        ]

    @property
    def _testable(self) -> np.ndarray:
        return ~self._overlap.trained & self.predicted.notna().to_numpy()

    @property
    def predicted(self) -> pd.Series:
        """1 or 0; missing for a row with no usable value."""
        negative, positive = self.model.manifest.classes
        return self.scores.table["class"].map({negative: 0, positive: 1})


def _classes_held(roles: Roles, outcome: pd.Series) -> dict[str, list[str]]:
    """Each class's values, less those that only the training data holds."""
    held, positive = set(map(label_key, outcome.dropna())), set(map(label_key, roles.positive))
    # A `where` on the outcome defines the negative class as surely as `negative` does.
    trained = roles.negative or roles.where.get(str(roles.outcome), [])
    negative = [value for value in trained if label_key(value) not in positive]
    return {
        side: [value for value in values if label_key(value) in held] or values
        for side, values in {"positive": roles.positive, "negative": negative}.items()
    }


def scored(study: Study) -> pd.DataFrame:
    """The external cohort's own columns, with `probability` and `predicted` (1 or 0)."""
    scoring = ExternalScoring(study)
    probability = scoring.scores.table["probability"]
    return scoring.table.frame.assign(probability=probability, predicted=scoring.predicted)
