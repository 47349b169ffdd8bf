import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosscohort.chapters.tetramer_models.design import Design, protocols
from crosscohort.chapters.tetramer_models.quoted import quoted_best, quoted_scores
from crosscohort.chapters.tetramer_models.requirements import check
from crosscohort.chapters.tetramer_models.settings import Tetramers
from crosscohort.datasets import brecol
from crosscohort.errors import UserError
from crosscohort.parameters import Parameters
from crosscohort.resources import find_study, read_parameters
from crosscohort.study import Study
from tests.notebook import record, run

SMALL = {
    "features": {
        "tetramers": {"name": "tetramer_profiles"},
        "CAP": {"name": "cluster_profiles", "clusters": 20},
    },
    "classifiers": [{"name": "svm", "tune": {"C": [1, 10]}}],
}


@pytest.fixture
def twin(tmp_path, monkeypatch):
    """BreCol's parameters, on simulated reads."""
    monkeypatch.setattr(brecol, "read", lambda options, context: brecol.simulate(options))
    monkeypatch.setattr(Study, "unavailable", None)

    def parameters(**changes):
        study = read_parameters(find_study("brecol"))["study"] | {"tetramers": SMALL} | changes
        return {"study": study, "output": str(tmp_path), "jobs": 1}

    return parameters


def task(parameters, name=None):
    return Study(Parameters.parse(parameters)).task(name)


def test_without_reads_the_chapter_ends_at_what_the_study_alone_scores(real_data, tmp_path):
    from sklearn.metrics import roc_auc_score

    notebook = run("13_tetramer_models", study="brecol", output=str(tmp_path))
    sizes = notebook.design.parts.value_counts().to_dict()
    assert sizes == {"train": 865, "validation": 124, "test": 248, "holdout": 803}
    runs = notebook.chapter.task.table.frame.assign(case=lambda r: r["diagnosis"] != "healthy")
    train, test = (runs[runs["split"] == part] for part in ("train", "test"))
    expected = roc_auc_score(test["case"], test["study"].map(train.groupby("study")["case"].mean()))
    assert record(notebook)["facts"]["diagnosis_prevalence_test_auc"] == pytest.approx(expected)
    assert notebook.design.study_alone().test.out_of_fold.value == pytest.approx(expected)
    assert round(expected, 2) == 0.60 and not hasattr(notebook, "fits")


def test_a_failing_classifier_is_named_and_every_task_is_still_scored(twin):
    broken = {"name": "knn", "params": {"n_neighbors": -1}}
    settings = SMALL | {"classifiers": [broken, *SMALL["classifiers"]]}
    notebook = run("13_tetramer_models", **twin(tetramers=settings))
    assert list(notebook.fits) == [("tetramers", "SVM"), ("CAP", "SVM")]
    assert notebook.chosen.scores["Inner folds"] == notebook.scores["Inner folds"].max()
    found = record(notebook)
    assert any("KNN on CAP” failed" in piece.get("title", "") for piece in found["shown"])
    assert set(found["tasks"]) == {"diagnosis", "cancer_type"}


def test_a_single_study_is_tested_within_itself_and_says_so(twin):
    tasks = {"diagnosis": {"positive": ["breast_cancer", "colorectal_cancer"]}}
    parameters = twin(cohort=None, single_cohort=True, split={}, tasks=tasks)
    notebook = run("13_tetramer_models", **parameters)
    assert set(notebook.design.parts) == {"train", "test"}
    found = record(notebook)
    assert "internal validation" in found["answer"] and "holdout" not in found["answer"]
    assert found["tasks"]["diagnosis"]["internal_validation"]
    assert not any("holdout" in name for name in found["facts"])


def test_neither_test_nor_holdout_labels_reach_the_choice(twin):
    first, second = Design(task(twin())), Design(task(twin()))
    data, trained = first.data, first.parts == "train"
    assert set(data.cohort[first.parts == "holdout"]).isdisjoint(data.cohort[trained])
    second.data = replace(data, outcome=np.where(trained, data.outcome, 1 - data.outcome))
    model = first.classifiers["SVM"].set_params(columns=["tetramers"])
    honest, flipped = (design.score({"svm": model})["svm"] for design in (first, second))
    assert honest.scores["Inner folds"] == flipped.scores["Inner folds"]
    np.testing.assert_array_equal(honest.holdout.score, flipped.holdout.score)
    assert honest.holdout.noted("inner_split") == ["cohort"]


def test_a_class_that_is_a_study_is_resampled_by_study(twin):
    alone = Design(task(twin(), "cancer_type")).study_alone()
    assert (alone.test.headline.value, alone.holdout.headline.value) == (1.0, 0.5)
    assert len(set(alone.holdout.clusters)) == 4


def test_only_a_column_of_whole_cohorts_is_shown(twin):
    table = protocols(Design(task(twin(tetramers={"describe": ["Year"]}))))
    assert sorted(table["year"]) == [str(year) for year in range(2017, 2027)]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tetramers": {"describe": ["diagnosis"]}}, "'diagnosis' has more"),
        ({"split": {}}, "split.holdout"),
        ({"tetramers": {"classifiers": [{"name": "svm", "calibration": "none"}]}}, "inner loop"),
    ],
)
def test_faulty_designs_are_refused_before_any_fit(twin, changes, cause):
    with pytest.raises(UserError, match=cause):
        check(task(twin(**changes)).study)


def test_the_quoted_model_is_the_best_on_test_and_not_on_the_holdout():
    rows = [["a", "0.9 ± 0.1", "0.55"], ["b", "0.8", "0.7"], ["c", "1", "not given"]]
    table = pd.DataFrame(rows, columns=["Method", "Type: test", "Type: holdout"])
    scores = quoted_scores([table], ["Type", "Other"])
    assert list(scores.index) == [("Type", "a"), ("Type", "b")]
    assert re.findall(r"0\.\d+", quoted_best(scores, "study")) == ["0.90", "0.55"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"classifiers": ["svm", "svm"]}, "`label` of its own"),
        ({"published": {"AUC": [["Method", "AUC"], ["svm"]]}}, "rows of that length"),
        ({"published": {"AUC": []}}, "rows of that length"),
    ],
)
def test_faulty_settings_are_refused_before_any_fit(settings, cause):
    with pytest.raises(UserError, match=cause):
        Tetramers.parse(settings)
