"""`validate`: from a labelled table and a model or a score to a result, with nothing fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from crosscohort.api import check_measures
from crosscohort.engine.against import against as compare_with
from crosscohort.engine.held_out import HeldOut, Metric
from crosscohort.errors import UserError, listing
from crosscohort.saved import SavedModel, Scores, load_model
from crosscohort.saved.inputs import Absent
from crosscohort.tables.conversion import Conversion
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import tidy_frame
from crosscohort.tables.labels import match_columns
from crosscohort.tables.roles import Names, Roles
from crosscohort.tables.scores import existing_scores, score_column
from crosscohort.tables.table import Table
from crosscohort.validation.labelled import labelled_rows, roles_for
from crosscohort.validation.people import known_people
from crosscohort.validation.result import Validation


class Options(Roles):
    """The roles of a table's columns, and what is tested on it."""

    score: str | None = None
    probability: bool = False
    same_unit: bool = False
    threshold: float | None = Field(default=None, allow_inf_nan=False)
    prevalence: float | None = None
    absent: Absent = "refuse"
    sentinels: Names = []
    cohort_word: str = "cohort"
    seed: int = Field(default=0, ge=0)


def validate(
    frame: pd.DataFrame,
    *,
    model: SavedModel | Path | str | None = None,
    score: str | None = None,
    outcome: str | None = None,
    positive: Any = None,
    continuous: bool = False,
    time: str | None = None,
    event: str | None = None,
    horizon: float | None = None,
    cohort: str | None = None,
    subject: str | None = None,
    against: str | Sequence[str] = (),
    probability: bool = False,
    threshold: float | None = None,
    training: pd.DataFrame | None = None,
    metrics: Mapping[str, Metric] | None = None,
    **options: Any,
) -> Validation:
    """Test a saved model, or a column of scores, on a labelled table. Nothing is fitted.

    Parameters
    ----------
    frame : pandas.DataFrame
        A row per sample, with its outcome.
    model : SavedModel or path
        A saved model. Its outcome, classes, horizon and cohort column are the defaults.
    score : str
        In place of `model`: a column in which a higher value means the positive class, a larger
        number or a sooner event.
    outcome, positive, continuous, time, event, horizon, subject
        As for `evaluate`.
    cohort : str, optional
        The column that names each row's cohort. Without one, the table is one cohort.
    against : str or list of str, optional
        Columns with an existing test or score, for a paired comparison.
    probability : bool, default False
        Declare that `score` is a probability, to get calibration and net benefit. For a number,
        `same_unit=True` does the same.
    threshold : float, optional
        The score from which a row is called positive. A model has its own.
    training : pandas.DataFrame, optional
        The model's training table. People who were in it are found, and left out.
    metrics : dict, optional
        Further measures by name, each a `function(observed, predicted)`.
    **options
        Other keywords of `evaluate` (`negative`, `id`, `sentinels`, `prevalence`, `seed`, `where`,
        `rename`, `recode`, `derive`...) and of `SavedModel.score` (`absent`, `allow`).

    Returns
    -------
    Validation
        It has `headline`, `cohorts`, `metrics`, `against`, `summary()` and `report(path)`.

    Examples
    --------
    >>> crosscohort.validate(frame, model="model").report("validation.html")
    >>> crosscohort.validate(frame, score="risk", outcome="status", positive="case").headline
    """
    if not (isinstance(frame, pd.DataFrame) and isinstance(training, pd.DataFrame | None)):
        raise UserError("`frame` and `training` must be pandas DataFrames.")
    conversion = Conversion.parse(
        {k: options.pop(k) for k in Conversion.model_fields if k in options}
    )
    options = {key: value for key, value in options.items() if key not in ("jobs", "device")}
    options["sentinels"] = options.pop("sentinel", options.get("sentinels"))
    keys = {"score": score, "outcome": outcome, "positive": positive, "continuous": continuous}
    keys |= {"time": time, "event": event, "horizon": horizon, "cohort": cohort, "subject": subject}
    keys |= {"against": against, "probability": probability, "threshold": threshold}
    parsed = Options.parse(keys | options)
    saved = frozen_model(model, parsed)
    text, codes = reading(parsed, saved, conversion)

    def typed(one: pd.DataFrame) -> Table:
        names = text | conversion.old_names(text)
        return Table.of(tidy_frame(one, text=names, numeric=(), form=Form(sentinels=codes)))

    known = None if training is None else typed(training).frame
    return validate_table(conversion.apply(typed(frame)), parsed, saved, known, metrics)


def frozen_model(model: Any, options: Options) -> SavedModel | None:
    if (model is None) == (options.score is None):
        raise UserError("Give either a saved `model` (--model) or a `score` column (--score).")
    if not isinstance(model, SavedModel | str | PathLike | None):
        raise UserError("`model` must be a saved model or its folder, from `Evaluation.save`.")
    return model if isinstance(model, SavedModel | None) else load_model(Path(model))


def reading(
    options: Options, model: SavedModel | None, conversion: Conversion
) -> tuple[frozenset[str], tuple[str, ...]]:
    """The columns to keep as written, and the codes that mean missing."""
    if model is None:
        return options.text_columns, tuple(options.sentinels)
    manifest = model.manifest
    # The model reads these as training did: `007` as a label, and `1,234` by its decimal mark.
    own = manifest.names("category") + (manifest.names("number") if manifest.decimal else [])
    own = [] if conversion.derive else [name for name in own if name not in options.against]
    labels = manifest.id_column, manifest.cohort_column, manifest.subject_column
    text = {*own, *filter(None, labels)}
    return options.text_columns | text, (*options.sentinels, *manifest.shared_sentinels)


def validate_table(
    table: Table,
    options: Options,
    model: SavedModel | None,
    training: pd.DataFrame | None = None,
    metrics: Mapping[str, Metric] | None = None,
) -> Validation:
    options = roles_for(table, options, model)
    data = replace(labelled_rows(table, options, model), cohort_word=options.cohort_word)
    check_measures(data, options, options.prevalence, metrics := metrics or {})
    _check_declarations(data, options, model, training)
    notes, extra = [], dict[str, Any]()
    if idle := [key for key in ("exclude", "predictors", "categorical") if getattr(options, key)]:
        notes.append(f"Nothing is fitted, so {listing(idle)} had no effect.")
    if model:
        frame = table.frame.loc[data.features.index].reset_index(drop=True)
        scores = _scores(model, frame, options)
        known = known_people(model, data, (training, frame), scores, options)
        output = _output(model, scores).mask(pd.Series(known.left_out), axis=0).to_numpy(float)
        threshold = model.predictor.threshold_ if options.threshold is None else options.threshold
        ranks_only = data.kind == "time" and model.manifest.calibration == "none"
        notes += [*known.notes, *_shareable(scores)]
        if options.threshold is not None:
            notes.append("Calls are made at the threshold that you gave, not at the model's own.")
        title, extra = model.manifest.model, {"known": known}
        if "applicable" in scores.table:
            extra["outside"] = int(scores.table["applicable"].eq(False)[~known.left_out].sum())
    else:
        title, threshold = str(options.score), options.threshold
        output = score_column(table, title, options, data).to_numpy()
        ranks_only = not (options.probability or options.same_unit)
        notes += _score_notes(output, data, options)
    parts: dict[str, Any] = {"threshold": threshold, "ranks_only": ranks_only, "seed": options.seed}
    held_out = HeldOut.frozen(data, output, title=title, **parts)
    if not len(held_out.rows):
        raise UserError(f"No row is left to test. {' '.join(notes)}")
    others = {
        str(one.name): compare_with(held_out, one) for one in existing_scores(table, options, data)
    }
    extra |= {"prevalence": options.prevalence, "own_metrics": metrics, "against": others}
    cut = threshold if data.binary else None
    return Validation(held_out, table, options, model, cut, tuple(notes), **extra)


def _check_declarations(
    data: Dataset, options: Options, model: SavedModel | None, training: Any
) -> None:
    if options.threshold is not None and not data.binary:
        raise UserError("`threshold` (--threshold) needs an outcome with two classes.")
    if model and (options.probability or options.same_unit):
        raise UserError("A saved model states its own scale: `probability` is for a `score`.")
    if model is None and (training is not None or options.absent != "refuse"):
        raise UserError("`training` (--training) and `absent` (--absent) need a saved `model`.")
    if options.probability and not (data.binary or data.horizon):
        raise UserError(
            "A `probability` needs two classes, or a time with the `horizon` (--horizon) that it "
            "refers to. For predictions of a number, use `same_unit` (--same-unit)."
        )
    if options.same_unit and data.kind != "number":
        raise UserError("`same_unit` is for a number: use `probability` (--probability).")
    if options.prevalence and model is None and options.threshold is None:
        raise UserError("Predictive values at a `prevalence` need a `threshold` (--threshold).")
    if (model or options.probability) and not 0 <= (options.threshold or 0) <= 1:
        raise UserError("A probability's `threshold` lies between 0 and 1: write 20% as 0.2.")


def _scores(model: SavedModel, frame: pd.DataFrame, options: Options) -> Scores:
    own = [feature.name for feature in model.manifest.features]
    others = match_columns([*options.against, *options.outcome_columns], options.allow).values()
    allow = [name for name in options.allow if name in own or name not in others]
    outcomes = match_columns(options.outcome_columns, frame.columns).values()
    if both := match_columns(own, list(outcomes)):
        raise UserError(f"The model reads {listing(both)}, so that cannot be the outcome.")
    return model.score(frame, reasons=0, absent=options.absent, allow=allow)


def _shareable(scores: Scores) -> list[str]:
    """The notes that bear on the test. A category that is new to the model may be one person's."""
    notes = [one for one in scores.notes if not one.startswith(("Not used", "Unseen categories"))]
    if (unseen := scores.inputs.unseen).any(axis=None):
        names, rows = listing(unseen.columns[unseen.any()]), unseen.any(axis=1).sum()
        notes.append(f"{rows:,} rows hold a category of {names} that the model has not seen.")
    return notes


def _output(model: SavedModel, scores: Scores) -> pd.DataFrame:
    classes = model.manifest.classes
    if len(classes) > 2:
        return scores.table[[f"probability_{name}" for name in classes]]
    name = "probability" if classes else "risk" if model.manifest.time_column else "prediction"
    return scores.table[[name]]


def _score_notes(values: np.ndarray, data: Dataset, options: Options) -> list[str]:
    """What a bare score cannot be given. A declared probability is checked."""
    notes, name = [], options.score
    if options.probability and ((values < 0) | (values > 1)).any():
        raise UserError(
            f"{name!r} has values outside 0 to 1, so it is not a probability. Convert it with "
            "`derive` (--derive), or leave out `probability` (--probability)."
        )
    if gaps := np.isnan(values).sum():
        notes.append(f"{gaps:,} rows without {name!r} were dropped.")
    if data.kind == "number" and not options.same_unit:
        notes.append(f"For errors and calibration, declare that {name!r} is in the `same_unit`.")
    elif data.kind != "number" and not options.probability:
        notes.append(f"For calibration and net benefit, declare that {name!r} is a `probability`.")
    if data.binary and options.threshold is None:
        notes.append("For sensitivity and specificity, give a `threshold`.")
    return notes
