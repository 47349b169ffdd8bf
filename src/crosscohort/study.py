"""A parameter file brought to life: its tables, datasets, folds and results, made on demand."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
from joblib import cpu_count

from crosscohort import resources
from crosscohort.cache import Cache, digest
from crosscohort.engine.cv import Splitter
from crosscohort.engine.design import TaskSpec, reader_options
from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine, Job, Probe
from crosscohort.engine.model import CohortModel, as_estimator, as_recipe
from crosscohort.engine.outcomes import outcome_of
from crosscohort.engine.plan import checked_plan
from crosscohort.errors import DataUnavailable, UserError
from crosscohort.models.recipe import Recipe
from crosscohort.parameters import REVISIONS, Parameters, StudySpec
from crosscohort.tables.build import build_dataset
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import tidy_frame
from crosscohort.tables.labels import named_columns
from crosscohort.tables.privacy import shareable_columns
from crosscohort.tables.table import Context, Table

# Stands for a DataFrame where a parameter file would name a table.
IN_MEMORY = "(DataFrame)"


class Study:
    """A parameter file's tasks and run settings. Nothing is read or fitted until it is needed.

    Parameters
    ----------
    parameters : Parameters
        The file's top level. `Study.load` and `open_chapter` make it for you.
    frame : DataFrame, optional
        A table to use in place of the study's `data`.

    Examples
    --------
    >>> study = Study.load("listeria", quick=True)
    >>> study.task("presence").held_out().headline
    """

    def __init__(self, parameters: Parameters, frame: pd.DataFrame | None = None) -> None:
        if not (frame is None or isinstance(frame, pd.DataFrame)):
            raise UserError("`frame` must be a pandas DataFrame.")
        self.parameters = parameters
        self._frame = None if frame is None else frame.copy()
        mapping: Any = parameters.study
        if isinstance(mapping, str):
            mapping = resources.read_parameters(resources.find_study(mapping)).get("study")
        if frame is not None:
            reading = {k: v for k, v in mapping.get("data", {}).items() if k in Form.model_fields}
            mapping = {"name": "my_table", **mapping, "data": reading | {"path": IN_MEMORY}}
        self.spec = StudySpec.parse(mapping, "study")
        self.name = self.spec.name
        self.title = self.spec.title or self.name
        self.seed = parameters.seed
        self.jobs = parameters.jobs or cpu_count()
        self.folder = parameters.output / self.name
        self.cache = Cache(parameters.output / ".cache")
        original = resources.bundled_studies().get(self.name)
        self.bundled = bool(original and resources.read_parameters(original)["study"] == mapping)
        self._tables: dict[str, Table] = {}
        self._tasks: dict[str, Task] = {}

    @classmethod
    def load(cls, study: str | Path, **overrides: Any) -> Self:
        """A bundled name or a path. Keywords override the file's top-level parameters."""
        path = resources.find_study(study)
        values = resources.read_parameters(path) | overrides
        values["folder"] = path.parent / str(values.get("folder", ""))
        return cls(Parameters.parse(values))

    @cached_property
    def context(self) -> Context:
        run, specs = self.parameters, map(self.spec.task, self.spec.task_names)
        text = frozenset().union(*(spec.text_columns for spec in specs))
        return Context(run.folder, self.cache, run.offline, run.quick, self.jobs, text)

    @cached_property
    def unavailable(self) -> str | None:
        """Why a bundled study runs on its simulated twin, if it does. Others never do."""
        for name in self.spec.task_names if self.bundled else []:
            module, options = reader_options(self.spec.task(name).data)
            for file in module.public_files(options) if hasattr(module, "simulate") else []:
                try:
                    self.context.fetch(file)
                except DataUnavailable as error:
                    return str(error)
        return None

    @property
    def simulated(self) -> bool:
        """Whether the numbers come from generated data. Check it before quoting one."""
        return self.unavailable is not None

    @property
    def quick(self) -> bool:
        """Whether to cut trees and repeats. A twin is only a demonstration, so it does."""
        return self.parameters.quick or self.simulated

    @property
    def identity(self) -> dict[str, Any]:
        """Results belong together only if this is the same."""
        # Revisions are left out, so that adding one leaves every other chapter as it was.
        chapters = [name for name in self.spec.chapters if name != REVISIONS]
        spec = self.spec.model_copy(
            update={"chapters": chapters, "revisions": {}}
        ).model_dump_json()
        return {
            "study": self.name,
            "data": "simulated" if self.simulated else "real",
            "quick": self.parameters.quick,
            "seed": self.seed,
            "spec": digest(spec) if self._frame is None else digest(spec, self._frame),
        }

    @cached_property
    def engine(self) -> Engine:
        run = self.parameters
        return Engine(
            seed=run.seed,
            jobs=self.jobs,
            device=run.device,
            quick=self.quick,
            offline=run.offline,
            cache=self.cache,
            scheduler=run.scheduler,
        )

    def read(self, data: dict[str, Any]) -> Table:
        """The table that a `data` mapping describes, or its twin."""
        if (key := repr(data)) not in self._tables:
            table = self._read(data)
            rows = table.attachments | {"rows": table.frame.index}
            frame = table.frame.reset_index(drop=True)
            self._tables[key] = replace(table, frame=frame, attachments=rows)
        return self._tables[key]

    def _read(self, data: dict[str, Any]) -> Table:
        module, options = reader_options(data)
        if self._frame is not None and data.get("path") == IN_MEMORY:
            form = Form.parse({key: data[key] for key in data if key != "path"})
            frame = tidy_frame(self._frame, text=self.context.text, numeric=(), form=form)
            return Table.of(frame, form)
        with self.engine.workers.cluster():
            simulated = self.simulated
            return module.simulate(options) if simulated else module.read(options, self.context)

    def task(self, name: str | None = None) -> "Task":
        """A task by name; by default, the primary one."""
        name = name or self.spec.task_names[0]
        if name not in self._tasks:
            self._tasks[name] = Task(self, name, self.spec.task(name))
        return self._tasks[name]

    def named_tasks(self, names: Sequence[str]) -> list["Task"]:
        return [self.task(name) for name in names] or [self.task()]

    @property
    def tasks(self) -> list["Task"]:
        """Every task that is neither auxiliary nor a replication."""
        tasks = map(self.task, self.spec.task_names)
        return [task for task in tasks if not (task.spec.auxiliary or task.spec.replication)]

    @property
    def replications(self) -> list["Task"]:
        return [task for task in map(self.task, self.spec.task_names) if task.spec.replication]


class Task:
    """One question asked of one table: its rows, its model and its splitter.

    Get one as `chapter.task`, or from `Study.task`.

    Parameters
    ----------
    study : Study
    name : str
    spec : TaskSpec
        The task's keys in the parameter file, with those that it inherits.

    Examples
    --------
    >>> task = chapter.task
    >>> held_out = cross_validate(task.model, task.data, cv=task.cv)
    """

    def __init__(self, study: Study, name: str, spec: TaskSpec) -> None:
        self.study = study
        self.name = name
        self.spec = spec
        self.recipe = spec.model
        if spec.replication and "threshold" not in spec.model.model_fields_set:
            self.recipe = spec.model.replace(threshold=0.5)  # As libraries, and so papers, do.

    @property
    def title(self) -> str:
        """What pages call the task."""
        return self.spec.title or self.data.title

    @property
    def table(self) -> Table:
        """Everything that was read, with the rows that `data` leaves out."""
        return self.study.read(self.spec.data)

    @cached_property
    def data(self) -> Dataset:
        """The predictors, the outcome, and each row's cohort and person."""
        others = map(self.study.spec.task, self.study.spec.task_names)
        reserved = {
            name
            for other in others
            if other.data == self.spec.data
            for name in (*other.outcome_columns, other.subject, other.id, other.split.column)
        }
        reserved.add(self.study.spec.cohort)
        named_columns(self.spec.describe, self.table.frame.columns)
        data = build_dataset(self.table, self.spec, reserved=set(filter(None, reserved)))
        title = f"Time to {data.outcome_name}" if data.kind == "time" else data.outcome_name
        if data.classes:
            title += f" ({' vs '.join(data.classes[::-1] if data.binary else data.classes)})"
        return replace(data, title=self.spec.title or title, cohort_word=self.spec.cohort_word)

    @property
    def model(self) -> CohortModel:
        """The primary model, as a new, unfitted scikit-learn estimator."""
        return self.estimator(self.recipe)

    def estimator(self, model: Any) -> CohortModel:
        """Any model that a parameter file names, as an estimator for this task's outcome."""
        return as_estimator(as_recipe(model), self.spec.kind)

    @property
    def rivals(self) -> list[CohortModel]:
        """The models listed under `compare`, then the linear and majority baselines."""
        return list(map(self.estimator, self.recipes[1:]))

    @property
    def cv(self) -> Splitter:
        """The splitter that the parameter file asks for."""
        split = self.spec.split.replace(repeats=1) if self.study.quick else self.spec.split
        return split.splitter(self.data, self.study.seed, self.table.frame)

    @property
    def single_cv(self) -> Splitter:
        """`cv` without repeats, so that no row is tested twice."""
        split = self.spec.split.replace(repeats=1)
        return split.splitter(self.data, self.study.seed, self.table.frame)

    @cached_property
    def modelled(self) -> Dataset:
        """`data` with only the numbers and categories that the primary model is given."""
        offered = self.recipe.offered(self.data)
        # A model of reads has none, and is described by the columns beside them.
        return self.data.with_features(self.data.tabular if offered.empty else offered)

    @cached_property
    def measured(self) -> Dataset:
        """`modelled` without the predictors that are computed from others, for description."""
        features = self.modelled.features
        derived = features.columns.isin(self.table.attachments.get("formulas", {}))
        return self.data.with_features(features.loc[:, ~derived | derived.all()])

    @cached_property
    def plan(self) -> Plan:
        """The folds that `cv` gives `data`."""
        return checked_plan(self.cv, self.data)

    def row_numbers(self, index: Iterable[int]) -> pd.Index:
        """Where rows of `table` stood in the file, before its reader dropped any."""
        return self.table.attachments["rows"][list(index)].rename("row")

    @property
    def frame(self) -> pd.DataFrame:
        """Every column of the table, predictor or not, with a row for each row of `data`."""
        return self.table.frame.iloc[self.data.features.index]

    def columns(self, names: Iterable[str], data: Dataset | None = None) -> pd.DataFrame:
        """Columns of the table, for the rows of `data`. Levels of under five people are merged."""
        data = self.data if data is None else data
        frame = self.table.frame
        chosen = frame[named_columns(names, frame.columns)].iloc[data.features.index]
        return shareable_columns(chosen, data.subject)

    @property
    def recipes(self) -> list[Recipe]:
        """The primary model, those to compare with it, and the baselines."""
        return with_baselines([self.recipe, *self.spec.compare], self.data)

    def held_out(self, model: Any = None, probe: Probe | None = None) -> HeldOut:
        """Any estimator's predictions on this task's folds; by default, the primary model's."""
        recipe = self.recipe if model is None else as_recipe(model)
        return self.study.engine.cross_validate(self.data, recipe, self.plan, probe)

    def compare(self, models: Iterable[Any]) -> list[HeldOut]:
        """`held_out` for several models at once."""
        return self.study.engine.run([Job(self.data, as_recipe(one), self.plan) for one in models])


def with_baselines(recipes: list[Recipe], data: Dataset) -> list[Recipe]:
    """Add a linear model on the primary model's predictors, and the majority, unless listed."""
    primary, linear = recipes[0], outcome_of(data).linear_model
    inputs = {"columns": primary.columns, "represent": primary.represent}
    constant = {} if data.classes else {"label": "Constant"}
    listed = {r.name for r in recipes if r.name == "majority" or r.columns == primary.columns}
    return recipes + [
        Recipe.parse({"name": name, **inputs, **(constant if name == "majority" else {})})
        for name in (linear, "majority")
        if name not in listed
    ]
