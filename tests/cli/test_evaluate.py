import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier

import crosscohort
from tests.pages import command
from tests.samples import ROLES, cohort_frame

ARGUMENTS = [f"--{role}={column}" for role, column in ROLES.items()]


def test_the_command_and_python_agree(tmp_path):
    frame = cohort_frame().sample(frac=1, random_state=0)
    frame.loc[frame.cohort == "Simulated 4", "label"] = "case"
    frame.to_csv(table := tmp_path / "t.csv", index=False)
    options = ["--positive=case", "--model=logistic", "--predictions", tmp_path / "p.csv"]
    printed = json.loads(command("evaluate", table, *ARGUMENTS, *options, "--json").stdout)
    result = crosscohort.evaluate(frame, **ROLES, positive="case", model="logistic")
    assert printed == result.summary()
    assert [cohort["auc"] is None for cohort in printed["cohorts"]] == [False] * 3 + [True]
    written = pd.read_csv(tmp_path / "p.csv")
    assert list(written) == ["row", "cohort", "fold", "outcome", "probability"]
    assert written.cohort.tolist() == frame.cohort.tolist()
    assert np.allclose(written.probability, result.predictions.probability)
    text = command("evaluate", table, *ARGUMENTS, *options).stdout
    assert f"{result.headline.value:.2f}" in text
    assert "Majority" in text


def test_any_scikit_learn_classifier_will_do():
    result = crosscohort.evaluate(cohort_frame(), **ROLES, positive="case", model=RidgeClassifier())
    assert result.headline.low > 0.6
    assert result.comparison.model.tolist() == ["Logistic regression", "Majority"]


@pytest.mark.parametrize(
    ("options", "message"), [([], "--positive"), (["--predictions", "t.csv"], "is an input")]
)
def test_a_user_error_is_one_line_and_status_2(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    cohort_frame().to_csv("t.csv", index=False)
    done = command("evaluate", "t.csv", *ARGUMENTS, *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_help_imports_no_model_library():
    flags = ["-X", "importtime", "-m", "crosscohort", "--help"]
    done = subprocess.run([sys.executable, *flags], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"sklearn", "xgboost", "catboost", "lightgbm", "torch", "pandas", "numba"}
