"""A fitted model with its manifest, and its predictions for a table that it has not seen."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from crosscohort.engine import continuous
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.nested import Predictor, calls
from crosscohort.errors import UserError, listing, unknown
from crosscohort.models.features import Features
from crosscohort.saved.inputs import Absent, Inputs, match_inputs
from crosscohort.saved.manifest import Feature, Manifest
from crosscohort.tables.derived import with_derived
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import read_frame
from crosscohort.tables.labels import match_columns
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

LIBRARIES = ("crosscohort", "numpy", "scikit-learn", "skops", "xgboost", "catboost", "lightgbm")
_REMEMBER_ROWS = ("knn", "svm", "kriging")


@dataclass(frozen=True)
class Scores:
    table: pd.DataFrame
    """One row per row given, in order."""
    notes: list[str]
    inputs: Inputs
    contributions: pd.DataFrame | None = None
    """Each predictor's SHAP value in each row, if reasons were asked for and can be had."""


@dataclass(frozen=True)
class SavedModel:
    manifest: Manifest
    predictor: Predictor

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        held_out: HeldOut,
        table: Table | None,
        roles: Roles,
        *,
        simulated: bool,
    ) -> Self:
        data, recipe = held_out.data, predictor.recipe
        steps = [learner.features_ for learner in predictor.learners_]
        used = list(dict.fromkeys(name for features in steps for name in _needed(features)))
        known = table.attachments.get("formulas", {}) if table else {}
        formulas = {name: known[name] for name in used if name in known}
        columns = data.features[[name for name in used if name not in formulas]]
        if table and formulas:
            sources = dict.fromkeys(name for one in formulas.values() for name in one.inputs)
            behind = [name for name in sources if name not in columns]
            columns = columns.join(table.frame[behind].reset_index(drop=True))
        manifest = Manifest(
            model=recipe.title,
            outcome=roles.outcome,
            classes=list(data.classes),
            threshold=predictor.threshold_ if data.binary else None,
            calibration="none" if predictor.calibrator_ is None else recipe.calibration,
            simulated=simulated,
            holds_training_rows=any(
                one.name in (*_REMEMBER_ROWS, "custom") or one.impute == "knn"
                for one in (learner.recipe for learner in predictor.learners_)
            ),
            id_column=roles.id,
            features=Feature.describe(columns, table.units if table else {}),
            formulas=formulas,
            training_rows=len(data),
            training_cohorts=data.cohorts,
            data_hash=data.digest,
            performance=performance_of(held_out),
            libraries=library_versions(),
        )
        return cls(manifest, predictor)

    def read(
        self, path: Path, *, id_column: str | None = None, form: Form | None = None, **limits: int
    ) -> pd.DataFrame:
        """Read a table, holding only the columns that the model uses to their kinds."""
        manifest, name = self.manifest, id_column or self.manifest.id_column
        return read_frame(
            path,
            text=[name] if name else [],
            categorical=manifest.names("category"),
            numeric=manifest.names("number"),
            form=form,
            **limits,
        )

    def score(
        self,
        frame: pd.DataFrame,
        *,
        reasons: int = 3,
        absent: Absent = "refuse",
        id_column: str | None = None,
    ) -> Scores:
        """Predict each row. `absent` says what to do about a feature with no column."""
        if frame.empty:
            raise UserError("The table has no rows to predict.")
        frame = frame.reset_index(drop=True)
        name = id_column or self.manifest.id_column or ""
        ids = frame[list(match_columns([name], frame.columns).values())]
        if id_column and ids.columns.empty:
            raise unknown("id column", id_column, frame.columns)
        inputs = match_inputs(frame, self.manifest.features, absent)
        notes = [*frame.attrs.get("notes", ()), *inputs.notes(), *self._cautions()]
        if unused := [one for one in frame if one not in {*inputs.columns.values(), *ids}]:
            notes.append(f"Not used by the model: {listing(unused)}.")

        predictors = self._predictors(inputs.values)
        probability = self.predictor.predict_proba(predictors)
        answers = self._answers(probability)
        contributions = None
        if reasons:
            from crosscohort.saved.reasons import explain_rows, top_reasons

            contributions, note = explain_rows(self.predictor, predictors, probability)
            if contributions is not None:
                answers = answers.join(top_reasons(contributions, reasons))
            notes.append(note)
        # With no value at all, a prediction would describe the training medians and not the row.
        answers = answers.mask(inputs.values.isna().all(axis=1), axis=0)
        answers["warnings"] = inputs.warnings()
        ids = ids.rename(columns=lambda one: f"id {one}" if one in ("row", *answers) else one)
        table = pd.concat([frame.index.to_series(name="row"), ids, answers], axis=1)
        return Scores(table, notes, inputs, contributions)

    def made_up_predictions(self) -> np.ndarray:
        """Predictions for rows that mix each feature's smallest, middle and largest value."""
        rows, columns = np.arange(8), {}
        for position, feature in enumerate(self.manifest.features):
            spread = [feature.median, feature.minimum, feature.median, feature.maximum]
            choices = np.array(feature.categories, object) if feature.categories else spread
            picked = np.asarray(choices)[rows * (position % 7 + 1) // 2 % len(choices)]
            columns[feature.name] = picked if feature.kind == "category" else picked.astype(float)
        return self.predictor.predict_proba(self._predictors(pd.DataFrame(columns)))

    def _predictors(self, values: pd.DataFrame) -> pd.DataFrame:
        """Add derived predictors, and blanks for the columns that the model went on to drop."""
        learners = self.predictor.learners_
        offered = dict.fromkeys(name for one in learners for name in one.features_.inputs_)
        return with_derived(values, self.manifest.formulas).reindex(columns=list(offered))

    def _answers(self, probability: np.ndarray) -> pd.DataFrame:
        classes = self.manifest.classes
        if not classes:
            return pd.DataFrame({"prediction": probability[:, 0]})
        called = np.array(classes, dtype=object)[calls(probability, self.predictor.threshold_)]
        if len(classes) == 2:
            return pd.DataFrame({"probability": probability[:, 1], "class": called})
        each = pd.DataFrame(probability, columns=[f"probability_{name}" for name in classes])
        return pd.DataFrame({"probability": probability.max(axis=1), "class": called}).join(each)

    def _cautions(self) -> list[str]:
        cautions = {
            "This model was trained on SIMULATED data.": self.manifest.simulated,
            "This model's probabilities are not calibrated.": (
                self.manifest.classes and self.manifest.calibration == "none"
            ),
            "This model is transductive: it treats the table as one cohort, so each prediction "
            "depends on the other rows.": self.predictor.recipe.transductive,
        }
        return [caution for caution, applies in cautions.items() if applies]


def performance_of(held_out: HeldOut) -> dict[str, Any]:
    return held_out.summary() if held_out.data.classes else continuous.summary(held_out)


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def _needed(features: Features) -> list[str]:
    """The inputs that can change a prediction: all of them, if any step combines columns."""
    recipe = features.recipe
    combines = recipe.relative or recipe.transform == "clr" or recipe.impute == "knn"
    if combines or recipe.pca or recipe.represent or recipe.transductive:
        return list(features.inputs_)
    kept = set(features.origins_)
    return [name for name in features.inputs_ if name in kept]
