"""XGBoost, CatBoost and LightGBM behind one set of arguments.

A fitted booster is kept as the bytes of its library's own model format, so it can be cloned,
sent to a worker and saved without pickle.
"""

import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from crosscohort.errors import UserError

Watch = tuple[np.ndarray, np.ndarray] | None


class Booster(BaseEstimator):
    """Predicts classes when `y` holds integers, and numbers when it holds floats."""

    native_names: ClassVar[dict[str, str]]

    def __init__(
        self,
        *,
        rounds: int = 300,
        depth: int = 4,
        rate: float = 0.05,
        borders: int = 32,
        l2: float | None = None,
        l1: float | None = None,
        row_share: float | None = None,
        tree_share: float | None = None,
        level_share: float | None = None,
        min_child_weight: float | None = None,
        gamma: float | None = None,
        stop_on_auc: bool = False,
        random_state: int = 0,
        n_jobs: int = 1,
        device: str = "cpu",
    ) -> None:
        self.rounds = rounds
        self.depth = depth
        self.rate = rate
        self.borders = borders
        self.l2 = l2
        self.l1 = l1
        self.row_share = row_share
        self.tree_share = tree_share
        self.level_share = level_share
        self.min_child_weight = min_child_weight
        self.gamma = gamma
        self.stop_on_auc = stop_on_auc
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        watch: Watch = None,
        patience: int | None = None,
    ) -> Self:
        """With `watch`, stop after `patience` rounds without progress on it, and keep the best."""
        self.n_classes_ = 0 if y.dtype.kind == "f" else int(y.max()) + 1
        params = {}
        for name, value in self.get_params().items():
            if value is None or name in ("rounds", "stop_on_auc", "device"):
                continue
            if name not in self.native_names:
                raise UserError(f"{type(self).__name__} has no argument {name!r}.")
            params[self.native_names[name]] = value
        self.model_, self.rounds_ = self._train(params, X, y, sample_weight, watch, patience)
        self.__dict__.pop("native", None)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        output = self._output(X).astype(float)
        return output if output.ndim == 2 else np.column_stack([1 - output, output])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1) if self.n_classes_ else self._output(X)

    @cached_property
    def native(self) -> Any:
        """The library's own model object."""
        return self._load()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "native"}

    def _by_outcome(self, number: Any, binary: Any, multiclass: Any) -> Any:
        return {0: number, 2: binary}.get(self.n_classes_, multiclass)

    def _train(
        self, params: dict, X: Any, y: Any, weight: Any, watch: Watch, patience: int | None
    ) -> tuple[bytes, int]:
        raise NotImplementedError

    def _load(self) -> Any:
        raise NotImplementedError

    def _output(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class XGBoost(Booster):
    native_names = {
        "depth": "max_depth",
        "rate": "eta",
        "borders": "max_bin",
        "l2": "lambda",
        "l1": "alpha",
        "row_share": "subsample",
        "tree_share": "colsample_bytree",
        "level_share": "colsample_bylevel",
        "min_child_weight": "min_child_weight",
        "gamma": "gamma",
        "random_state": "seed",
        "n_jobs": "nthread",
    }

    def _train(
        self, params: dict, X: Any, y: Any, weight: Any, watch: Watch, patience: int | None
    ) -> tuple[bytes, int]:
        import xgboost

        params |= {"device": self.device} | self._by_outcome(
            {"objective": "reg:squarederror"},
            {"objective": "binary:logistic"},
            {"objective": "multi:softprob", "num_class": self.n_classes_},
        )
        if self.stop_on_auc:
            params["eval_metric"] = "auc"
        model = xgboost.train(
            params,
            xgboost.DMatrix(X, y, weight=weight, nthread=self.n_jobs),
            self.rounds,
            evals=[(xgboost.DMatrix(*watch, nthread=self.n_jobs), "watch")] if watch else [],
            early_stopping_rounds=patience if watch else None,
            verbose_eval=False,
        )
        if watch:
            model = model[: model.best_iteration + 1]
        return bytes(model.save_raw("ubj")), model.num_boosted_rounds()

    def _load(self) -> Any:
        import xgboost

        return xgboost.Booster({"nthread": self.n_jobs}, model_file=bytearray(self.model_))

    def _output(self, X: np.ndarray) -> np.ndarray:
        return self.native.inplace_predict(X)


class CatBoost(Booster):
    native_names = {
        "depth": "depth",
        "rate": "learning_rate",
        "borders": "border_count",
        "l2": "l2_leaf_reg",
        "row_share": "subsample",
        "level_share": "rsm",
        "random_state": "random_seed",
        "n_jobs": "thread_count",
    }

    def _train(
        self, params: dict, X: Any, y: Any, weight: Any, watch: Watch, patience: int | None
    ) -> tuple[bytes, int]:
        import catboost

        params |= {
            "iterations": self.rounds,
            "loss_function": self._by_outcome("RMSE", "Logloss", "MultiClass"),
            "task_type": "GPU" if self.device == "cuda" else "CPU",
            "allow_writing_files": False,
            "logging_level": "Silent",
        }
        if self.stop_on_auc:
            params["eval_metric"] = "AUC"
        if self.row_share is not None:
            params["bootstrap_type"] = "Bernoulli"
        model = catboost.CatBoost(params).fit(
            X,
            y,
            sample_weight=weight,
            eval_set=watch,
            early_stopping_rounds=patience if watch else None,
        )
        with tempfile.TemporaryDirectory() as folder:
            model.save_model(str(path := Path(folder, "model.cbm")))
            return path.read_bytes(), model.tree_count_

    def _load(self) -> Any:
        import catboost

        return catboost.CatBoost().load_model(blob=self.model_)

    def _output(self, X: np.ndarray) -> np.ndarray:
        kind = "Probability" if self.n_classes_ else "RawFormulaVal"
        return self.native.predict(X, prediction_type=kind, thread_count=self.n_jobs)


class LightGBM(Booster):
    native_names = {
        "depth": "max_depth",
        "rate": "learning_rate",
        "borders": "max_bin",
        "l2": "lambda_l2",
        "l1": "lambda_l1",
        "row_share": "bagging_fraction",
        "tree_share": "feature_fraction",
        "min_child_weight": "min_sum_hessian_in_leaf",
        "gamma": "min_gain_to_split",
        "random_state": "seed",
        "n_jobs": "num_threads",
    }

    def _train(
        self, params: dict, X: Any, y: Any, weight: Any, watch: Watch, patience: int | None
    ) -> tuple[bytes, int]:
        import lightgbm

        params |= {"verbosity": -1, "deterministic": True, "force_col_wise": True}
        params |= self._by_outcome(
            {"objective": "regression"},
            {"objective": "binary"},
            {"objective": "multiclass", "num_class": self.n_classes_},
        )
        if self.stop_on_auc:
            params["metric"] = "auc" if self.n_classes_ == 2 else "auc_mu"
        if self.row_share is not None:
            params["bagging_freq"] = 1  # LightGBM ignores the share without it.
        training = lightgbm.Dataset(X, y, weight=weight)
        model = lightgbm.train(
            params,
            training,
            self.rounds,
            valid_sets=[training.create_valid(*watch)] if watch else None,
            callbacks=[lightgbm.early_stopping(patience or 1, verbose=False)] if watch else None,
        )
        return model.model_to_string().encode(), model.best_iteration or model.current_iteration()

    def _load(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.model_.decode())

    def _output(self, X: np.ndarray) -> np.ndarray:
        return self.native.predict(X, num_threads=self.n_jobs)
