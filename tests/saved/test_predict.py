import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crosscohort.cli.predict import predict
from crosscohort.datasets.insulin import reader as insulin
from crosscohort.errors import UserError
from crosscohort.saved import load_model
from crosscohort.tables.roles import Roles

FROZEN = Path(__file__).with_name("format_1")


@pytest.fixture(scope="module")
def model(folder):
    return load_model(folder)


def probability(model, frame, **options):
    return model.score(frame, reasons=0, **options).table["probability"].to_numpy()


def test_order_spelling_and_company_do_not_change_a_prediction(model, frame):
    expected = probability(model, frame)
    retyped = frame.iloc[:, ::-1].rename(columns={"body mass": "Body_Mass", "age": "AGE "})
    retyped["smoker"] = retyped["smoker"].str.upper() + " "
    retyped["stage"] = retyped["stage"].replace({"1": "1.0"})
    retyped["x1"] = retyped["x1"].astype(str)
    np.testing.assert_array_equal(probability(model, retyped), expected)
    np.testing.assert_array_equal(probability(model, frame.iloc[[9]]), expected[9:10])


def test_a_missing_feature_stops_the_run_until_the_user_chooses(model, frame):
    lacking = frame.drop(columns="x1")
    with pytest.raises(UserError, match="no column for 'x1'"):
        model.score(lacking)
    for absent, value in (("missing", np.nan), ("zero", 0.0)):
        scores = model.score(lacking, absent=absent, reasons=0)
        assert any("Missing features 'x1'" in note for note in scores.notes)
        expected = probability(model, frame.assign(x1=value), allow="x1")
        np.testing.assert_array_equal(scores.table["probability"], expected)


def test_doubtful_values_are_reported_in_the_notes_and_in_their_rows(model, frame):
    rows = frame.iloc[1:6].reset_index(drop=True)
    rows.loc[1, "age"], rows.loc[2, "smoker"], rows.loc[3, "x2"] = 400, "former", np.nan
    rows.loc[4, [feature.name for feature in model.manifest.features]] = np.nan
    scores = model.score(rows)
    expected = ["", "out of range: 'age'", "unseen: 'smoker'", "missing: 'x2'"]
    assert scores.table["warnings"].tolist()[:4] == expected
    assert scores.table["probability"].isna().tolist() == [False] * 4 + [True]
    for phrase in ("'age' is out of range in 1 of 5", "'former'", "No prediction", "SIMULATED"):
        assert phrase in " ".join(scores.notes)


def test_reasons_are_the_largest_of_the_boosters_own_shap_values(model, frame):
    import xgboost

    scores, learner = model.score(frame, reasons=2), model.predictor.learners_[0]
    matrix = xgboost.DMatrix(learner.features_.transform(frame))
    native = learner.estimator_.get_booster().predict(matrix, pred_contribs=True)[:, :-1]
    summed = pd.DataFrame(native.T).groupby(np.array(learner.features_.origins_)).sum().T
    assert scores.table["reason_1"].tolist() == summed.abs().idxmax(axis=1).tolist()
    assert (scores.table["shap_1"].abs() >= scores.table["shap_2"].abs()).all()


def test_derived_predictors_are_computed_from_the_measurements(save, tmp_path):
    table = insulin.simulate(insulin.Options(nhanes=(1999, 2001)))
    roles = Roles(outcome="status", positive="resistant", cohort="cohort")
    predictor, data = save(tmp_path, {"name": "xgboost", "top_k": 5}, table, roles)
    model = load_model(tmp_path)
    measured = table.frame[[feature.name for feature in model.manifest.features]]
    assert model.manifest.formulas and set(measured) < set(table.blocks["17 features"])
    expected = predictor.predict_proba(data.features)[:, 1]
    np.testing.assert_array_equal(probability(model, measured), expected)


def test_the_command_reads_a_european_spreadsheet_and_keeps_ids(model, folder, frame, tmp_path):
    rows, table, output = frame.head(3), tmp_path / "new.csv", tmp_path / "out.csv"
    rows.assign(sample=["007", "008", "NA"]).to_csv(table, sep=";", decimal=",", index=False)
    command = [sys.executable, "-m", "crosscohort", "predict", folder, table, "--output", output]
    subprocess.run(command, check=True, capture_output=True)
    found = pd.read_csv(output, dtype={"sample": str}, keep_default_na=False)
    assert found["sample"].tolist() == ["007", "008", "NA"]
    np.testing.assert_allclose(found["probability"], probability(model, rows))
    assert (found["class"] == "case").tolist() == (found["probability"] >= 0.5).tolist()
    with pytest.raises(UserError, match="is an input"):
        predict(folder, table, output=table)
    with pytest.raises(UserError, match="part of a saved model"):
        predict(folder, table, output=FROZEN / "model" / "estimator-3.txt")


def test_a_model_saved_in_format_1_still_opens():
    """Never regenerate these files: users hold folders like them."""
    expected = json.loads((FROZEN / "expected.json").read_text())
    found = load_model(FROZEN / "model").score(pd.DataFrame(expected["rows"])).table
    np.testing.assert_allclose(found["probability"], expected["probability"], atol=1e-6)
