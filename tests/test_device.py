"""Decisions, on any machine: the GPU and cuML are stand-ins. tests/test_gpu.py uses real ones."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from crosscohort import device
from crosscohort.errors import UserError
from crosscohort.models import catalogue

X, Y = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30) % 2


class Cuml2602:
    """What cuML 26.02's source does with a forest."""

    @classmethod
    def from_sklearn(cls, model):
        if model.class_weight is not None:
            raise ValueError("`class_weight` is not supported")
        if isinstance(getattr(model, "max_samples", None), int):
            raise ValueError("`int` values for `max_samples` are not supported")
        moved = cls()
        moved.source = model
        return moved

    def fit(self, X, y):
        return self

    def as_sklearn(self):
        return self.source


class Cuml2608(Cuml2602):
    def fit(self, X, y, sample_weight=None):
        self.weights = sample_weight
        return self


@pytest.fixture
def t4(monkeypatch, tmp_path):
    monkeypatch.setattr(device, "gpu_memory", lambda: 15 * 2**30)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def install(kind, version):
        module = SimpleNamespace(__version__=version, RandomForestClassifier=kind, SVC=kind)
        for name in ("cuml", "cuml.ensemble", "cuml.svm"):
            monkeypatch.setitem(sys.modules, name, module)

    install(Cuml2602, "26.02")
    return install


def forest(**params):
    return RandomForestClassifier(n_estimators=2, **params)


def booster(name, **params):
    return catalogue.build(name, {"n_estimators": 2} | params, kind="classes", rows=len(X))


def test_without_a_gpu_auto_is_the_cpu_and_cuda_is_an_error(monkeypatch):
    monkeypatch.setattr(device, "gpu_memory", lambda: 0)
    assert device.resolve("auto") == device.resolve("cpu") == "cpu"
    with pytest.raises(UserError, match="needs an NVIDIA GPU"):
        device.resolve("cuda")
    assert "worker has no GPU" in device.fit(forest(), "cuda", X, Y)[2]


def test_auto_moves_only_large_fits(t4):
    assert [device.resolve(name) for name in ("auto", "cuda", "cpu")] == ["auto", "cuda", "cpu"]
    large = np.broadcast_to(0.0, (100_000, 100)), np.arange(100_000) % 2
    assert device.fit(forest(), "auto", X, Y)[1:] == ("cpu", None)
    assert device.fit(forest(), "cpu", X, Y)[1:] == ("cpu", None)
    assert device.fit(forest(), "auto", *large)[1:] == ("cuml 26.02", None)


def test_a_forest_keeps_its_depth_and_its_rows_per_tree(t4):
    original = forest(max_samples=15)
    moved = device.fit(original, "cuda", X, Y)[0].source
    assert (moved.max_depth, moved.max_samples, original.max_samples) == (30, 0.5, 15)
    assert device.fit(forest(max_depth=4), "cuda", X, Y)[0].source.max_depth == 4


@pytest.mark.parametrize(
    ("estimator", "options", "reason"),
    [
        (forest(), {"sample_weight": 1.0 + Y}, "cannot weight its rows"),
        (forest(class_weight="balanced"), {}, "`class_weight` is not supported"),
        (forest(), {"portable": True}, "cannot be saved or explained"),
        (ExtraTreesClassifier(2), {}, "no GPU back end"),
        (SVC(), {"y": np.arange(30) % 3}, "three or more classes"),
    ],
)
def test_what_a_back_end_lacks_moves_the_fit_to_the_cpu(t4, estimator, options, reason):
    fitted, backend, note = device.fit(estimator, "cuda", **{"X": X, "y": Y} | options)
    assert backend == "cpu" and reason in note
    assert fitted is estimator and len(fitted.predict(X)) == 30


def test_weights_reach_a_cuml_that_takes_them(t4):
    t4(Cuml2608, "26.08")
    moved, backend, _ = device.fit(forest(), "cuda", X, Y, sample_weight=(weights := 1.0 + Y))
    assert backend == "cuml 26.08" and moved.weights is weights


def test_an_svm_comes_back_without_a_false_predict_proba(t4):
    fitted, backend, _ = device.fit(SVC(), "cuda", X, Y)
    assert backend == "cuml 26.02" and not hasattr(fitted, "predict_proba")
    assert isinstance(fitted, SVC)


def test_a_missing_library_or_a_full_card_is_noted(t4, monkeypatch):
    monkeypatch.setattr(device, "gpu_memory", lambda: 1000)
    assert "too large for the GPU" in device.fit(forest(), "cuda", X, Y)[2]
    monkeypatch.setitem(sys.modules, "cuml", None)
    assert "cuml is not installed" in device.fit(LogisticRegression(), "cuda", X, Y)[2]


@pytest.mark.skipif(device.gpu_memory() > 0, reason="the boosters would reach the real GPU")
@pytest.mark.parametrize("name", ["xgboost", "catboost"])
def test_a_booster_that_cannot_reach_the_gpu_is_recorded_as_cpu(t4, name):
    _, backend, note = device.fit(booster(name), "cuda", X, Y)
    assert backend == "cpu" and "cannot use the GPU" in note


@pytest.mark.parametrize(
    ("name", "argument", "value"), [("xgboost", "device", "cuda"), ("catboost", "task_type", "GPU")]
)
def test_a_booster_is_fitted_on_the_gpu_with_its_arguments(t4, monkeypatch, name, argument, value):
    model, seen = booster(name, learning_rate=0.25), {}
    monkeypatch.setitem(device._REACHES_GPU, name, lambda library: True)
    monkeypatch.setattr(type(model), "fit", lambda self, X, y: seen.update(self.get_params()))
    assert device.fit(model, "cuda", X, Y)[1:] == (f"{name} (cuda)", None)
    assert (seen[argument], seen["learning_rate"]) == (value, 0.25)


@pytest.mark.parametrize("params", [{"colsample_bylevel": 0.5}, {"eval_metric": "AUC"}])
def test_catboost_keeps_what_a_gpu_lacks_by_staying_on_the_cpu(t4, monkeypatch, params):
    monkeypatch.setattr("catboost.utils.get_gpu_device_count", lambda: 1)
    assert "neither `rsm`" in device.fit(booster("catboost", **params), "cuda", X, Y)[2]


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("xgboost", {"device": "cuda"}),
        ("catboost", {"task_type": "GPU"}),
        ("lightgbm", {"device": "gpu"}),
    ],
)
def test_a_model_cannot_choose_its_own_device(name, params):
    with pytest.raises(UserError, match="--device"):
        device.fit(booster(name, **params), "cpu", X, Y)


def test_cupy_is_for_large_assignments(t4, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cupy := SimpleNamespace())
    cases = [("cpu", 1e15), ("auto", 1e6), ("auto", 1e15), ("cuda", 1)]
    assert [device.array_module(*case) for case in cases] == [np, np, cupy, cupy]
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert device.array_module("cuda", 1e15) is np


def test_a_t4_gets_fp16_and_later_cards_bf16(monkeypatch):
    def card(*capability):
        cuda = SimpleNamespace(get_device_capability=lambda: capability)
        monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))

    card(8, 0)
    assert [device.precision("auto", where) for where in ("cpu", "cuda")] == ["fp32", "bf16"]
    card(7, 5)
    assert [device.precision(name, "cuda") for name in ("auto", "fp32")] == ["fp16", "fp32"]
    with pytest.raises(UserError, match="no native bf16"):
        device.precision("bf16", "cuda")
