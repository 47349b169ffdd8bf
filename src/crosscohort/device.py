"""The one place that decides where a fit runs."""

import ctypes
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from getpass import getuser
from importlib import import_module
from inspect import signature
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from crosscohort.errors import UserError
from crosscohort.models.boosters import library_of

# For each estimator: its GPU library, and the work from which `auto` uses it. Work is the cells
# of the training matrix, times its rows for models that compare every pair of rows.
GPU_PATHS = {
    "RandomForestClassifier": ("cuml.ensemble", 2e6),
    "RandomForestRegressor": ("cuml.ensemble", 2e6),
    "LogisticRegression": ("cuml.linear_model", 2e7),
    "SVC": ("cuml.svm", 5e9),
    "SVR": ("cuml.svm", 5e9),
    "KNeighborsClassifier": ("cuml.neighbors", 5e10),
    "KNeighborsRegressor": ("cuml.neighbors", 5e10),
    "XGBClassifier": ("xgboost", 2e6),
    "XGBRegressor": ("xgboost", 2e6),
    "CatBoostClassifier": ("catboost", 1e7),
    "CatBoostRegressor": ("catboost", 1e7),
    "HyenaDNAClassifier": ("torch", 5e6),
    "SetBERTClassifier": ("torch", 5e6),
}
PAIRWISE = ("cuml.svm", "cuml.neighbors")
LEAST_ARRAY_WORK = 1e11
# A float32 matrix, its copies in another order or binned, and the library's working space.
BYTES_PER_CELL = 16


class StaysOnCpu(Exception):
    """Why a fit cannot use the GPU."""


@cache
def gpu_memory() -> int:
    """Bytes on the first visible CUDA device, or 0. The driver is asked, so no library loads."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    handle, total = ctypes.c_int(), ctypes.c_size_t()
    failed = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(handle), 0)
        or driver.cuDeviceTotalMem_v2(ctypes.byref(total), handle)
    )
    return 0 if failed else total.value


def resolve(requested: str) -> str:
    """Check `--device` once per run. Returns `cpu`, or what was asked for if a GPU is present."""
    if requested != "cpu" and gpu_memory():
        return requested
    if requested == "cuda":
        raise UserError("--device cuda needs an NVIDIA GPU, and none is visible. Use auto or cpu.")
    return "cpu"


def fit(
    estimator: Any, device: str, X: Any, y: np.ndarray, *, portable: bool = False, **arguments: Any
) -> tuple[Any, str, str | None]:
    """The fitted estimator, its back end, and a note if it had to stay on the CPU.

    A `portable` model will be saved or explained, which cuML's cannot be.
    """
    name, note = type(estimator).__name__, None
    package, booster = type(estimator).__module__.partition(".")[0], library_of(estimator)
    own_choice = getattr(estimator, "device", None) if package == "crosscohort" else None
    if booster:
        own_choice = booster.get(estimator, booster.device_argument)
    if own_choice not in (None, "cpu", "CPU"):
        raise UserError(
            "Choose the device with --device, or `device=` in Python, not in a model's arguments."
        )
    known = booster or package in ("crosscohort", "sklearn")
    path, least = GPU_PATHS.get(name if known else "", ("", np.inf))
    if device == "cuda" or (device == "auto" and _work(estimator, path, X) >= least):
        try:
            moved, backend = _move(estimator, path, X, y, portable, "sample_weight" in arguments)
        except StaysOnCpu as reason:
            note = f"{name} ran on the CPU: {reason}."
        else:
            with _turn():
                moved.fit(X, y, **arguments)
            if path == "xgboost":
                moved.set_params(device="cpu")  # The rows that it predicts are not on the GPU.
            # cuML 26.02's SVC offers a `predict_proba` that only raises.
            fitted = moved.as_sklearn() if name == "SVC" else moved
            return fitted, getattr(moved, "backend_", backend), None
    estimator = estimator.fit(X, y, **arguments)
    return estimator, getattr(estimator, "backend_", "cpu"), note


def array_module(device: str, work: float) -> ModuleType:
    """CuPy where it is installed and `work`, in multiply-adds, repays its start; else NumPy."""
    if device == "cuda" or (device == "auto" and work >= LEAST_ARRAY_WORK):
        try:
            return _library("cupy")
        except StaysOnCpu:
            pass
    return np


def precision(requested: str, device: str) -> str:
    """`fp32`, `fp16` or `bf16` for a network on `cpu` or `cuda`."""
    if device == "cpu":
        return "fp32" if requested == "auto" else requested
    # torch calls bf16 supported where it is only emulated, as on a T4, so ask for the generation.
    native_bf16 = import_module("torch").cuda.get_device_capability()[0] >= 8
    if requested == "bf16" and not native_bf16:
        raise UserError("This GPU has no native bf16. Set precision to auto, which picks fp16.")
    return ("bf16" if native_bf16 else "fp16") if requested == "auto" else requested


def _work(estimator: Any, path: str, X: Any) -> float:
    if path == "torch":
        return estimator.work_per_step
    return X.shape[0] * X.shape[1] * (X.shape[0] if path in PAIRWISE else 1)


def _move(
    estimator: Any, path: str, X: Any, y: np.ndarray, portable: bool, weighted: bool
) -> tuple[Any, str]:
    """The same model on the GPU, with every one of its options, and the back end's name."""
    if not path:
        raise StaysOnCpu("it has no GPU back end")
    if portable and path.startswith("cuml"):
        raise StaysOnCpu("a cuML model cannot be saved or explained")
    package = path.partition(".")[0]
    library = _library(package)
    if X.shape[0] * X.shape[1] * BYTES_PER_CELL > gpu_memory():
        raise StaysOnCpu("its training matrix is too large for the GPU's memory")
    if package == "cuml":
        return _as_cuml(estimator, path, y, weighted), f"cuml {library.__version__}"
    if not _REACHES_GPU[package](library):
        raise StaysOnCpu(f"this build of {package} cannot use the GPU")
    if package == "catboost":
        given = estimator.get_params()
        if given.get("rsm", 1) != 1 or str(given.get("eval_metric")).startswith("AUC"):
            raise StaysOnCpu("CatBoost on a GPU has neither `rsm` nor stopping on the AUC")
        return estimator.set_params(task_type="GPU"), "catboost (cuda)"
    return estimator.set_params(device="cuda"), f"{package} (cuda)"


def _as_cuml(estimator: Any, path: str, y: np.ndarray, weighted: bool) -> Any:
    """cuML translates the arguments itself, and refuses those it lacks, but for the cases here."""
    from sklearn.base import clone

    name, estimator = type(estimator).__name__, clone(estimator)
    if path == "cuml.ensemble":
        # Before 26.08, no limit would silently become 16. No tree is deeper than its rows.
        estimator.max_depth = estimator.max_depth or len(y)
        if isinstance(estimator.max_samples, int):
            estimator.max_samples /= len(y)
    if name == "SVC":
        if len(np.unique(y)) > 2 or estimator.probability is True:
            raise StaysOnCpu("cuML's differs with `probability`, or with three or more classes")
        estimator.probability = False  # scikit-learn 1.9's default is a truthy placeholder.
    kind = getattr(import_module(path), name)
    if weighted and "sample_weight" not in signature(kind.fit).parameters:
        raise StaysOnCpu("this version of cuML cannot weight its rows")
    try:
        return kind.from_sklearn(estimator)
    except (ValueError, AttributeError) as error:
        raise StaysOnCpu(f"in this version of cuML, {error}") from error


def _library(name: str) -> ModuleType:
    # On a cluster, this may be a worker without the GPU that the main process saw.
    if not gpu_memory():
        raise StaysOnCpu("its worker has no GPU")
    try:
        return import_module(name)
    except (ImportError, OSError, RuntimeError) as error:
        raise StaysOnCpu(f"{name} is not installed, or does not load") from error


@cache
def _xgboost_reaches_gpu(xgboost: Any) -> bool:
    """XGBoost falls back to the CPU with only a warning, so ask a tiny model where it ran."""
    try:
        with warnings.catch_warnings(action="ignore"):
            model = xgboost.train({"device": "cuda"}, xgboost.DMatrix(np.eye(2), [0, 1]), 1)
    except xgboost.core.XGBoostError:
        return False
    return json.loads(model.save_config())["learner"]["generic_param"]["device"] != "cpu"


_REACHES_GPU: dict[str, Callable[[Any], bool]] = {
    "xgboost": _xgboost_reaches_gpu,
    "catboost": lambda _: import_module("catboost.utils").get_gpu_device_count() > 0,
    "torch": lambda torch: torch.cuda.is_available(),
}


def _turn() -> AbstractContextManager:
    """Workers fit on a GPU one at a time: CatBoost alone reserves 95% of its free memory."""
    from filelock import FileLock

    card = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].replace("/", "-")
    return FileLock(Path(tempfile.gettempdir(), f"crosscohort-{getuser()}-gpu-{card}.lock"))
