import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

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
    assert list(written) == ["row", "cohort", "fold", "outcome", "probability", "sample", "subject"]
    assert written.cohort.tolist() == frame.cohort.tolist()
    assert np.allclose(written.probability, result.predictions.probability)
    text = command("evaluate", table, *ARGUMENTS, *options).stdout
    assert f"{result.headline.value:.2f}" in text
    assert "Majority" in text


def test_names_print_where_the_console_is_not_utf_8(tmp_path):
    cohort_frame().replace("Simulated 1", "Łódź").to_csv(table := tmp_path / "t.csv", index=False)
    options = ["--positive=case", "--model=logistic", "--jobs=1"]
    done = command("evaluate", table, *ARGUMENTS, *options, PYTHONIOENCODING="ascii")
    assert done.returncode == 0 and r"\u0141" in done.stdout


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


def evaluate(frame=None, **options):
    frame = cohort_frame() if frame is None else frame
    return crosscohort.evaluate(frame, **ROLES, positive="case", jobs=1, **options)


def test_a_search_gets_the_grouped_inner_folds():
    frame = cohort_frame(signal=0, visits=4, subjects=20)
    result = evaluate(frame, model=GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]}))
    assert "grouped inner folds" in result.summary()["notes"][-1]
    search = result.engine.fit(result.held_out.data, result.design.model).learners_[0].estimator_
    assert search.best_score_ < 0.65


def test_a_pipeline_gets_the_columns_that_it_names():
    def pipeline(columns):
        return make_pipeline(
            make_column_transformer((SimpleImputer(strategy="median"), columns)), RidgeClassifier()
        )

    own = evaluate(model={"name": "logistic", "columns": "x1"}).summary()["mean_auc"]
    assert evaluate(model=pipeline(["x1"])).summary()["mean_auc"] == pytest.approx(own)
    with pytest.raises(crosscohort.UserError, match="by name"):
        evaluate(model=pipeline([1]))


def test_a_choice_among_models_is_reported_as_one():
    summary = evaluate(model={"tune": {"name": ["logistic", "knn"]}}).summary()
    assert summary["model"] == "Best of Logistic regression and KNN"


def test_one_class_cohorts_give_no_headline():
    frame = cohort_frame().assign(label=np.repeat(["case", "control"] * 2, 30))
    result = evaluate(frame, model="logistic")
    assert result.summary()["headline"]["auc"] is None
    assert "cannot be told apart" in repr(result)


def test_a_column_that_single_precision_would_flatten_is_named():
    with pytest.raises(crosscohort.UserError, match="'x0'"):
        evaluate(cohort_frame().eval("x0 = x0 + 1.7e9"))


def test_rows_keep_their_numbers_through_a_join(tmp_path):
    frame = cohort_frame()
    frame.iloc[:, :4].to_csv(tmp_path / "samples.csv", index=False)
    frame.drop(index=[3, 50])[["sample", "x0", "x1"]].to_csv(tmp_path / "x.csv", index=False)
    options = ["--positive=case", "--model=knn", "--features=x.csv", "--predictions=p.csv"]
    command("evaluate", "samples.csv", *ARGUMENTS, *options, "--json", cwd=tmp_path)
    assert pd.read_csv(tmp_path / "p.csv").row.tolist() == frame.index.drop([3, 50]).tolist()
