"""The headline analysis on a table in memory, and saving the model that it tests."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from pydantic import TypeAdapter

from crosscohort.engine.against import Against, against
from crosscohort.engine.design import Design
from crosscohort.engine.held_out import HeldOut, Metric
from crosscohort.engine.loop import Engine, Job
from crosscohort.engine.plan import make_plan
from crosscohort.engine.summary import as_json, notes
from crosscohort.errors import UserError
from crosscohort.parameters import Parameters
from crosscohort.report.against import sentence
from crosscohort.report.measures import model_table
from crosscohort.report.words import verdict
from crosscohort.stats.auc import Estimate
from crosscohort.study import Task, with_baselines
from crosscohort.tables.build import build_dataset
from crosscohort.tables.conversion import Conversion
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import tidy_frame
from crosscohort.tables.labels import match_columns
from crosscohort.tables.roles import Names, Roles
from crosscohort.tables.row_ids import id_columns, with_ids
from crosscohort.tables.scores import existing_scores
from crosscohort.tables.table import Table

if TYPE_CHECKING:
    from crosscohort.saved import SavedModel


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `evaluate` and `validate` share."""

    held_out: HeldOut
    table: Table
    design: Roles
    _: KW_ONLY
    prevalence: float | None = None
    own_metrics: Mapping[str, Metric] = field(default_factory=dict)
    against: Mapping[str, Against] = field(default_factory=dict)

    @property
    def headline(self) -> Estimate:
        """The measure in unseen cohorts, as (value, low, high)."""
        return self.held_out.headline

    @property
    def cohorts(self) -> pd.DataFrame:
        table = self.held_out.by_cohort()
        return table.assign(value=table[self.held_out.measure])

    @property
    def metrics(self) -> dict[str, Estimate]:
        at = self._predictive_values.items()
        stated = {f"{name} at {100 * (self.prevalence or 0):g}% prevalence": e for name, e in at}
        return self.held_out.metrics | stated | self._own

    @cached_property
    def _predictive_values(self) -> dict[str, Estimate]:
        return self.held_out.predictive_values(self.prevalence) if self.prevalence else {}

    @cached_property
    def _own(self) -> dict[str, Estimate]:
        measured = {}
        for name, function in self.own_metrics.items():
            try:
                measured[name] = self.held_out.measure_with(function)
            except (ValueError, TypeError) as error:
                given = "is given observed values and predictions, not calls"
                raise UserError(f"Metric {name!r}, which {given}, failed: {error}") from error
        return measured

    @property
    def predictions(self) -> pd.DataFrame:
        frame, design, found = self.table.frame, self.design, self.held_out.predictions()
        roles = match_columns(filter(None, [*design.outcome_columns, design.cohort]), frame.columns)
        others = [*self.held_out.data.features.columns, *roles.values()]
        ids = frame[id_columns(frame, [design.id, design.subject], others)].loc[found["row"]]
        # A reader may have dropped rows, and the index keeps their places in the file.
        return with_ids(found.assign(row=ids.index), ids, len(found.columns))

    @property
    def notes(self) -> list[str]:
        """Whatever was dropped, merged, assumed or left unmeasured."""
        return [
            *notes(self.held_out),
            *(note for one in self.against.values() for note in one.notes),
        ]

    def summary(self) -> dict[str, Any]:
        """The object that `crosscohort evaluate --json` prints."""
        summary = self.held_out.summary()
        summary["metrics"] |= {name: as_json(estimate) for name, estimate in self._own.items()}
        if values := {name.lower(): as_json(e) for name, e in self._predictive_values.items()}:
            summary["predictive_values"] = {"prevalence": self.prevalence} | values
        if self.against:
            summary["against"] = {name: one.summary() for name, one in self.against.items()}
        return summary | {"notes": self.notes}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """What `evaluate` returns. Printing it gives the verdict and the notes.

    Attributes
    ----------
    headline : Estimate
        The AUC, correlation or C-index in unseen cohorts, as (value, low, high).
    cohorts : pandas.DataFrame
        Each cohort's rows, events and measure, with its 95% interval.
    metrics : dict
        Calls, calibration, errors and your own `metrics`, measured within cohorts and pooled.
    predictions : pandas.DataFrame
        Each row's held-out probability, prediction or risk, in input order, with its id.
    comparison : pandas.DataFrame
        The baselines on the same folds, and the model's paired gain over each.
    against : dict
        For each existing score: the paired `difference`, its `cohorts`, and the `gain` from adding
        the predictors to it.

    Examples
    --------
    >>> result = crosscohort.evaluate(frame, outcome="status", positive="case", cohort="site")
    >>> result.cohorts.sort_values("auc")
    >>> result.save("model")
    """

    design: Design
    engine: Engine

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The baselines on the same folds, and the model's paired gain over each."""
        mine = self.held_out
        others = with_baselines([mine.recipe, *self.design.compare], mine.data)[1:]
        results = self.engine.run([Job(mine.data, recipe, mine.plan) for recipe in others])
        table = model_table([mine, *results]).set_axis(["model", mine.measure, "gain"], axis=1)
        return table[1:].reset_index(drop=True)

    def save(self, folder: Path | str) -> "SavedModel":
        """Fit on all rows, and save the model with its held-out performance.

        Parameters
        ----------
        folder : str or pathlib.Path
            A new or empty folder, or a saved model's. A different model in it is kept beside it
            as `FOLDER.earlier-1`, and a message says so.

        Returns
        -------
        SavedModel
            The model, ready to `score` a table.

        Examples
        --------
        >>> result.save("model").score(new_frame).table
        """
        from crosscohort.saved import check_destination, save_model

        check_destination(folder)
        result = self.held_out
        model = self.engine.fit(result.data, result.recipe)
        return save_model(Path(folder), model, result, table=self.table, roles=self.design)

    def __repr__(self) -> str:
        compared = map(sentence, self.against.values())
        return "\n".join([verdict(self.held_out, self.design.cohort_word), *compared, *self.notes])


def evaluate(
    frame: pd.DataFrame,
    *,
    outcome: str | None = None,
    positive: Any = None,
    continuous: bool = False,
    time: str | None = None,
    event: str | None = None,
    horizon: float | None = None,
    cohort: str | None = None,
    subject: str | None = None,
    id: str | None = None,
    exclude: Sequence[str] = (),
    sentinels: Sequence[str | float] = (),
    model: Any = None,
    preset: str | None = None,
    prevalence: float | None = None,
    metrics: Mapping[str, Metric] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    device: str = "auto",
    **design: Any,
) -> Evaluation:
    """Test a model in cohorts that it has never seen.

    Parameters
    ----------
    frame : pandas.DataFrame
        A row per sample. Every column without a role is a predictor.
    outcome : str
        The column to predict.
    positive : value or list of values
        The outcome's positive class.
    continuous : bool, default False
        Predict the outcome as a number.
    time, event : str
        In place of `outcome`: the columns of follow-up times, and of 1 if the event happened.
    horizon : float, optional
        Predict the risk of the event by this time.
    cohort : str
        The column that names each row's study, site or batch.
    subject : str, optional
        The column that names each row's person, if people repeat.
    id : str, optional
        The column of sample ids.
    exclude : list of str, optional
        Columns, or patterns such as `gene_*`, that are not predictors.
    sentinels : list of str or float, optional
        Codes that mean missing, such as -99. `sentinel`, as on the command line, is the same.
    model : str, dict or scikit-learn estimator, optional
        A name from the catalogue, a recipe or your own estimator. By default, `"blend"`.
    preset : str, optional
        A ready-made recipe in place of `model`: `"microbiome"`.
    prevalence : float, optional
        The share of positives where the model would be used, for PPV and NPV there.
    metrics : dict, optional
        Further measures by name, each a `function(observed, predicted)` as in scikit-learn.
    seed : int, default 0
        Seeds the folds, the models and the resampling.
    jobs : int, optional
        Cores to use. By default, all.
    device : {"auto", "cpu", "cuda"}, default "auto"
        Where models are fitted.
    **design
        Other keys of a parameter file: `against`, `negative`, `classes`, `split` and so on;
        also `rank`, `rename`, `recode` and `derive`.

    Returns
    -------
    Evaluation
        The pooled AUC, correlation or C-index, each cohort's, and the held-out predictions.

    Examples
    --------
    >>> result = crosscohort.evaluate(
    ...     frame, outcome="status", positive="case", cohort="site", model="logistic"
    ... )
    >>> auc, low, high = result.headline
    """
    if not isinstance(frame, pd.DataFrame):
        raise UserError("`frame` must be a pandas DataFrame.")
    if "data" in design:
        raise UserError("`data` is for files. List missing-value codes under `sentinels`.")
    codes = TypeAdapter(Names).validate_python(design.pop("sentinel", sentinels))
    form = Form.parse({"sentinels": codes, "rank": design.pop("rank", None)})
    steps = {key: design.pop(key) for key in Conversion.model_fields if key in design}
    conversion = Conversion.parse(steps)
    roles = {"outcome": outcome, "positive": positive, "cohort": cohort, "subject": subject}
    roles |= {"continuous": continuous, "time": time, "event": event, "horizon": horizon}
    parsed = make_design(roles | {"id": id, "exclude": exclude} | design, model, preset)
    text = parsed.text_columns | conversion.old_names(parsed.text_columns)
    table = Table.of(tidy_frame(frame, text=text, numeric=(), form=form), form)
    run = {"seed": seed, "jobs": jobs, "device": device}
    return evaluate_table(conversion.apply(table), parsed, prevalence, metrics, **run)


def make_design(values: dict[str, Any], model: Any, preset: str | None) -> Design:
    if model is not None and preset is not None:
        raise UserError("A preset is a whole model: give `model` or `preset`, not both.")
    chosen = {"preset": preset} if preset else model
    return Design.parse(values if chosen is None else values | {"model": chosen})


def evaluate_table(
    table: Table,
    design: Design,
    prevalence: float | None = None,
    metrics: Mapping[str, Metric] | None = None,
    **run: Any,
) -> Evaluation:
    """`run` holds top-level parameters: `seed`, `jobs`, `device` and `offline`."""
    checked = Parameters.parse({"study": {}, **run})
    engine = Engine(
        seed=checked.seed, jobs=checked.jobs, device=checked.device, offline=checked.offline
    )
    data = build_dataset(table, design, reserved=set(filter(None, [design.split.column])))
    check_measures(data, design, prevalence, metrics := metrics or {})
    plan = make_plan(data, design.split, checked.seed, table.frame)
    scores = existing_scores(table, design, data)
    held_out = engine.cross_validate(data, design.model, plan)
    others = {str(one.name): against(held_out, one, engine) for one in scores}
    return Evaluation(
        held_out, table, design, engine, prevalence=prevalence, own_metrics=metrics, against=others
    )


def check_measures(data: Dataset, design: Roles, prevalence: Any, metrics: Any) -> None:
    """Before anything is fitted."""
    if not data.binary and (prevalence is not None or "specificity" in design.model_fields_set):
        raise UserError("`prevalence` and `specificity` need an outcome with two classes.")
    if prevalence is not None and not (isinstance(prevalence, float) and 0 < prevalence < 1):
        raise UserError("`prevalence` must lie between 0 and 1: write 5% as 0.05.")
    if not (isinstance(metrics, Mapping) and all(map(callable, metrics.values()))):
        raise UserError('Give `metrics` as names and functions: {"Log loss": log_loss}.')


def saved_model(task: Task, held_out: HeldOut | None = None) -> "SavedModel":
    """Fit a task's model on all its rows, save it, and read it back as anyone else would.

    The folder is `models/TASK` in the study's output. If it holds this model already, nothing is
    fitted. A different model is kept beside it as `TASK.earlier-1`, and a message says so.

    Parameters
    ----------
    task : Task
        One of a study's tasks, from `Study.task`.
    held_out : HeldOut, optional
        A cross-validation, whose model and rows are used in place of the declared ones.

    Returns
    -------
    SavedModel
        The model, ready to `score` a table. `notices` lists what its owner must know.

    Examples
    --------
    >>> model = crosscohort.saved_model(crosscohort.Study.load("my.yml").task())
    >>> model.score(new_frame).table
    """
    from crosscohort.saved import SavedModel, load_model, save_model
    from crosscohort.saved.folder import announced, same_model

    folder, held_out = model_folder(task), held_out or task.held_out()
    data, recipe = held_out.data, held_out.recipe
    source: Any = {"table": task.table, "roles": task.spec, "simulated": task.study.simulated}
    with suppress(UserError):
        model = load_model(folder)
        # Held-out performance moves with the seed, the code and the libraries.
        is_same = (model.manifest.data_hash, model.predictor.recipe) == (data.digest, recipe)
        if is_same and same_model(model, SavedModel.of(model.predictor, held_out, **source)):
            return announced(model, folder)
    saved = save_model(folder, task.study.engine.fit(data, recipe), held_out, **source)
    return replace(load_model(folder), earlier=saved.earlier)


def model_folder(task: Task) -> Path:
    return task.study.folder / "models" / task.name
