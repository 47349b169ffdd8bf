"""The headline analysis on a table in memory, and saving the model that it tests."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from pydantic import TypeAdapter

from crosscohort.engine.design import Design
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine, Job
from crosscohort.engine.plan import make_plan
from crosscohort.errors import UserError
from crosscohort.parameters import Parameters
from crosscohort.report.measures import model_table
from crosscohort.report.words import verdict
from crosscohort.stats.auc import Estimate
from crosscohort.study import Task, with_baselines
from crosscohort.tables.build import build_dataset
from crosscohort.tables.conversion import Conversion
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import tidy_frame
from crosscohort.tables.labels import match_columns
from crosscohort.tables.roles import Names
from crosscohort.tables.row_ids import id_columns, with_ids
from crosscohort.tables.table import Table

if TYPE_CHECKING:
    from crosscohort.saved import SavedModel


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` returns. Printing it gives the verdict and the notes.

    Attributes
    ----------
    headline : Estimate
        The AUC in unseen cohorts, as (value, low, high).
    cohorts : pandas.DataFrame
        Each cohort's rows, events and AUC with its 95% interval.
    predictions : pandas.DataFrame
        Each row's held-out probability, in input order, with its id.
    comparison : pandas.DataFrame
        The baselines on the same folds, and the model's paired gain over each.

    Examples
    --------
    >>> result = crosscohort.evaluate(frame, outcome="status", positive="case", cohort="site")
    >>> result.cohorts.sort_values("auc")
    >>> result.save("model")
    """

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
        frame, design, found = self.table.frame, self.design, self.held_out.predictions()
        roles = match_columns(filter(None, [design.outcome, design.cohort]), frame.columns)
        others = [*self.held_out.data.features.columns, *roles.values()]
        ids = frame[id_columns(frame, [design.id, design.subject], others)].iloc[found["row"]]
        # A reader may have dropped rows, and the index keeps their places in the file.
        return with_ids(found.assign(row=ids.index), ids, len(found.columns))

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
    sentinels: Sequence[str | float] = (),
    model: Any = None,
    preset: str | None = None,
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
    seed : int, default 0
        Seeds the folds, the models and the resampling.
    jobs : int, optional
        Cores to use. By default, all.
    device : {"auto", "cpu", "cuda"}, default "auto"
        Where models are fitted.
    **design
        Other keys of a parameter file: `negative`, `classes`, `allow`, `split` and so on; also
        `rename`, `recode` and `derive`.

    Returns
    -------
    Evaluation
        The pooled AUC, each cohort's, and the held-out predictions.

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
    form = Form(sentinels=tuple(codes))
    steps = {key: design.pop(key) for key in Conversion.model_fields if key in design}
    conversion = Conversion.parse(steps)
    roles = {"outcome": outcome, "positive": positive, "cohort": cohort, "subject": subject}
    parsed = make_design(roles | {"id": id, "exclude": exclude} | design, model, preset)
    text = parsed.text_columns | conversion.old_names(parsed.text_columns)
    table = Table.of(tidy_frame(frame, text=text, numeric=(), form=form))
    table.attachments["forms"] = dict.fromkeys(table.frame.columns, form)
    return evaluate_table(conversion.apply(table), parsed, seed=seed, jobs=jobs, device=device)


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


def saved_model(task: Task) -> "SavedModel":
    """Fit a task's model on all its rows, save it, and read it back as anyone else would.

    The folder is `models/TASK` in the study's output. If it holds this model already, nothing is
    fitted. A different model is kept beside it as `TASK.earlier-1`, and a message says so.

    Parameters
    ----------
    task : Task
        One of a study's tasks, from `Study.task`.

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

    folder, held_out = model_folder(task), task.held_out()
    source: Any = {"table": task.table, "roles": task.spec, "simulated": task.study.simulated}
    with suppress(UserError):
        model = load_model(folder)
        # Held-out performance moves with the seed, the code and the libraries.
        if (model.manifest.data_hash, model.predictor.recipe) == (
            task.data.digest,
            task.recipe,
        ) and same_model(model, SavedModel.of(model.predictor, held_out, **source)):
            return announced(model, folder)
    saved = save_model(folder, task.study.engine.fit(task.data, task.recipe), held_out, **source)
    return replace(load_model(folder), earlier=saved.earlier)


def model_folder(task: Task) -> Path:
    return task.study.folder / "models" / task.name
