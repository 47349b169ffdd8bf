"""A fitted model with its manifest, and its predictions for a table that it has not seen."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.nested import Predictor
from crosscohort.errors import UserError, listing, unknown
from crosscohort.models.features import Features
from crosscohort.report.words import count
from crosscohort.saved.conversion import like_training, names_rare_values, replayed
from crosscohort.saved.features import as_read, describe
from crosscohort.saved.inputs import Absent, Inputs, match_inputs
from crosscohort.saved.manifest import Manifest
from crosscohort.saved.reading import in_trained_scale, read_file
from crosscohort.saved.sharing import holds_training_rows
from crosscohort.tables.conversion import Conversion, unconverted
from crosscohort.tables.derived import with_derived
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.labels import match_columns
from crosscohort.tables.roles import Names, Roles
from crosscohort.tables.row_ids import id_columns, with_ids, with_index
from crosscohort.tables.table import Table

LIBRARIES = ("crosscohort", "numpy", "scikit-learn", "skops", "xgboost", "catboost", "lightgbm")


@dataclass(frozen=True)
class Scores:
    """A saved model's answers for a table."""

    table: pd.DataFrame
    """One row per row given, in order."""
    notes: list[str]
    """What was assumed, and where the table departs from training."""
    inputs: Inputs
    """`inputs.values` holds the model's features as it read them."""
    contributions: pd.DataFrame | None = None
    """Each predictor's SHAP value in each row, if reasons were asked for and can be had."""


@dataclass(frozen=True)
class SavedModel:
    """A fitted model, with the `manifest` that describes it. `load_model` returns one."""

    manifest: Manifest
    predictor: Predictor
    earlier: Path | None = None
    """Where saving moved a different model that was in the folder."""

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
        table = table or Table(data.features)
        steps = [learner.features_ for learner in predictor.learners_]
        used = list(dict.fromkeys(name for features in steps for name in _needed(features)))
        known = table.attachments.get("formulas", {})
        formulas = {name: known[name] for name in used if name in known}
        sources = [name for formula in formulas.values() for name in formula.inputs]
        predictors = dict.fromkeys([*(name for name in used if name not in formulas), *sources])
        whole: Conversion = table.attachments.get("conversion", Conversion())
        conversion, needed = whole.needed_for(predictors, table.frame.columns)
        made = [name for name in predictors if name in conversion.recode | conversion.derive]
        columns = as_read(needed, data, table, whole)
        # In the training table's order, which the template keeps.
        columns = columns[[name for name in table.frame.columns if name in columns]]
        rows = unconverted(table).loc[data.features.index] if conversion.levels() else columns
        forms = table.attachments.get("forms", {})
        units = table.attachments.get("unconverted_units", table.units)
        marks = [forms[name].decimal for name in columns if name in forms]
        manifest = Manifest(
            model=recipe.title,
            outcome=roles.outcome or roles.event,
            time_column=roles.time,
            horizon=None if predictor.ranks_only else data.horizon,
            classes=list(data.classes),
            threshold=predictor.threshold_ if data.binary else None,
            calibration="none" if data.kind == "number" else recipe.calibration,
            simulated=simulated,
            holds_training_rows=holds_training_rows(predictor),
            names_rare_values=names_rare_values(conversion, rows, data.subject),
            id_column=roles.id,
            cohort_column=roles.cohort,
            subject_column=roles.subject,
            decimal=next(filter(None, marks), None),
            features=describe(columns, data, replace(table, units=units)),
            conversion=conversion,
            converted=describe(as_read(made, data, table, Conversion()), data, table),
            formulas=formulas,
            training_rows=len(data),
            training_cohorts=data.cohorts,
            data_hash=data.digest,
            performance=held_out.summary(),
            libraries=library_versions(),
        )
        return cls(manifest, predictor)

    @property
    def notices(self) -> list[str]:
        """What whoever saves the model must be told."""
        notices = []
        if self.earlier:
            notices.append(f"Its folder held another model, now kept as {self.earlier.name}.")
        if self.manifest.holds_training_rows:
            notices.append("It holds training rows, so it is not shareable: guard it as the data.")
        if self.manifest.names_rare_values:
            notices.append(
                "Its `recode` or `derive` names a value that fewer than five people hold, so it is "
                "not shareable."
            )
        return notices

    def description(self, folder: Path) -> str:
        """What was saved, and how to use it."""
        manifest, columns = self.manifest, count(len(self.manifest.features), "column")
        return (
            f"Wrote the model to {folder}: {manifest.model}, fitted on all "
            f"{manifest.training_rows:,} rows. It reads {columns}, and its files are "
            f"{', '.join(['manifest.json', *manifest.files])}. To use it: "
            f"crosscohort predict {shlex.quote(str(folder))} TABLE --output predictions.csv"
        )

    def read(
        self,
        path: Path,
        *,
        id_column: str | None = None,
        form: Form | None = None,
        conversion: Conversion | None = None,
        **limits: int,
    ) -> pd.DataFrame:
        """Read a file for `score`, with the training table's codes and decimal mark.

        `conversion` is not applied: it says which columns `score` will be asked to change.
        """
        name, own = id_column or self.manifest.id_column, conversion or Conversion()
        return read_file(path, self.manifest, form or Form(), name, own, **limits)

    def score(
        self,
        frame: pd.DataFrame,
        *,
        reasons: int = 3,
        absent: Absent = "refuse",
        id_column: str | None = None,
        sentinels: Sequence[str | float] = (),
        allow: Sequence[str] = (),
        rename: dict[str, str] | None = None,
        recode: dict[str, dict[Any, Any]] | None = None,
        derive: dict[str, str] | None = None,
    ) -> Scores:
        """Predict each row of a table, reading its values as the training table's were read.

        Parameters
        ----------
        frame : pandas.DataFrame
            A row per sample. Columns are matched to the model's features by name.
        reasons : int, default 3
            How many of the largest SHAP values to give for each row. 0 is fastest.
        absent : {"refuse", "missing", "zero"}, default "refuse"
            For a feature with no column: stop, impute it, or take it as not detected.
        id_column : str, optional
            A column to copy to the result. By default, the id column of training, or else
            whichever column labels the rows.
        sentinels : list of str or float, optional
            Codes that mean missing, besides those of training.
        allow : list of str, optional
            Columns, or patterns such as `gene_*`, to score although they seem to have another
            coding or unit.
        rename, recode, derive : dict, optional
            Give the table the training table's names, codes and units: `{"Glu": "glucose"}`,
            `{"sex": {1: "M", 2: "F"}}`, `{"glucose": "glucose * 18"}`.

        Returns
        -------
        Scores
            `table` has a row for each row of `frame`, and `notes` says what was assumed.

        Raises
        ------
        UserError
            If a feature has no column, or if a table of 20 rows or more shows another coding or
            unit. In a smaller table, the rows are flagged under `warnings`.

        Examples
        --------
        >>> scores = crosscohort.load_model("model").score(frame, sentinels=[-99])
        >>> scores.table[["probability", "class", "warnings"]]
        """
        if not isinstance(frame, pd.DataFrame):
            raise UserError("`frame` must be a pandas DataFrame.")
        if frame.empty:
            raise UserError("The table has no rows to predict.")
        steps = {"rename": rename, "recode": recode, "derive": derive}
        own = Conversion.parse({key: step for key, step in steps.items() if step})
        as_list = TypeAdapter(Names).validate_python
        frame = like_training(with_index(frame), self.manifest, own, as_list(sentinels))
        frame = in_trained_scale(frame, self.manifest)
        if id_column and not match_columns([id_column], frame.columns):
            raise unknown("id column", id_column, frame.columns)
        inputs = match_inputs(frame, self.manifest, absent, as_list(sentinels))
        inputs.refuse_faults(as_list(allow))
        notes = [*frame.attrs.get("notes", ()), *inputs.notes(), *self._cautions()]
        used = set(inputs.columns.values())
        others = used | set(match_columns(self.manifest.outcome_columns, frame.columns).values())
        ids = frame[id_columns(frame, [id_column or self.manifest.id_column], others)]
        if unused := [one for one in frame if one not in used and one not in ids]:
            notes.append(f"Not used by the model: {listing(unused)}.")

        predictors = self._predictors(inputs.values)
        probability = self.predictor.predict_proba(predictors)
        kind = self.predictor.outcome_
        answers = kind.answers(probability, kind.calls(probability, self.predictor.threshold_))
        contributions = None
        if reasons:
            from crosscohort.saved.reasons import explain_rows, top_reasons

            contributions, note = explain_rows(self.predictor, predictors, probability)
            if contributions is not None:
                answers = answers.join(top_reasons(contributions, reasons))
            notes.append(note)
        # With no value at all, a prediction would describe the training medians and not the row.
        answers = answers.mask(inputs.empty, axis=0)
        answers["warnings"] = inputs.warnings()
        if area := self.manifest.applicability:
            distance = pd.Series(area.dissimilarity(self.predictor, predictors)).mask(inputs.empty)
            answers["dissimilarity"] = distance
            answers["applicable"] = (distance <= 1).astype("boolean").mask(inputs.empty)
            if far := (distance > 1).sum():
                notes.append(
                    f"Outside the area of applicability: {far:,} of {len(distance):,} rows. They "
                    "are further from the training data than nearly all held-out rows were, so "
                    "their predictions are extrapolations."
                )
        table = with_ids(answers.reset_index(names="row"), ids, 1)
        return Scores(table, list(dict.fromkeys(notes)), inputs, contributions)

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
        values = with_derived(replayed(values, self.manifest), self.manifest.formulas)
        return values.reindex(columns=list(offered))

    def _cautions(self) -> list[str]:
        cautions = {
            "This model was trained on SIMULATED data.": self.manifest.simulated,
            "This model's probabilities are not calibrated.": (
                self.manifest.classes and self.manifest.calibration == "none"
            ),
            f"`risk` is the probability of the event by {self.manifest.time_column} = "
            f"{self.manifest.horizon or 0:g}.": self.manifest.horizon,
            "`risk` is a log hazard ratio, and higher is sooner. For a probability, train with a "
            "`horizon`.": self.manifest.time_column and not self.manifest.horizon,
            "This model is transductive: it treats the table as one cohort, so each prediction "
            "depends on the other rows.": self.predictor.recipe.transductive,
        }
        return [caution for caution, applies in cautions.items() if applies]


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
