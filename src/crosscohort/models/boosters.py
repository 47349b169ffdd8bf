"""What differs between XGBoost, CatBoost and LightGBM, behind their scikit-learn classes.

No library is imported until one of its models is at hand.
"""

import re
import tempfile
from collections.abc import Mapping
from functools import cache
from inspect import signature
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from crosscohort.errors import UserError, unknown

# Each library's ways to ask for early stopping, which needs rows that only the engine can supply.
PATIENCE = (
    "early_stopping_rounds",
    "early_stopping_round",
    "early_stopping",
    "n_iter_no_change",
    "od_wait",
)


class Library:
    """Methods here take an argument under any name that the library accepts for it."""

    name: ClassVar[str]
    suffix: ClassVar[str]
    """Of a file in the library's own model format."""
    classifier: ClassVar[str]
    regressor: ClassVar[str]
    housekeeping: ClassVar[dict[str, Any]] = {}
    """Defaults that keep a fit silent and repeatable."""
    rivals: ClassVar[dict[str, tuple[str, ...]]] = {}
    """Arguments that the library refuses beside one of those."""
    device_argument: ClassVar[str] = "device"

    @classmethod
    def spellings(cls, kind: type) -> dict[str, str]:
        """Every argument's name, with the name that the estimator is given it under."""
        raise NotImplementedError

    def get(self, estimator: Any, name: str) -> Any:
        kind = type(estimator)
        return self._respelt(kind, estimator.get_params()).get(self.spellings(kind)[name])

    def configured(self, estimator: Any, params: Mapping[str, Any]) -> Any:
        """An unfitted copy with these arguments, where None is the library's default.

        The libraries' `set_params` take any name, and CatBoost's cannot unset one.
        """
        kind = type(estimator)
        merged = self._respelt(kind, estimator.get_params()) | self._respelt(kind, params)
        for key, rivals in self.rivals.items():
            if any(merged.get(rival) is not None for rival in rivals):
                merged.pop(key, None)
        named = signature(kind).parameters
        return kind(**{key: one for key, one in merged.items() if one is not None or key in named})

    def _respelt(self, kind: type, params: Mapping[str, Any]) -> dict[str, Any]:
        """One name for each argument. A name that is left at its default yields to an alias."""
        spellings, written = self.spellings(kind), dict[str, str]()
        for key in params:
            if key not in spellings:
                raise unknown(f"{kind.__name__} argument", key, spellings)
            if (first := written.setdefault(spellings[key], key)) != key:
                usual = kind().get_params()
                stated = [one for one in (first, key) if params[one] not in (None, usual.get(one))]
                if len(stated) > 1:
                    raise UserError(f"`{first}` and `{key}` are one {kind.__name__} argument.")
                written[spellings[key]] = stated[0] if stated else first
        return {name: params[key] for name, key in written.items()}

    def with_defaults(self, estimator: Any, **defaults: Any) -> Any:
        """A copy that has these arguments, and the housekeeping, wherever it had none."""
        wanted = self.housekeeping | defaults
        unset = {key: wanted[key] for key in wanted if self.get(estimator, key) is None}
        return self.configured(estimator, unset)

    def watching(
        self, estimator: Any, X: np.ndarray, y: np.ndarray, patience: int
    ) -> tuple[Any, dict[str, Any]]:
        """The estimator and its `fit` arguments, for keeping the best round on these rows."""
        stopping = self.configured(estimator, {"early_stopping_rounds": patience})
        return stopping, {"eval_set": [(X, y)], "verbose": False}

    def for_many_classes(self, estimator: Any) -> dict[str, Any]:
        """Arguments to change when there are three classes or more."""
        return {}

    def probabilities(self, estimator: Any, matrix: np.ndarray) -> np.ndarray:
        return np.asarray(estimator.predict_proba(matrix), dtype=float)

    def is_fitted(self, estimator: Any) -> bool:
        return bool(estimator.__sklearn_is_fitted__())

    def rounds(self, estimator: Any) -> int:
        """How many a fitted model predicts with."""
        raise NotImplementedError

    def contributions(self, estimator: Any, matrix: np.ndarray) -> np.ndarray:
        """For each row and output, the columns' SHAP values and then the base."""
        raise NotImplementedError

    def to_bytes(self, estimator: Any) -> bytes:
        raise NotImplementedError

    def load(self, estimator: Any, content: bytes) -> None:
        """Make an unfitted estimator the model that `to_bytes` wrote."""
        raise NotImplementedError


class XGBoost(Library):
    name, suffix = "xgboost", "ubj"
    classifier, regressor = "XGBClassifier", "XGBRegressor"
    aliases: ClassVar = {
        "eta": "learning_rate",
        "lambda": "reg_lambda",
        "alpha": "reg_alpha",
        "min_split_loss": "gamma",
        "seed": "random_state",
        "nthread": "n_jobs",
    }
    # The scikit-learn classes pass these on without naming them.
    unnamed = (
        "updater refresh_leaf process_type max_cached_hist_node sparse_threshold sample_type "
        "normalize_type rate_drop one_drop skip_drop feature_selector top_k huber_slope "
        "tweedie_variance_power quantile_alpha expectile_alpha num_class boost_from_average "
        "seed_per_iteration disable_default_eval_metric"
    )

    @classmethod
    @cache
    def spellings(cls, kind: type) -> dict[str, str]:
        names = [*kind().get_params(), *cls.unnamed.split()]
        return {name: name for name in names} | cls.aliases

    def probabilities(self, estimator: Any, matrix: np.ndarray) -> np.ndarray:
        found = super().probabilities(estimator, matrix)
        if found.shape[1] == 2:
            # XGBoost takes the complement in single precision.
            found[:, 0] = 1 - found[:, 1]
        return found

    def rounds(self, estimator: Any) -> int:
        return int(self._best(estimator).num_boosted_rounds())

    def contributions(self, estimator: Any, matrix: np.ndarray) -> np.ndarray:
        from xgboost import DMatrix

        rows = DMatrix(matrix, missing=estimator.missing, nthread=estimator.n_jobs)
        return self._best(estimator).predict(rows, pred_contribs=True)

    def to_bytes(self, estimator: Any) -> bytes:
        return bytes(self._best(estimator).save_raw("ubj"))

    def load(self, estimator: Any, content: bytes) -> None:
        estimator.load_model(bytearray(content))

    @staticmethod
    def _best(estimator: Any) -> Any:
        model = estimator.get_booster()
        return model[: model.best_iteration + 1] if hasattr(model, "best_iteration") else model


class CatBoost(Library):
    name, suffix = "catboost", "cbm"
    classifier, regressor = "CatBoostClassifier", "CatBoostRegressor"
    # Its trees change with the number of threads.
    housekeeping: ClassVar = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    rivals: ClassVar = {"verbose": ("silent", "logging_level")}
    device_argument = "task_type"
    aliases: ClassVar = {
        "n_estimators": "iterations",
        "num_boost_round": "iterations",
        "num_trees": "iterations",
        "eta": "learning_rate",
        "max_depth": "depth",
        "max_bin": "border_count",
        "reg_lambda": "l2_leaf_reg",
        "colsample_bylevel": "rsm",
        "random_state": "random_seed",
        "objective": "loss_function",
        "num_leaves": "max_leaves",
        "min_child_samples": "min_data_in_leaf",
        "od_wait": "early_stopping_rounds",
        "n_jobs": "thread_count",
    }

    @classmethod
    @cache
    def spellings(cls, kind: type) -> dict[str, str]:
        return {name: name for name in signature(kind).parameters} | cls.aliases

    def watching(
        self, estimator: Any, X: np.ndarray, y: np.ndarray, patience: int
    ) -> tuple[Any, dict[str, Any]]:
        return estimator, {"eval_set": (X, y), "early_stopping_rounds": patience}

    def is_fitted(self, estimator: Any) -> bool:
        return bool(estimator.is_fitted())

    def rounds(self, estimator: Any) -> int:
        return int(estimator.tree_count_)

    def contributions(self, estimator: Any, matrix: np.ndarray) -> np.ndarray:
        from catboost import Pool

        threads = self.get(estimator, "thread_count") or 1
        return estimator.get_feature_importance(
            Pool(matrix), type="ShapValues", thread_count=threads
        )

    def to_bytes(self, estimator: Any) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            estimator.save_model(str(path := Path(folder, "model.cbm")))
            return path.read_bytes()

    def load(self, estimator: Any, content: bytes) -> None:
        estimator.load_model(blob=content)


class LightGBM(Library):
    name, suffix = "lightgbm", "txt"
    classifier, regressor = "LGBMClassifier", "LGBMRegressor"
    housekeeping: ClassVar = {"verbosity": -1, "deterministic": True, "force_col_wise": True}
    rivals: ClassVar = {"force_col_wise": ("force_row_wise",)}

    @classmethod
    @cache
    def spellings(cls, kind: type) -> dict[str, str]:
        from lightgbm.basic import _ConfigAliases

        named = kind().get_params()
        spellings = {name: name for name in named}
        for aliases in _ConfigAliases._get_all_param_aliases().values():
            usual = next((name for name in aliases if name in named), aliases[0])
            spellings |= dict.fromkeys(aliases, usual)
        return spellings

    def watching(
        self, estimator: Any, X: np.ndarray, y: np.ndarray, patience: int
    ) -> tuple[Any, dict[str, Any]]:
        # LightGBM 4.7 replaced `eval_set`.
        newer = "eval_X" in signature(estimator.fit).parameters
        rows = {"eval_X": X, "eval_y": y} if newer else {"eval_set": [(X, y)]}
        return self.configured(estimator, {"early_stopping_rounds": patience}), rows

    def for_many_classes(self, estimator: Any) -> dict[str, Any]:
        return {"metric": "auc_mu"} if self.get(estimator, "metric") == "auc" else {}

    def probabilities(self, estimator: Any, matrix: np.ndarray) -> np.ndarray:
        # Before 4.7, `predict_proba` warns that an array lacks the names that LightGBM made up.
        found = estimator.booster_.predict(matrix, num_threads=estimator.n_jobs)
        return found if found.ndim == 2 else np.column_stack([1 - found, found])

    def rounds(self, estimator: Any) -> int:
        return int(estimator.booster_.best_iteration or estimator.booster_.current_iteration())

    def contributions(self, estimator: Any, matrix: np.ndarray) -> np.ndarray:
        return estimator.booster_.predict(matrix, pred_contrib=True, num_threads=estimator.n_jobs)

    def to_bytes(self, estimator: Any) -> bytes:
        # The header's range of each column is two people's values, and predicting needs neither.
        head, ranges, rest = re.split(
            "(?m)^(feature_infos=.*)$", estimator.booster_.model_to_string(), maxsplit=1
        )
        return (head + re.sub(r"\[.*?]", "none", ranges) + rest).encode()

    def load(self, estimator: Any, content: bytes) -> None:
        from lightgbm import Booster

        # Its scikit-learn classes have no `load_model`; this is what `fit` leaves for predicting.
        estimator._Booster = model = Booster(model_str=content.decode())
        estimator._n_features = estimator._n_features_in = model.num_feature()
        estimator._n_classes = max(2, model.num_model_per_iteration())
        estimator._best_iteration, estimator.fitted_ = 0, True


LIBRARIES = {library.name: library for library in (XGBoost(), CatBoost(), LightGBM())}


def library_of(estimator: Any) -> Library | None:
    """The library of a booster or of its class. A subclass may do anything, so it has none."""
    kind = estimator if isinstance(estimator, type) else type(estimator)
    library = LIBRARIES.get(kind.__module__.partition(".")[0])
    return library if library and kind.__name__ in (library.classifier, library.regressor) else None


def predicts_classes(booster: Any) -> bool:
    return type(booster).__name__.endswith("Classifier")
