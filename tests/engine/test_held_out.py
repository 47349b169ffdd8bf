"""What predictions add up to, for every kind of outcome. Nothing here is fitted."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics as oracle

from crosscohort import (
    Dataset,
    HeldOut,
    Overstatement,
    UserError,
    calibration_points,
    subgroups,
    survival_curves,
)
from crosscohort.report import words
from crosscohort.stats.survival import follow_up


def frozen(observed, predicted, cohorts=1, classes=(), horizon=None, **options):
    size = len(observed)
    names = (np.arange(size) * cohorts // size).astype(str).astype(object)
    features = pd.DataFrame({"x": np.zeros(size)})
    data = Dataset(features, observed, classes, names, np.arange(size), horizon=horizon)
    return HeldOut.frozen(data, predicted, title="Score", **options)


def numbers(seed, size=400):
    """The true R² is 0.5."""
    predicted, noise = np.random.default_rng(seed).normal(size=(2, size))
    return predicted + noise, predicted


def shifted_cohorts(size=400):
    """Four cohorts, from few cases to many, whose probabilities lean the other way."""
    rng, level = np.random.default_rng(0), np.repeat([-2.0, -1.0, 1.0, 2.0], size)
    signal = rng.normal(size=len(level))
    return (rng.random(len(level)) < expit(level + signal)).astype(int), expit(signal - level / 4)


def two_classes(observed, predicted, cohorts=4, **options):
    return frozen(observed, predicted, cohorts, ("control", "case"), **options)


def times(seed=0, size=2000):
    """With each row's true risk by time 1."""
    rng = np.random.default_rng(seed)
    hazard = np.exp(rng.normal(size=size))
    death, lost = rng.exponential(1 / hazard), rng.exponential(2, size)
    return follow_up(np.minimum(death, lost), death <= lost), -np.expm1(-hazard)


def test_errors_match_scikit_learn_and_repeats_narrow_nothing():
    observed, predicted = numbers(0)
    result = frozen(observed, predicted)
    assert result.headline.value == pytest.approx(np.corrcoef(observed, predicted)[0, 1])
    for name, function in {"R²": oracle.r2_score, "RMSE": oracle.root_mean_squared_error}.items():
        assert result.metrics[name].value == pytest.approx(function(observed, predicted))
    repeated = result.where(np.arange(400).repeat(3))
    for name, estimate in result.metrics.items():
        assert repeated.metrics[name] == pytest.approx(estimate, abs=0.01)


def test_intervals_for_a_number_cover_the_truth():
    covered = []
    for seed in range(60):
        result = frozen(*numbers(seed))
        halved = replace(result, probability=result.probability / 2)
        estimates = result.headline, result.metrics["R²"], result.minus(halved, "R²")
        truths = np.sqrt(0.5), 0.5, 0.125
        covered += [e.low < truth < e.high for e, truth in zip(estimates, truths, strict=True)]
    assert 0.9 < np.mean(covered) < 1


def test_differences_between_cohorts_earn_no_credit():
    level, (noise, _) = 10.0 * (np.arange(400) // 100), numbers(1)
    result = frozen(level + noise, level, 4)
    assert result.out_of_fold.value > 0.99
    assert result.headline == (0, 0, 0)
    assert result.metrics["R²"].value <= 0


def test_a_cohort_with_a_wild_error_is_not_weighted_away():
    observed, predicted = numbers(2, size=4000)
    predicted[0] = 100
    assert frozen(observed, predicted, 4).metrics["R²"].value < 0.2


def test_calls_and_calibration_are_those_within_cohorts():
    observed, predicted = shifted_cohorts()
    result = two_classes(observed, predicted, threshold=0.5)
    found, together = result.metrics, result.metrics_together
    assert found["Calibration slope"].low < 1 < found["Calibration slope"].high
    assert together["Calibration slope"].high < 0.5
    recalls = [
        oracle.recall_score(observed[at], result.called[at]) for at in result.positions.values()
    ]
    assert found["Sensitivity"].value == pytest.approx(np.mean(recalls), abs=0.02)
    assert result.range_over_cohorts("Sensitivity") == pytest.approx((min(recalls), max(recalls)))
    lowest, highest = result.range_over_cohorts("Observed / expected")
    assert lowest < 0.4 and highest > 2
    assert f"runs from {lowest:.2f} to {highest:.2f}" in words.calibration(result)
    assert result.summary()["calls"]["sensitivity"] == found["Sensitivity"].value


def test_a_cohort_of_cases_alone_changes_no_pooled_figure():
    observed, predicted = shifted_cohorts()
    result = two_classes(observed, predicted, threshold=0.5)
    more = two_classes(np.r_[observed, [1] * 400], np.r_[predicted, [0.1] * 400], 5, threshold=0.5)
    assert more.unscored == ["4"]
    assert more.metrics == result.metrics
    assert more.cohort_metrics["Sensitivity"]["4"].value == 0


def test_a_function_of_ones_own_is_measured_and_pooled_as_the_others():
    result = two_classes(*shifted_cohorts(60), threshold=0.5)
    own = result.measure_with(lambda observed, score: np.mean((score >= 0.5) == observed))
    assert own.value == pytest.approx(result.metrics["Accuracy"].value, abs=0.005)
    assert own.low < own.value < own.high


def test_a_bare_score_is_only_ranked_and_a_missing_one_is_left_out():
    observed, predicted = shifted_cohorts(60)
    score = np.where(np.arange(240) % 10, 100 * predicted - 30, np.nan)
    bare, model = two_classes(observed, score, ranks_only=True), two_classes(observed, predicted)
    assert list(bare.metrics) == ["ROC AUC", "PR AUC", "Sensitivity at 90% specificity"]
    assert "calls" not in bare.summary()
    ours, theirs = model.paired_with(score, "Score")
    assert len(ours.rows) == 216
    assert ours.headline == theirs.headline == bare.headline
    assert ours.minus(theirs) == (0, 0, 0)
    with pytest.raises(UserError, match="threshold"):
        bare.predictive_values(0.1)


def test_a_column_that_only_cases_have_gives_sensitivity_and_no_auc():
    observed, predicted = shifted_cohorts()
    result = two_classes(observed, predicted, threshold=0.5)
    rng = np.random.default_rng(1)
    stage = np.where(observed, rng.choice(["early", "late"], 1600), None)
    stage[np.flatnonzero(observed)[:6]] = "rare"
    stage[np.flatnonzero(observed == 0)[:2]] = "late"
    table = subgroups(result, stage)
    assert list(table) == ["Rows", "Sensitivity"]
    assert table["Sensitivity"]["rare"] is None
    early = table["Sensitivity"]["early"]
    assert early.low < result.metrics["Sensitivity"].value < early.high
    assert list(subgroups(result, rng.choice(["F", "M"], 1600))) == [
        *("Rows", "AUC", "Sensitivity", "Specificity", "Observed / expected", "Calibration slope")
    ]


def test_the_two_parts_of_a_random_splits_gap_add_up():
    observed, predicted = shifted_cohorts()
    held_out = two_classes(observed, predicted)
    knows_prevalence = two_classes(observed, predicted + np.arange(4).repeat(400), ranks_only=True)
    gap = Overstatement.of(knows_prevalence, held_out)
    assert gap.by_split == pytest.approx(0)
    assert gap.by_measure == pytest.approx(gap.reported.value - held_out.headline.value)
    assert gap.by_measure > 0.1


def test_true_risks_are_calibrated_at_the_horizon_despite_censoring():
    outcome, risk = times()
    result = frozen(outcome, risk, 4, horizon=1, threshold=[0.4, 0.8])
    for name in ("Observed / expected", "Calibration slope"):
        assert result.metrics[name].low < 1 < result.metrics[name].high
    assert result.metrics["Brier score"].value == pytest.approx(
        np.mean(risk * (1 - risk)), abs=0.01
    )
    points = calibration_points(result)
    assert np.corrcoef(points["predicted"], points["observed"])[0, 1] > 0.9
    curves = survival_curves(result, [1]).set_index("risk_group")["event_free"]
    expected = 1 - pd.Series(risk).groupby(result.called).mean()
    assert curves[["low", "middle", "high"]].tolist() == pytest.approx(expected.tolist(), abs=0.06)
    assert "borrowed" in words.heterogeneity(result)


def test_a_cohort_without_events_or_with_short_follow_up_has_no_such_figure():
    outcome, risk = times(size=400)
    outcome["event"][:100] = False
    outcome["event"][100:200] &= outcome["time"][100:200] < 0.5
    outcome["time"][100:200] = outcome["time"][100:200].clip(max=0.5)
    result = frozen(outcome, risk, 4, horizon=1)
    summary = json.loads(json.dumps(result.summary(), allow_nan=False))
    assert [one["value"] is None for one in summary["cohorts"]] == [True, False, False, False]
    assert np.isnan(result.cohort_metrics["Brier score"]["1"].value)
    assert summary["notes"] == ["Not measured at the horizon, as follow-up ends: 1."]


def test_two_cohorts_give_a_range_and_the_classical_result_is_kept():
    result = two_classes(*shifted_cohorts(), cohorts=2)
    headline = result.summary()["headline"]
    low, high = headline["new_cohort"]
    assert low < headline["ci"][0] < headline["value"] < headline["ci"][1] < high < low + 0.45
    assert headline["classical"]["new_cohort"] is None
