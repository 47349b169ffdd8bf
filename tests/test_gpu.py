"""Parity of each GPU path with the CPU: `pytest -m gpu`. A path whose library is absent skips."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

from crosscohort import device, evaluate
from crosscohort.datasets.simulate import simulate_samples
from crosscohort.datasets.simulate_reads import simulate_runs
from crosscohort.models import catalogue
from crosscohort.models.clusters import ClusterProfiles

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not device.gpu_memory(), reason="no GPU")]
REFERENCE = Path(__file__).parent / "models/networks/reference"
NETWORKS = ["hyenadna", "setbert"]


@pytest.fixture(scope="module")
def runs():
    rng = np.random.default_rng(0)
    samples = simulate_samples(rng, ["case", "control"], cohorts=1, subjects=500)
    X = pd.DataFrame({"reads": simulate_runs(rng, samples)})
    return X, (samples["label"] == "case").to_numpy(int)


def build(name, **params):
    return catalogue.build(name, params, kind="classes", rows=3000)


@pytest.mark.parametrize("name", ["random_forest", "logistic", "svm", "knn", "xgboost", "catboost"])
def test_a_table_model_ranks_as_on_the_cpu(name):
    library = pytest.importorskip(name if name.endswith("boost") else "cuml").__name__
    X, y = make_classification(6000, 20, n_informative=8, flip_y=0.1, random_state=0)
    X, scores = X.astype(np.float32), []
    for where in ("cpu", "cuda"):
        model, backend, note = device.fit(build(name), where, X[:3000], y[:3000])
        score = (
            model.decision_function
            if name == "svm"
            else lambda x, m=model: m.predict_proba(x)[:, 1]
        )
        scores.append(np.asarray(score(X[3000:].astype(float))))
    assert backend.startswith(library) and note is None
    assert abs(np.diff([roc_auc_score(y[3000:], score) for score in scores])) < 0.01
    assert np.corrcoef(scores)[0, 1] > 0.97


def test_results_record_the_back_end_that_ran():
    pytest.importorskip("xgboost")
    X, y = make_classification(2000, 20, n_informative=8, flip_y=0.1, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, site=np.arange(2000) // 500)
    roles = {"outcome": "y", "positive": 1, "cohort": "site", "model": "xgboost", "jobs": 2}
    small, forced = (evaluate(frame, **roles, device=name).summary() for name in ("auto", "cuda"))
    assert (small["backends"], forced["backends"]) == (["cpu"], ["xgboost (cuda)"])
    assert forced["mean_auc"] == pytest.approx(small["mean_auc"], abs=0.01)


def test_cluster_profiles_are_identical(runs):
    pytest.importorskip("cupy")
    X, _ = runs
    cpu, gpu = (ClusterProfiles(clusters=200, device=where).fit(X) for where in ("cpu", "cuda"))
    assert (cpu.backend_, gpu.backend_) == ("cpu", "cupy")
    np.testing.assert_array_equal(gpu.centres_, cpu.centres_)
    pd.testing.assert_frame_equal(gpu.transform(X), cpu.transform(X), check_exact=True)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize(
    ("dtype", "error"), [("float32", 1e-3), ("float16", 0.01), ("bfloat16", 0.1)]
)
def test_a_backbone_equals_the_authors_code(name, dtype, error):
    torch = pytest.importorskip("torch")
    from crosscohort.models.networks import hyena, setbert, weights

    authors = json.loads((REFERENCE / "outputs.json").read_text())[name]
    tokens = np.array(authors["tokens"])
    kind, run = {
        "hyenadna": (hyena.Hyena, tokens),
        "setbert": (setbert.SetBert, (tokens, np.ones(len(tokens), np.float32))),
    }[name]
    backbone = weights.load_backbone(kind, str(REFERENCE / name)).eval().cuda()
    with torch.no_grad(), torch.autocast("cuda", getattr(torch, dtype), dtype != "float32"):
        vectors = backbone([run])[0].squeeze().float().cpu()
    np.testing.assert_allclose(vectors, authors["output"], atol=error)


@pytest.fixture(scope="module", params=NETWORKS)
def on_cpu(request, runs):
    pytest.importorskip("torch")
    X, y = runs
    return request.param, build(request.param).fit(X[:300], y[:300]).predict_proba(X[300:])[:, 1]


@pytest.mark.parametrize("precision", ["fp32", "fp16", "bf16"])
def test_a_network_learns_as_on_the_cpu(on_cpu, runs, precision, tmp_path):
    (name, expected), (X, y) = on_cpu, runs
    if precision == "bf16" and device.precision("auto", "cuda") != "bf16":
        pytest.skip("this GPU has no native bf16")
    model = build(name, precision=precision, resume_folder=str(tmp_path))
    model, backend, _ = device.fit(model, "cuda", X[:300], y[:300])
    scores = model.predict_proba(X[300:])[:, 1]
    assert backend == f"torch (cuda, {precision})"
    assert np.array_equal(model.predict_proba(X[400:401])[:, 1], scores[100:101])
    # Dropout draws other numbers on a GPU, so the two fits differ about as two seeds do.
    ours, theirs = (roc_auc_score(y[300:], each) for each in (scores, expected))
    assert ours > 0.7 and ours == pytest.approx(theirs, abs=0.05)


def test_a_fit_resumes_on_the_gpu(runs, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from crosscohort.models.networks.training import Trainer

    X, y = runs
    save, saved = Trainer.save, []

    def save_then_stop_once(trainer, path):
        save(trainer, path)
        saved.append(len(trainer.losses))
        if saved == [1, 2]:
            raise KeyboardInterrupt

    monkeypatch.setattr(Trainer, "save", save_then_stop_once)
    model = build("setbert", epochs=4, precision="fp16", device="cuda", resume_folder=str(tmp_path))
    splits = [(np.arange(300), np.arange(300, 500))]
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, splits=splits)
    model.fit(X, y, splits=splits)
    assert saved == [1, 2, 3, 4] and model.losses_[-1] < model.losses_[0]
