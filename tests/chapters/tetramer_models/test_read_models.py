import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosscohort.chapters.tetramer_models import figures as report
from crosscohort.chapters.tetramer_models.analysis import Benchmark
from crosscohort.chapters.tetramer_models.settings import Tetramers
from crosscohort.datasets import brecol
from crosscohort.errors import UserError
from crosscohort.parameters import Parameters
from crosscohort.resources import find_study, read_parameters
from crosscohort.study import Study

SMALL = {
    "features": {
        "tetramers": {"name": "tetramer_profiles"},
        "CAP": {"name": "cluster_profiles", "clusters": 20},
    },
    "classifiers": [{"name": "svm", "tune": {"C": [1, 10]}}],
}


@pytest.fixture
def twin(tmp_path, monkeypatch):
    monkeypatch.setattr(brecol, "read", lambda options, context: brecol.simulate(options))

    def task(name=None, **changes):
        study = read_parameters(find_study("brecol"))["study"] | {"tetramers": SMALL} | changes
        return Study(Parameters(study=study, output=tmp_path, jobs=1)).task(name)

    return task


def test_brecol_prevalence_alone_scores_as_measured_with_scikit_learn(real_data, tmp_path):
    from sklearn.metrics import roc_auc_score

    benchmark = Benchmark(Study.load("brecol", output=tmp_path, offline=True).task())
    assert benchmark.sizes() == {"train": 865, "validation": 124, "test": 248, "holdout": 803}
    runs = benchmark.task.table.frame.assign(case=lambda runs: runs["diagnosis"] != "healthy")
    train, test = (runs[runs["split"] == part] for part in ("train", "test"))
    expected = roc_auc_score(test["case"], test["study"].map(train.groupby("study")["case"].mean()))
    assert benchmark.prevalence.test.out_of_fold.value == pytest.approx(expected)
    assert round(expected, 2) == 0.60


def test_neither_test_nor_holdout_labels_reach_the_choice(twin):
    first, second = Benchmark(twin()), Benchmark(twin())
    parts = first.train, first.test, first.holdout
    assert sorted(np.concatenate(parts)) == list(range(len(first.data)))
    assert not set(first.data.cohort[first.holdout]) & set(first.data.cohort[first.train])
    flipped = 1 - first.data.outcome
    flipped[first.train] = first.data.outcome[first.train]
    second.data = replace(second.data, outcome=flipped)
    assert first.chosen.recipe == second.chosen.recipe
    np.testing.assert_array_equal(first.chosen.holdout.score, second.chosen.holdout.score)
    assert first.chosen.holdout.noted("inner_split") == ["cohort"]
    assert first.chosen.development == max(each.development for each in first.candidates.values())


def test_a_class_that_is_a_study_is_resampled_by_study(twin):
    prevalence = Benchmark(twin("cancer_type")).prevalence
    assert (prevalence.test.headline.value, prevalence.holdout.headline.value) == (1.0, 0.5)
    assert len(set(prevalence.holdout.clusters)) == 4


def test_only_a_column_of_whole_cohorts_is_shown(twin):
    table = Benchmark(twin(tetramers={"describe": ["Year"]})).protocols()
    assert sorted(table["year"]) == [str(year) for year in range(2017, 2027)]
    with pytest.raises(UserError, match="'run' has more"):
        Benchmark(twin(tetramers={"describe": ["run"]})).protocols()


def test_the_quoted_model_is_the_best_on_test_and_not_on_the_holdout():
    rows = [["a", "0.9 ± 0.1", "0.55"], ["b", "0.8", "0.7"], ["c", "1", "not given"]]
    table = pd.DataFrame(rows, columns=["Method", "Type: test", "Type: holdout"])
    ((title, scores),) = report.quoted_scores([table], ["Type", "Other"]).items()
    assert list(scores.index) == ["a", "b"]
    assert re.findall(r"0\.\d+", report.quoted_best(scores, title, "study")) == ["0.90", "0.55"]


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


def test_it_needs_a_holdout(twin):
    with pytest.raises(UserError, match="split.holdout"):
        Benchmark(twin(split={}))
