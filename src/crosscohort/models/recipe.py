"""A model and everything learned with it, as a parameter file states it."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, product
from typing import Any, Literal, Self

import pandas as pd
from pydantic import Field, ValidationInfo, field_serializer, field_validator, model_validator

from crosscohort import format_1
from crosscohort.errors import UserError, listing
from crosscohort.models import custom
from crosscohort.models.boosters import LIBRARIES, PATIENCE, library_of
from crosscohort.models.catalogue import DEFAULT, entry
from crosscohort.settings import Settings
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.roles import Names

# A vote keeps these to itself, and hands every other setting down to its members.
_OF_THE_WHOLE = {"name", "label", "members", "calibration", "threshold", "estimator"}
# Steps that cannot leave a gap.
_FILLING = ("relative", "min_prevalence", "batch", "select_l1", "top_k", "pca")
THRESHOLD_RULES = ("youden", "f1")
# The context in which a saved model's recipes are validated.
NO_IMPORTS = {"imports": False}


def unnamed_model(values: Mapping[str, Any]) -> str:
    """The model meant where none is named. Arguments alone are a forest's, as in format 1."""
    tuned = set(values.get("tune") or ()) - (Recipe.model_fields.keys() - {"name"})
    return "random_forest" if values.get("params") or tuned else DEFAULT


class Recipe(Settings):
    """A name from the catalogue alone, or a mapping of these keys."""

    name: str = DEFAULT
    """A model in the catalogue, or a scikit-learn estimator to import, as `module:Class`.
    Arguments under `params` or `tune` with no name are `random_forest`'s."""
    label: str | None = None
    """What figures and tables call it."""
    params: dict[str, Any] = {}
    """Arguments of the estimator, under its library's own names."""
    estimator: Any = Field(default=None, exclude=True, repr=False)
    members: list["Recipe"] = []
    """For `vote`: the recipes whose probabilities are averaged."""
    columns: Names = []
    """Use only these predictors, blocks or patterns."""
    represent: dict[str, Any] | None = None
    """A learned representation, such as `{name: cluster_profiles}` with its arguments."""
    impute: Literal["median", "knn"] = "median"
    """How missing numbers are filled."""
    relative: bool | None = None
    """Turn each row's taxa into fractions, and leave columns such as age untransformed. By
    default, whole counts of named taxa are, or the model would learn the depth of sequencing."""
    min_prevalence: float = Field(default=0.0, ge=0, le=1)
    """Drop abundances that are above zero in less than this share of training rows."""
    transform: Literal["raw", "log", "sqrt", "clr", "presence"] = "raw"
    """Applied to numeric predictors that are never negative in training."""
    pseudocount: float | None = Field(default=None, gt=0)
    """Added before a logarithm. By default, zeros become half the smallest training value."""
    batch: Literal["combat", "centre"] | None = None
    """Correct for cohort, with parameters from the training cohorts."""
    transductive: bool = False
    """Let `batch` read the held-out cohort's unlabelled predictors."""
    select_l1: float | None = Field(default=None, gt=0)
    """Keep the predictors that an L1 logistic regression with this C keeps."""
    top_k: int | None = Field(default=None, ge=1)
    """Refit on this many predictors, those with the largest mean absolute SHAP in training."""
    pca: float | None = Field(default=None, gt=0, le=1)
    """Keep the principal components that hold this share of the variance."""
    weights: list[Literal["subjects", "cohorts", "classes", "cohort_classes"]] = []
    """What counts equally in training; `cohort_classes` is the classes within each cohort."""
    early_stopping: int | None = Field(default=None, ge=1)
    """For boosters: rounds without progress on inner folds before stopping."""
    tune: dict[str, list[Any]] = {}
    """Values to choose among on inner folds, for keys of this table or estimator arguments."""
    calibration: Literal["sigmoid", "isotonic", "none"] = "sigmoid"
    """Fitted on predictions from inner folds."""
    threshold: float | Literal["prevalence", "youden", "f1"] = "prevalence"
    """The probability from which a row is called positive: the training rows' prevalence, a
    number, or the best by Youden's index or F1 on inner folds."""

    @model_validator(mode="before")
    @classmethod
    def _from_name_or_estimator(cls, values: Any, info: ValidationInfo) -> Any:
        if isinstance(values, type):
            raise UserError(f"Pass an instance: {values.__name__}().")
        if hasattr(values, "fit"):
            return {"name": "custom", "estimator": values}
        values = {"name": values} if isinstance(values, str) else values
        if not isinstance(values, dict):
            return values
        params, tune = values.get("params", {}), values.get("tune", {})
        if not (isinstance(params, dict) and isinstance(tune, dict)):
            return values
        values = {"name": unnamed_model(values)} | values
        if not isinstance(name := values["name"], str):
            return values
        if ":" in name:
            if info.context == NO_IMPORTS:
                raise UserError(f"A saved model cannot name code to import, such as {name!r}.")
            return values | {"name": "custom", "estimator": custom.import_estimator(name, params)}
        # Where the model is itself tuned, each candidate's library has its own names.
        if params and "name" not in tune:
            return values | {"params": format_1.arguments(name, params)}
        return values

    @field_serializer("name")
    def _with_the_estimators_class(self, name: str) -> str:
        kind = type(self.estimator)
        return f"{kind.__module__}:{kind.__name__}" if name == "custom" else name

    @field_validator("params", "tune", mode="before")
    @classmethod
    def _read_exponents(cls, value: Any) -> Any:
        """PyYAML reads `1e-3` as text."""
        if isinstance(value, dict):
            return {key: cls._read_exponents(part) for key, part in value.items()}
        if isinstance(value, list):
            return [cls._read_exponents(part) for part in value]
        is_number = isinstance(value, str) and re.fullmatch(r"[\d.]+e[-+]?\d+", value, re.I)
        return float(value) if is_number else value

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self, info: ValidationInfo) -> Self:
        entry(self.name)
        if info.context == NO_IMPORTS and ":" in str(self.tune.get("name")):
            raise UserError("A saved model cannot name code to import under `tune`.")
        if (self.name == "custom") != hasattr(self.estimator, "fit"):
            raise UserError("`custom` is for a scikit-learn estimator passed from Python.")
        if self.members and self.name != "vote":
            raise UserError("`members` needs `name: vote`.")
        if self.transductive and not self.batch:
            raise UserError("`transductive` needs `batch`.")
        if isinstance(self.threshold, float) and not 0 < self.threshold < 1:
            raise UserError("`threshold` must lie between 0 and 1.")
        if (
            self.pseudocount
            and self.transform == "raw"
            and not ("transform" in self.model_fields_set or self.tune or self.members)
        ):
            raise UserError("`pseudocount` needs a `transform`.")
        if whole := _OF_THE_WHOLE.intersection(self.tune) - {"name"}:
            raise UserError(f"{listing(sorted(whole))} cannot be tuned.")
        if "vote" in self.tune.get("name", []) or any(one.name == "vote" for one in self.members):
            raise UserError("A vote cannot be a member of a vote, or a choice under `tune`.")
        for member in self.members:
            if member.threshold not in ("prevalence", 0.5) or member.calibration == "isotonic":
                raise UserError("Set `threshold` and `calibration` on the vote, not on a member.")
        chosen = custom.column_choices(self.estimator)
        if not all(isinstance(choice, str) or callable(choice) for choice in chosen):
            raise UserError("Choose a ColumnTransformer's columns by name, not by position.")
        if not all(self.tune.values()):
            raise UserError("Each key under `tune` needs at least one value.")
        return self

    @property
    def title(self) -> str:
        usual = type(self.estimator).__name__ if self.name == "custom" else entry(self.name).title
        if names := self.tune.get("name"):
            titles = [one.partition(":")[2] or entry(one).title for one in map(str, names)]
            usual = f"Best of {' and '.join(titles)}"
        title = self.label or usual
        return f"{title} (transductive)" if self.transductive else title

    @property
    def input(self) -> str:
        """As in the catalogue, but a user's pipeline is left the steps that it shows.

        One that picks its own columns gets them `raw`. Any other gets numbers `unscaled`, and
        `with_gaps` if it has an imputer and no step of this recipe has to fill them first.
        """
        if custom.column_choices(self.estimator):
            return "raw"
        needs = entry(self.name).input
        if (pipeline := custom.pipeline_in(self.estimator)) is not None:
            needs = "with_gaps" if custom.imputes(pipeline) else "unscaled"
        filled = any(getattr(self, step) for step in _FILLING)
        filled |= self.impute == "knn" or self.transform != "raw"
        return "unscaled" if needs == "with_gaps" and filled else needs

    @property
    def patience(self) -> int | None:
        """`early_stopping`, or the booster's own argument for it."""
        own = self.estimator.get_params() if library_of(self.estimator) else {}
        given = own | self.params if own or self.name in LIBRARIES else {}
        return self.early_stopping or next(filter(None, map(given.get, PATIENCE)), None)

    def voters(self) -> list["Recipe"]:
        """The members of a vote, or else this recipe alone."""
        if self.name != "vote":
            return [self]
        shared = {key: getattr(self, key) for key in self.model_fields_set - _OF_THE_WHOLE}
        members = self.members or [Recipe(name=n) for n in ("catboost", "xgboost", "lightgbm")]
        return [
            member.replace(**{k: v for k, v in shared.items() if k not in member.model_fields_set})
            for member in members
        ]

    def offered(self, data: Dataset) -> pd.DataFrame:
        """The numbers and categories that this recipe, or any of its members, is given."""
        chosen = [voter.columns for voter in self.voters()]
        return (data.select(chain(*chosen)) if all(chosen) else data).tabular

    def candidates(self) -> Iterator[tuple[dict[str, Any], "Recipe"]]:
        """Each combination under `tune`, with the recipe that it gives."""
        usual = {} if "tune" in self.model_fields_set else entry(self.name).grid
        grid = self.tune or {key: values for key, values in usual.items() if key not in self.params}
        for values in product(*grid.values()):
            choice = dict(zip(grid, values, strict=True))
            own = {key: value for key, value in choice.items() if key in Recipe.model_fields}
            params = self.params | {key: choice[key] for key in choice if key not in own}
            if "name" in own:
                own["estimator"] = None
            yield choice, self.replace(**{"params": params, "tune": {}} | own)

    def for_ranking(self) -> Self:
        """Without calibration, which costs inner fits and leaves a cohort's ranking unchanged."""
        return self.replace(calibration="none", threshold="prevalence")
