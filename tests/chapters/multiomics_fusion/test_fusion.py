from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from crosscohort import Study
from crosscohort.chapters.multiomics_fusion import analysis as fusion
from crosscohort.chapters.multiomics_fusion import figures as report
from crosscohort.chapters.multiomics_fusion.markers import Markers, read_evidence
from crosscohort.chapters.multiomics_fusion.settings import Fusion
from crosscohort.engine.plan import Split, make_plan
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.stats.auc import Estimate
from tests.fusion_files import write_study


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fusion")
    task = Study.load(write_study(folder, 300), output=folder / "runs", quick=True, jobs=1).task()
    task.plan = make_plan(task.data, Split(folds=2, repeats=2), 0)
    return task


@pytest.fixture(scope="module")
def results(task):
    late, diablo, _ = fusion.recipes(task)
    small = late.params | {"n_estimators": 20, "min_samples_leaf": 5}
    return task.compare([late.replace(params=small), diablo.for_ranking()])


@pytest.fixture(scope="module")
def markers(task, results):
    return Markers.find(task, *results)


def test_the_published_size_loads_with_its_sentinels_as_gaps(tmp_path):
    task = Study.load(write_study(tmp_path), output=tmp_path / "runs").task()
    assert len(task.data) == 4596
    assert [len(block) for block in task.data.blocks.values()] == [50, 8, 8]
    diet = task.data.select(["diet"]).numeric
    assert diet.min().min() == 0
    assert diet.isna().to_numpy().mean() == pytest.approx(2 / 14, abs=0.01)
    assert len(task.plan.folds) == 15


def test_subsets_line_up_with_the_engines_predictions(results):
    late, diablo = results
    subsets = fusion.by_subset(late)
    assert len(subsets) == 7
    np.testing.assert_array_equal([*subsets.values()][-1].probability, late.probability)
    assert subsets["biochemistry",].minus(subsets["diet",]).low > 0.1
    assert fusion.vote_errors(diablo).at["centroid", "weighted"].high < 0.5


def test_balanced_error_weighs_classes_equally(results):
    late = results[0].where((results[0].outcome == 1) | (results[0].rows % 4 == 0))
    expected = 1 - balanced_accuracy_score(late.outcome, late.called)
    assert fusion.balanced_error(late, late.called) == pytest.approx(expected)


def test_the_shared_axis_and_the_network_find_the_planted_link(task, markers):
    shared = fusion.shared_axis(task, None)
    assert 0.5 < shared.held_out.value < shared.trained
    assert shared.structure["biochemistry"].abs().idxmax() == "biochemistry 3"
    assert shared.auc.low < 0.5 < shared.auc.high
    picked = markers.features.assign(diablo=True)
    edges = replace(markers, features=picked).network()
    assert set(edges["feature"][:3]) == {f"metabolomics {at}" for at in (1, 2, 3)}
    assert set(edges["other feature"][:3]) == {"biochemistry 3"}
    assert len(edges) < 6
    assert len(report.network(edges)[1]) == len(edges)


def test_an_axis_that_follows_the_outcome_is_turned_towards_it(tmp_path):
    task = Study.load(write_study(tmp_path, 200), output=tmp_path / "runs", quick=True).task()
    features = task.data.features.copy()
    features[["metabolomics 1", "metabolomics 2", "biochemistry 3"]] -= (
        9 * task.data.outcome[:, None]
    )
    task.data = task.data.with_features(features)
    assert fusion.shared_axis(task, None).auc.low > 0.9


def test_a_shared_axis_is_not_claimed_for_the_outcome_without_evidence():
    clear, unclear = Estimate(0.7, 0.6, 0.8), Estimate(0.2, -0.1, 0.55)
    assert "which tracks" in report.sharing("ab", clear, clear)
    assert "does not clearly track" in report.sharing("ab", clear, unclear)
    assert "track" not in report.sharing("ab", clear, Estimate(np.nan))
    assert "share no clear axis" in report.sharing("ab", unclear, clear)


def test_the_pair_and_its_ridge_can_be_set(task, monkeypatch):
    def axis(**settings):
        spec = task.study.spec.model_copy(update={"fusion": Fusion(**settings)})
        monkeypatch.setattr(task.study, "spec", spec)
        return fusion.shared_axis(task, None)

    pair = ("diet", "metabolomics")
    loose, tight = (axis(pair=pair, ridge=(ridge, ridge)) for ridge in (0, 100))
    assert tuple(loose.structure) == pair
    assert loose.trained > tight.trained
    assert loose.held_out.value < 0.2 < 0.4 < loose.trained
    with pytest.raises(UserError, match="did you mean 'diet'"):
        axis(pair=("diets", "metabolomics"))


def test_fewer_boruta_rounds_leave_more_undecided(task, results, markers, monkeypatch):
    spec = task.study.spec.model_copy(update={"fusion": Fusion(boruta_rounds=25)})
    monkeypatch.setattr(task.study, "spec", spec)
    brief = Markers.find(task, *results)
    assert brief.overlap()["Undecided"].sum() > markers.overlap()["Undecided"].sum()


def test_votes_share_a_column_only_if_they_agree():
    same = pd.DataFrame([[Estimate(0.3, 0.2, 0.4)] * 2], ["max"], ["weighted", "majority"])
    assert list(report.votes(same)) == ["Rule", "Weighted or majority vote"]
    other = same.assign(majority=[Estimate(0.35, 0.2, 0.4)])
    assert list(report.votes(other)) == ["Rule", "Weighted vote", "Majority vote"]


def test_markers_are_set_against_the_evidence(markers, tmp_path):
    path = tmp_path / "evidence.csv"
    path.write_text(
        "Marker,Direction,Pathway,pmid\n"
        "Biochemistry_1,Down,made up,\n"
        "biochemistry 1,none,made up,\n"
        "biochemistry 2,lower,made up,0001\n"
        "diet 1,up,made up,\n"
        "unmeasured,up,made up,\n"
    )
    table = report.marker_table(markers.table(read_evidence(path)), "CRC").dropna(
        subset="Published"
    )
    assert sorted(zip(table["Marker"], table["Verdict"], strict=True)) == [
        ("biochemistry 1", "agrees"),
        ("biochemistry 1", "disagrees"),
        ("biochemistry 2", "disagrees"),
        ("diet 1", "not seen here"),
        ("unmeasured", "not among the features"),
    ]
    assert table["PMID"].dropna().tolist() == ["0001"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("marker,direction,pathway\nx,up,y\n", "needs the columns 'PMID'"),
        ("marker,direction,pathway,PMID\nx,highr,y,1\n", "did you mean 'higher'"),
        ("marker,direction,pathway,PMID\nx,,y,1\n", "needs a marker and a direction"),
    ],
)
def test_a_bad_evidence_file_is_named(tmp_path, text, message):
    (path := tmp_path / "evidence.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_evidence(path)


def test_imputing_by_class_fools_a_forest_but_not_a_linear_model(task, results, monkeypatch):
    monkeypatch.setattr(fusion, "NOISE_SHAPE", (1000, 8))
    areas = fusion.imputation_leak(task, results[0].recipe)
    forest, linear = areas["Simulated noise, forest"], areas["Simulated noise, logistic"]
    assert forest["By class"].low > 0.65
    assert forest["In-fold"].value == pytest.approx(0.5, abs=0.06)
    assert linear["By class"].value == pytest.approx(0.5, abs=0.06)
    assert areas["diet, forest"]["In-fold"].low < 0.5
    assert "metabolomics, forest" not in areas
    whole = areas[fusion.WHOLE_STUDY]
    assert whole["By class"].value > whole["In-fold"].value


def test_a_block_of_categories_has_no_gaps_to_fill(task):
    assert fusion.has_gaps(diet := task.data.select(["diet"]))
    assert not fusion.has_gaps(diet.with_features(diet.features.astype("category")))


def test_an_unlisted_fusion_borrows_the_others_preparation(task, monkeypatch):
    monkeypatch.setattr(task, "spec", task.spec.model_copy(update={"compare": []}))
    late, diablo, joined = fusion.recipes(task)
    assert diablo == Recipe(name="diablo", params={"preparation": late.params["preparation"]})
    assert joined.title == "Concatenation"
