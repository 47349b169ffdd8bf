from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

pytest.importorskip("torch")

import torch

from crosscohort.errors import UserError
from crosscohort.models.networks.estimators import HyenaDNAClassifier, SetBERTClassifier
from crosscohort.models.networks.training import Trainer
from crosscohort.tables.sequences.reads import Reads

REFERENCE = Path(__file__).parent / "reference"
SMALL = {
    "hyenadna": partial(HyenaDNAClassifier, batch_runs=8, rows=24, context=24),
    "setbert": partial(SetBERTClassifier, batch_runs=8, reads=48, window=24),
}
SPLIT = [(np.arange(40), np.arange(40, 60))]


@pytest.fixture(params=SMALL)
def name(request):
    return request.param


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize("head", ["linear", "mlp", "cosine"])
def test_a_planted_signal_is_learned(name, head, planted):
    X, y, _ = planted
    model = SMALL[name](head=head, epochs=5).fit(X[:80], y[:80])
    assert roc_auc_score(y[80:], model.predict_proba(X[80:])[:, 1]) > 0.8


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_half_precision_follows_single_precision(name, precision, planted):
    X, y, _ = planted
    single, half = (
        SMALL[name](epochs=1, precision=p).fit(X[:24], y[:24]) for p in ("auto", precision)
    )
    assert (single.backend_, half.backend_) == ("torch (cpu, fp32)", f"torch (cpu, {precision})")
    assert 0 < abs(half.predict_proba(X[80:90]) - single.predict_proba(X[80:90])).max() < 0.05


def test_probabilities_are_calibrated_on_the_validation_rows(planted):
    X, y, studies = planted
    model = SMALL["setbert"](epochs=5)
    model.fit(X[:80], y[:80], 1 + 3 * y[:80], [(np.arange(40), np.arange(40, 80))], studies[:80])
    positive = model.predict_proba(X[80:])[:, 1]
    assert positive.mean() == pytest.approx(0.5, abs=0.1)
    assert np.mean((positive - y[80:]) ** 2) < 0.18


def test_a_prediction_depends_on_its_row_and_the_seed_alone(name, planted):
    X, y, _ = planted
    before = torch.random.get_rng_state()
    model = SMALL[name](epochs=1).fit(X[:16], y[:16] + np.arange(16) // 12)
    assert torch.equal(torch.random.get_rng_state(), before)
    together = model.predict_proba(X[80:86])
    assert together.shape == (6, 3)
    again = clone(model).fit(X[:16], y[:16] + np.arange(16) // 12)
    np.testing.assert_array_equal(again.predict_proba(X[83:84]), together[3:4])


def test_the_best_validation_epoch_is_kept_and_training_stops(planted):
    X, y, _ = planted
    # The validation labels are reversed, so learning can only make their score worse.
    labels = np.where(np.arange(60) < 40, y[:60], 1 - y[:60])
    one_class = (np.arange(40), np.arange(40, 60, 2))
    model = SMALL["setbert"](epochs=30, patience=2)
    model.fit(X[:60], labels, splits=[one_class, *SPLIT])
    scores = model.validation_scores_
    assert len(scores) == model.best_epoch_ + 2 < 30
    kept = model.predict_proba(X[40:60])
    assert roc_auc_score(labels[40:], kept[:, 1]) == pytest.approx(max(scores))
    shorter = SMALL["setbert"](epochs=model.best_epoch_).fit(X[:60], labels, splits=SPLIT)
    np.testing.assert_array_equal(shorter.predict_proba(X[40:60]), kept)


def test_an_interrupted_fit_resumes_to_the_same_model(name, planted, tmp_path, monkeypatch):
    X, y, _ = planted
    expected = SMALL[name](epochs=3).fit(X[:60], y[:60], splits=SPLIT)
    run_epoch, started = Trainer.run_epoch, []

    def interrupted_once(trainer, batches):
        started.append(len(trainer.losses))
        if len(started) == 3:
            raise KeyboardInterrupt
        run_epoch(trainer, batches)

    monkeypatch.setattr(Trainer, "run_epoch", interrupted_once)
    model = SMALL[name](epochs=3, resume_folder=str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:60], y[:60], splits=SPLIT)
    clone(model).fit(X[:60], 1 - y[:60], splits=SPLIT)
    resumed = clone(model).fit(X[:60], y[:60], splits=SPLIT)
    assert started == [0, 1, 2, 0, 1, 2, 2]
    assert resumed.losses_ == expected.losses_
    np.testing.assert_array_equal(resumed.predict_proba(X[80:]), expected.predict_proba(X[80:]))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("balance", "share"), [(True, 0.5), (False, 0.1)])
def test_a_small_study_is_drawn_as_often_as_a_large_one(balance, share, planted, monkeypatch):
    X, _, _ = planted
    drawn = []

    def count(trainer, batches):
        drawn.extend(label for _, labels in batches for label in labels)
        trainer.losses.append(0.0)

    monkeypatch.setattr(Trainer, "run_epoch", count)
    small = (np.arange(100) < 10).astype(int)
    SMALL["hyenadna"](epochs=8, balance_studies=balance).fit(X[:100], small, cohorts=small)
    assert np.mean(drawn) == pytest.approx(share, abs=0.05)


def test_a_checkpoint_is_the_starting_point_and_the_control_ignores_it(name, planted):
    X, y, _ = planted

    def weights(**settings):
        model = SMALL[name](checkpoint=str(REFERENCE / name), **{"epochs": 1} | settings)
        backbone = model.fit(X[:8], y[:8]).network_.backbone
        return torch.nn.utils.parameters_to_vector(backbone.parameters())

    frozen = weights(backbone_rate=0)
    assert torch.equal(weights(backbone_rate=0, epochs=2, random_state=1), frozen)
    assert 0 < (weights() - frozen).abs().max() < 0.01
    assert (weights(backbone_rate=0, pretrained=False) - frozen).abs().max() > 1


def test_offline_a_hub_name_is_sought_on_this_disk_alone(name, planted, monkeypatch):
    X, y, _ = planted
    asked = []

    def hub(repository, *, local_files_only, **options):
        asked.append(local_files_only)
        return REFERENCE / name

    monkeypatch.setattr("huggingface_hub.snapshot_download", hub)
    for offline in (True, False):
        SMALL[name](checkpoint="lab/model", offline=offline, epochs=1).fit(X[:8], y[:8])
    assert asked == [True, False]


def test_bad_input_is_named(planted):
    X, y, _ = planted
    with pytest.raises(UserError, match="1 of 2 runs have no reads"):
        HyenaDNAClassifier().fit(pd.DataFrame({"reads": [X["reads"][0], Reads.of([])]}), y[:2])
    with pytest.raises(UserError, match="at most 34 bases"):
        HyenaDNAClassifier(checkpoint=str(REFERENCE / "hyenadna"), context=35).fit(X, y)
    with pytest.raises(UserError, match="SetBERTClassifier.epochs: .*greater than 0"):
        SetBERTClassifier(epochs=0).fit(X, y)
    with pytest.raises(UserError, match="remove `width`"):
        SetBERTClassifier(checkpoint="lab/model", width=64).fit(X, y)
    with pytest.raises(UserError, match="not finite"):
        SMALL["setbert"](backbone_rate=1e30).fit(X[:24], y[:24])
