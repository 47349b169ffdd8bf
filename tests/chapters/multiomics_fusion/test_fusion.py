from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from crosscohort import Study, resources
from crosscohort.chapters.multiomics_fusion import page as fusion
from crosscohort.chapters.multiomics_fusion.analysis import balanced_error
from crosscohort.chapters.multiomics_fusion.figures import network_plot
from crosscohort.chapters.multiomics_fusion.markers import read_evidence
from crosscohort.errors import UserError
from crosscohort.stats.auc import Estimate
from tests.fusion_files import write_study
from tests.notebook import run_notebook

PLANTED = '["metabolomics 1", "metabolomics 2", "biochemistry 3"]'


def run(folder, *edits, **settings):
    study = resources.read_parameters(write_study(folder, 300))["study"]
    study["model"]["params"] |= {"n_estimators": 20, "min_samples_leaf": 5}
    study |= {"split": {"folds": 2}, "compare": [], "fusion": settings}
    return run_notebook("12_multiomics_fusion", study, folder, *edits)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return run(tmp_path_factory.mktemp("fusion"))


def test_the_published_size_loads_with_its_sentinels_as_gaps(tmp_path):
    task = Study.load(write_study(tmp_path), output=tmp_path / "runs").task()
    assert len(task.data) == 4596
    assert [len(block) for block in task.data.blocks.values()] == [50, 8, 8]
    diet = task.data.select(["diet"]).numeric
    assert diet.min().min() == 0
    assert diet.isna().to_numpy().mean() == pytest.approx(2 / 14, abs=0.01)
    assert len(task.plan.folds) == 15


def test_subsets_line_up_with_the_engines_predictions(page):
    assert (len(page.alone), len(page.combined), page.best) == (3, 3, "biochemistry")
    assert page.alone["biochemistry"].minus(page.alone["diet"]).low > 0.1
    assert page.facts["diablo_balanced_error_high"] < 0.5


def test_an_unlisted_fusion_borrows_the_others_preparation(page):
    assert page.preparation and page.preparation == page.late_fusion.estimator.preparation


def test_balanced_error_weighs_classes_equally(page):
    late = page.late.where((page.late.outcome == 1) | (page.late.rows % 4 == 0))
    expected = 1 - balanced_accuracy_score(late.outcome, late.called)
    assert balanced_error(late, late.called) == pytest.approx(expected)


def test_the_shared_axis_and_the_network_find_the_planted_link(page):
    facts, markers = page.facts, page.markers
    assert 0.5 < facts["canonical_correlation"] < facts["canonical_correlation_trained"]
    assert page.structure["biochemistry"].abs().idxmax() == "biochemistry 3"
    assert facts["shared_axis_auc_low"] < 0.5 < facts["shared_axis_auc_high"]
    edges = replace(markers, features=markers.features.assign(diablo=True)).network()
    assert set(edges["feature"][:3]) == {f"metabolomics {at}" for at in (1, 2, 3)}
    assert set(edges["other feature"][:3]) == {"biochemistry 3"}
    assert len(edges) < 6 and "biochemistry 3" in network_plot(edges).get_title("left")


def test_an_axis_that_follows_the_outcome_is_turned_towards_it(tmp_path):
    shift = f"task.data.features[{PLANTED}] -= 9 * task.data.outcome[:, None]\ndata, cv ="
    assert run(tmp_path, ("data, cv =", shift)).facts["shared_axis_auc_low"] > 0.9


def test_a_shared_axis_is_not_claimed_for_the_outcome_without_evidence():
    clear, unclear = Estimate(0.7, 0.6, 0.8), Estimate(0.2, -0.1, 0.55)
    assert "which tracks" in fusion.sharing("ab", clear, clear)
    assert "does not clearly track" in fusion.sharing("ab", clear, unclear)
    assert "track" not in fusion.sharing("ab", clear, Estimate(np.nan))
    assert "share no clear axis" in fusion.sharing("ab", unclear, clear)


def test_the_pair_its_ridge_and_borutas_rounds_can_be_set(page, tmp_path):
    loose = run(tmp_path, pair=["diet", "metabolomics"], ridge=[0, 0], boruta_rounds=25)
    facts, undecided = loose.facts, [one.markers.overlap()["Undecided"] for one in (page, loose)]
    assert facts["canonical_correlation"] < 0.2 < 0.4 < facts["canonical_correlation_trained"]
    assert undecided[0].sum() < undecided[1].sum()
    with pytest.raises(UserError, match="did you mean 'diet'"):
        run(tmp_path, pair=["diets", "metabolomics"])


def test_markers_are_set_against_the_evidence(page, tmp_path):
    path = tmp_path / "evidence.csv"
    path.write_text(
        "Marker,Direction,Pathway,pmid\n"
        "Biochemistry_1,Down,made up,\n"
        "biochemistry 1,none,made up,\n"
        "biochemistry 2,lower,made up,0001\n"
        "diet 1,up,made up,\n"
        "unmeasured,up,made up,\n"
    )
    table = page.markers.table(read_evidence(path)).dropna(subset="direction")
    assert sorted(zip(table["feature"], table["verdict"], strict=True)) == [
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


def test_imputing_by_class_fools_a_forest_but_not_a_linear_model(page, monkeypatch):
    monkeypatch.setattr(fusion, "NOISE_SHAPE", (1000, 8))
    areas = fusion.imputation_leak(page.late)
    sound, leaky = areas[fusion.NOISE_FOREST]
    assert leaky.low > 0.65 and sound.value == pytest.approx(0.5, abs=0.06)
    assert areas[fusion.NOISE_LINEAR][1].value == pytest.approx(0.5, abs=0.06)
    assert areas["diet, forest"][0].low < 0.5 and "metabolomics, forest" not in areas
    assert areas[fusion.WHOLE_STUDY][1].value > areas[fusion.WHOLE_STUDY][0].value
