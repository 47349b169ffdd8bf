"""A number and a time to an event, from the command line and from Python."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from typer.testing import CliRunner

import crosscohort
from crosscohort.cli import app
from crosscohort.datasets import loris
from crosscohort.stats.survival import concordance, follow_up

FRAME = loris.simulate(loris.Options()).frame
OUTCOMES = ["Response", "OS_Months", "OS_Event"]
TIME = {"time": "OS_Months", "event": "OS_Event", "exclude": ["Response"], "model": "cox"}
NUMBER = {"outcome": "OS_Months", "continuous": True, "exclude": OUTCOMES[::2], "model": "linear"}
CLASSES = {"outcome": "Response", "positive": "responder", "exclude": OUTCOMES[1:]}


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def options(keys):
    found = ["--cohort", "Cohort"]
    for key, value in keys.items():
        for one in value if isinstance(value, list) else [value]:
            found += [f"--{key}"] if one is True else [f"--{key}", one]
    return found


def evaluate(frame=FRAME, **keys):
    return crosscohort.evaluate(frame, cohort="Cohort", jobs=1, **keys)


@pytest.fixture
def table(tmp_path):
    FRAME.to_csv(path := tmp_path / "simulated.csv", index=False)
    return path


@pytest.mark.parametrize(
    ("keys", "measure", "column"),
    [
        (NUMBER, "correlation", "prediction"),
        (TIME, "c_index", "risk"),
        (TIME | {"horizon": 12, "model": "xgboost"}, "c_index", "risk"),
    ],
)
def test_evaluate_save_and_predict(table, tmp_path, keys, measure, column):
    model, held_out, scored = (tmp_path / name for name in ("model", "held.csv", "scored.csv"))
    saving = ["--save-model", model, "--predictions", held_out, "--jobs", 1, "--offline"]
    summary = json.loads(command("evaluate", table, *options(keys), *saving, "--json").stdout)
    assert summary == json.loads(json.dumps(evaluate(**keys).summary()))
    assert summary["headline"]["measure"] == measure
    assert "auc" not in summary["headline"] and "calls" not in summary
    assert summary["headline"]["ci"][0] > (0.1 if measure == "correlation" else 0.55)
    for cohort, (_, rows) in zip(
        summary["cohorts"], pd.read_csv(held_out).groupby("cohort"), strict=True
    ):
        expected = rows["outcome"].corr(rows[column])
        if measure == "c_index":
            expected = concordance(follow_up(rows["time"], rows["outcome"]), rows[column]).value
        assert cohort["value"] == pytest.approx(expected)
    command("predict", model, table, "--output", scored)
    predicted = pd.read_csv(scored)
    assert predicted[column].corr(pd.read_csv(held_out)[column]) > 0.7
    assert predicted["reason_1"].isin(loris.PREDICTORS).all()
    assert ("horizon" in keys) == predicted[column].between(0, 1).all()


@pytest.mark.parametrize(("keys", "shown"), [(NUMBER, "RMSE"), (TIME | {"horizon": 12}, "Brier")])
def test_the_printed_report_and_a_drafted_study(table, tmp_path, keys, shown):
    printed = command("evaluate", table, *options(keys), "--jobs", 1, "--offline").stdout
    assert shown in printed and "Constant" in printed and "AUC (" not in printed
    command("init", table, *options(keys), "--output", path := tmp_path / "study.yml")
    command("check", path, "--output", tmp_path / "runs", "--offline")
    study = crosscohort.Study.load(path, output=tmp_path / "runs", jobs=1)
    assert {"03", "06", "07"} <= {chapter[:2] for chapter in study.spec.chapters}
    assert study.task().held_out().headline == evaluate(**keys).headline


@pytest.mark.parametrize(
    ("changes", "keys", "message"),
    [
        ({"OS_Months": FRAME["OS_Months"].mask(FRAME.index == 3, -2)}, {}, "negative in 1 of"),
        ({"OS_Event": FRAME["OS_Event"] + 1}, {}, "must be 1 for the event and 0 for none"),
        ({"OS_Event": 0}, {}, "No row of 'OS_Event' had the event"),
        ({"OS_Event": FRAME["OS_Event"] * (FRAME.index < 120)}, {}, "leaves no 'events'"),
        ({}, {"horizon": 365}, "beyond follow-up"),
        ({}, {"horizon": FRAME["OS_Months"].max()}, "In one training set"),
        ({}, {"horizon": -1}, "greater than 0"),
        ({"Days": (FRAME["OS_Months"] * 30.4).round()}, {}, "'Days'.*follow-up time"),
        ({"Status": FRAME["OS_Event"].map({0: "alive", 1: "dead"})}, {}, "'Status' all but"),
        ({}, {"event": None}, "needs both"),
        ({}, {"outcome": "Response"}, "give no `outcome`"),
        ({}, {"model": "logistic"}, "cannot predict a time to an event"),
        ({}, {"model": LogisticRegression()}, "predicts classes, not a time"),
        ({}, {"prevalence": 0.1}, "two classes"),
    ],
)
def test_bad_follow_up_gets_a_clear_error(changes, keys, message):
    with pytest.raises(crosscohort.UserError, match=message):
        evaluate(FRAME.assign(**changes), **TIME | keys)


def test_other_codes_for_the_event_give_the_same_result():
    expected = evaluate(**TIME).headline
    assert (
        evaluate(FRAME.assign(OS_Event=FRAME["OS_Event"] + 1), **TIME, positive=2).headline
        == expected
    )
    assert evaluate(FRAME.assign(OS_Event=FRAME["OS_Event"] == 1), **TIME).headline == expected


def test_a_cohort_without_events_trains_and_has_no_figure():
    frame = FRAME.assign(OS_Event=FRAME["OS_Event"] * (FRAME["Cohort"] != "Simulated 2"))
    result = evaluate(frame, **TIME, horizon=12)
    assert result.cohorts["value"].isna().tolist() == [False, True, False, False, False]
    assert result.held_out.folds["Training rows"].tolist() == [480] * 5
    assert result.predictions["risk"].notna().all()


def test_follow_up_in_another_unit_is_pointed_out():
    days = FRAME["OS_Months"].mask(FRAME["Cohort"] == "Simulated 3", FRAME["OS_Months"] * 30)
    assert "same unit" in repr(evaluate(FRAME.assign(OS_Months=days), **TIME))
    assert "same unit" not in repr(evaluate(**TIME))


def test_a_stated_prevalence_specificity_and_function_are_reported():
    stated = {"prevalence": 0.05, "specificity": 0.8, "metrics": {"mine": brier_score_loss}}
    summary = evaluate(FRAME[:240], **CLASSES, model="logistic", **stated).summary()
    sensitivity, specificity = summary["calls"].values()
    found = 0.05 * sensitivity
    ppv = summary["predictive_values"]["ppv"]["value"]
    assert ppv == pytest.approx(found / (found + 0.95 * (1 - specificity)))
    metrics = summary["metrics"]
    assert metrics["mine"]["value"] == pytest.approx(metrics["brier_score"]["value"], abs=0.005)
    assert "sensitivity_at_80_specificity" in metrics


@pytest.mark.parametrize(
    ("model", "balanced"),
    [
        ({}, False),
        ({"weights": ["classes"]}, False),
        ({"calibration": "none"}, False),
        ({"weights": ["classes"], "calibration": "none"}, True),
        ({"params": {"C": 1, "class_weight": "balanced"}, "calibration": "none"}, True),
    ],
)
def test_the_threshold_is_the_prevalence_that_the_probabilities_expect(model, balanced):
    result = evaluate(**CLASSES, model={"name": "logistic", "params": {"C": 1}} | model).held_out
    shares = [result.data.outcome[fold.train].mean() for fold in result.plan.folds]
    thresholds = [fold["threshold"] for fold in result.details]
    assert thresholds == pytest.approx([0.5] * 5 if balanced else shares)
    assert np.array_equal(result.called, result.score >= np.array(thresholds)[result.fold])
