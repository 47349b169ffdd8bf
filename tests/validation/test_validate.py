import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import crosscohort as cc
from crosscohort.engine.nested import Predictor
from tests.notebook import run_notebook
from tests.pages import command, read_page

ILL = {"outcome": "status", "positive": "ill"}
KINDS = {
    "auc": ILL,
    "correlation": {"outcome": "level", "continuous": True, "model": "linear"},
    "c_index": {"time": "days", "event": "died", "horizon": 1, "model": "cox"},
    "classes": {"outcome": "grade", "classes": ["low", "middle", "high"]},
}


def people(seed, sites, size=100):
    """`risk` is the true probability. `old` is an existing test that knows `a` but not `b`."""
    rng, rows = np.random.default_rng(seed), size * len(sites)
    a, b = rng.normal(size=(2, rows)).round(4)
    level = 1.5 * a + 1.5 * b + rng.logistic(size=rows)
    frame = pd.DataFrame({"id": [f"{seed}-{at}" for at in range(rows)], "site": [*sites] * size})
    frame = frame.assign(a=a, b=b, old=a + 0.2 * rng.normal(size=rows), risk=expit(1.5 * (a + b)))
    frame = frame.assign(status=np.where(level > 0, "ill", "well"), level=level)
    frame["grade"] = pd.cut(level, [-99, -1, 1, 99], labels=["low", "middle", "high"]).astype(str)
    return frame.assign(days=rng.exponential(np.exp(-a - b)), died=rng.binomial(1, 0.8, rows))


OLD, NEW = people(0, "ABC"), people(1, "XY")


def trained(**keys):
    keys = {"model": "logistic", "predictors": ["a", "b"]} | keys
    return cc.evaluate(OLD, cohort="site", id="id", jobs=1, **keys)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    trained(**ILL).save(folder := tmp_path_factory.mktemp("saved") / "model")
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_is_tested_as_it_predicts_and_nothing_is_fitted(kind, tmp_path, monkeypatch):
    evaluation = trained(**KINDS[kind])
    saved = evaluation.save(tmp_path / "model")
    monkeypatch.delattr(Predictor, "fit")
    result = cc.validate(NEW, model=tmp_path / "model")
    summary, expected = result.summary(), evaluation.summary()
    assert expected.keys() <= summary.keys() and json.dumps(summary, allow_nan=False)
    assert summary["development"]["value"] == expected["headline"]["value"]
    assert summary["headline"]["value"] == pytest.approx(expected["headline"]["value"], abs=0.08)
    assert [one["name"] for one in summary["cohorts"]] == ["X", "Y"]
    assert ("net_benefit" in summary) == (kind in ("auc", "c_index"))
    column = {"correlation": "prediction", "c_index": "risk", "classes": "probability_high"}
    column = column.get(kind, "probability")
    np.testing.assert_allclose(result.predictions[column], saved.score(NEW).table[column])
    result.report(tmp_path / "report.html")
    assert len(read_page(tmp_path / "report.html")("img")) >= 2


def test_calls_and_net_benefit_are_what_counting_gives(model):
    one = NEW.query("site == 'X'")
    summary, saved = cc.validate(one, model=model).summary(), cc.load_model(model)
    found, ill = saved.score(one).table, (one["status"] == "ill").to_numpy()
    assert summary["headline"]["auc"] == pytest.approx(roc_auc_score(ill, found["probability"]))
    assert summary["threshold"] == saved.manifest.threshold
    assert summary["calls"]["sensitivity"] == pytest.approx((found["class"][ill] == "ill").mean())
    for row in summary["net_benefit"]:
        worth = np.where(ill, 1, -row["threshold"] / (1 - row["threshold"]))
        acted = found["probability"] >= row["threshold"]
        assert (row["model"], row["all"]) == pytest.approx(((acted * worth).mean(), worth.mean()))


def test_a_bare_score_gets_only_what_is_declared_of_it():
    bare = cc.validate(NEW, score="risk", **ILL).summary()
    assert not {"calls", "net_benefit", "development"} & bare.keys()
    assert "calibration_slope" not in bare["metrics"]
    test = NEW.assign(test=NEW["a"] > 0)
    called = cc.validate(test, score="test", threshold=1, prevalence=0.1, **ILL).summary()
    assert called["calls"]["specificity"] == pytest.approx((NEW["a"][NEW["level"] < 0] <= 0).mean())
    declared = cc.validate(NEW, score="risk", probability=True, **ILL).summary()
    low, high = declared["metrics"]["calibration_slope"]["ci"]
    assert low < 1 < high and "net_benefit" in declared and "calls" not in declared
    number = {"score": "a", "outcome": "level", "continuous": True}
    assert "RMSE" not in cc.validate(NEW, **number).metrics
    error = cc.validate(NEW, same_unit=True, **number).metrics["RMSE"].value
    assert error == pytest.approx(np.sqrt(((NEW["a"] - NEW["level"]) ** 2).mean()))


def test_people_who_were_in_training_are_reported_or_left_out(model):
    mixed = pd.concat([OLD.query("site == 'A'"), NEW])
    named = cc.validate(mixed, model=model)
    assert named.summary()["in_training"] == {"left_out": 0, "suspected": 100, "cohorts": ["A"]}
    assert "may have been in training" in named.verdict
    assert cc.validate(OLD.drop(columns="site"), model=model).summary()["internal_validation"]
    found = cc.validate(mixed, model=model, training=OLD)
    assert found.summary()["in_training"]["left_out"] == 100
    assert found.headline == pytest.approx(cc.validate(NEW, model=model).headline)


def test_the_models_subject_column_keeps_repeats_from_narrowing_the_interval(tmp_path):
    keys = {"cohort": "site", "subject": "id", "predictors": ["a", "b"], "model": "logistic"}
    saved = cc.evaluate(OLD, **keys, **ILL, jobs=1).save(tmp_path / "model")
    once, thrice = (cc.validate(pd.concat([NEW] * n), model=saved).headline for n in (1, 3))
    assert thrice == pytest.approx(once)


@pytest.mark.parametrize("name", ["logistic", "three_classes", "continuous"])
def test_a_format_1_model_is_validated(name):
    folder = Path(__file__).parents[1] / "format_1"
    frame = pd.read_csv(folder / "simulated.csv")
    result = cc.validate(frame, model=folder / "models" / name, cohort="site")
    assert result.headline.value > 0.5 and result.summary()["in_training"]["cohorts"]
    assert (result.development is None) == (name == "continuous")


def test_another_laboratorys_names_codes_and_units(model):
    theirs = NEW.rename(columns={"a": "A1c", "status": "dx"}).assign(b=NEW["b"] * 1000)
    theirs["dx"] = theirs["dx"].map({"ill": 1, "well": 0})
    steps = {"rename": {"A1c": "a"}, "derive": {"b": "b / 1000"}}
    found = cc.validate(theirs, model=model, outcome="dx", positive=1, **steps)
    assert found.headline == pytest.approx(cc.validate(NEW, model=model).headline)


def test_a_table_may_lack_a_class_or_end_before_the_horizon(tmp_path):
    three = trained(**KINDS["classes"]).save(tmp_path / "classes")
    assert cc.validate(NEW.query("grade != 'middle'"), model=three).headline.value > 0.85
    times = trained(**KINDS["c_index"]).save(tmp_path / "times")
    brief = NEW.assign(died=NEW["died"] * (NEW["days"] < 0.5), days=NEW["days"].clip(upper=0.5))
    summary = cc.validate(brief, model=times).summary()
    assert summary["headline"]["value"] > 0.7 and "net_benefit" not in summary
    assert summary["metrics"]["observed_expected"]["value"] is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (ILL, "either a saved `model`"),
        (ILL | {"score": "a", "probability": True}, "not a probability"),
        (ILL | {"score": "grade"}, "must hold numbers"),
        (ILL | {"score": "rsk"}, "did you mean 'risk'"),
        (ILL | {"score": "risk", "probability": True, "threshold": 20}, "between 0 and 1"),
        (ILL | {"score": "a", "prevalence": 0.1}, "need a `threshold`"),
        (KINDS["classes"] | {"score": "a"}, "three classes"),
        ({"score": "level", "outcome": "level", "continuous": True}, "another role"),
        ({"score": "risk", "time": "days", "event": "died", "probability": True}, "horizon"),
        ({"model": True, "positive": "well"}, "probability of 'ill'"),
        ({"model": True, "outcome": "level", "continuous": True}, "predicts classes"),
        ({"model": True, "training": NEW}, "No row is left"),
    ],
)
def test_what_cannot_be_validated_is_refused(model, keys, message):
    with pytest.raises(cc.UserError, match=message):
        cc.validate(NEW, **keys | ({"model": model} if "model" in keys else {}))


@pytest.mark.parametrize("kind", ["auc", "correlation", "c_index"])
def test_an_existing_test_is_paired_and_is_never_a_predictor(kind):
    roles = {key: value for key, value in KINDS[kind].items() if key != "model"}
    columns = ["site", "b", "old", *(roles[k] for k in ("outcome", "time", "event") if k in roles)]
    frame = OLD[columns].assign(old=OLD["old"].mask(OLD.index < 30))
    keys = {"cohort": "site", "model": "logistic", "jobs": 1} | KINDS[kind]
    summary = cc.evaluate(frame, against="old", **keys).summary()
    assert summary["headline"] == cc.evaluate(frame, exclude="old", **keys).summary()["headline"]
    found = summary["against"]["old"]
    alone = cc.validate(frame, score="old", cohort="site", **roles).headline.value
    assert (found["n"], found["value"]) == (270, pytest.approx(alone))
    assert found["ci"][0] < 0 < found["ci"][1] and found["combined"]["gain"] > 0.05


def test_a_parameter_file_names_an_existing_test_too(tmp_path):
    OLD[["site", "b", "old", "status"]].to_csv(tmp_path / "table.csv", index=False)
    keys = ILL | {"cohort": "site", "model": "logistic", "against": "old"}
    study = {"name": "mine", "data": {"path": "table.csv"}} | keys
    facts = run_notebook("03_grouped_cv", study, tmp_path).facts
    found = cc.evaluate(OLD, predictors="b", jobs=1, **keys).against["old"]
    assert facts["main_against_old_difference"] == pytest.approx(found.difference.value)
    assert facts["main_against_old_gain"] == pytest.approx(found.gain.value)


def test_the_command_prints_what_python_gives_and_a_report_of_aggregates(model, tmp_path):
    hostile = NEW.replace({"site": {"X": "<script>x</script>"}})
    hostile.to_csv(table := tmp_path / "new.csv", index=False)
    options = table, "--model", model, "--against", "old", "--offline"
    done = command("validate", *options, "--json", "--report", tmp_path / "report.html")
    expected = cc.validate(hostile, model=model, against="old").summary()
    printed = json.loads(done.stdout)
    assert printed["headline"]["ci"] == pytest.approx(expected["headline"]["ci"])
    assert printed["against"]["old"]["difference"] == pytest.approx(
        expected["against"]["old"]["difference"]
    )
    page = read_page(tmp_path / "report.html")
    assert not page("script") and "<script>x" in page.text and NEW["id"][17] not in page.text
    assert all(image["src"].startswith("data:") and image["alt"] for image in page("img"))
    refused = command("validate", *options, "--predictions", table)
    assert refused.returncode == 2 and "is an input" in refused.stderr
