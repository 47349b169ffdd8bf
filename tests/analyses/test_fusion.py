import numpy as np
import pytest

from crosscohort import Study
from crosscohort.analyses import fusion
from crosscohort.analyses.markers import Markers, read_evidence
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.report import fusion as report
from crosscohort.validation.plan import Split, make_plan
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


def test_balanced_error_weighs_classes_equally():
    assert fusion.balanced_error(np.array([0, 0, 0, 1]), np.zeros(4, int)) == 0.5


def test_the_shared_axis_and_the_network_find_the_planted_link(task, markers):
    shared = fusion.shared_axis(task, None)
    assert 0.5 < shared.held_out.value < shared.trained
    assert shared.structure["biochemistry"].abs().idxmax() == "biochemistry 3"
    picked = markers.features.assign(diablo=True)
    edges = Markers(task, picked, markers.values, markers.loadings).network()
    assert set(edges["feature"][:3]) == {f"metabolomics {at}" for at in (1, 2, 3)}
    assert set(edges["other feature"][:3]) == {"biochemistry 3"}
    assert len(edges) < 6
    assert len(report.network(edges)[1]) == len(edges)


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


def test_imputing_by_class_fools_a_forest_but_not_a_linear_model(task, monkeypatch):
    monkeypatch.setattr(fusion, "NOISE_SHAPE", (1000, 8))
    areas = fusion.imputation_leak(task)
    forest, linear = areas["Simulated noise, forest"], areas["Simulated noise, logistic"]
    assert forest["By class"].low > 0.65
    assert forest["In-fold"].value == pytest.approx(0.5, abs=0.06)
    assert linear["By class"].value == pytest.approx(0.5, abs=0.06)
    assert areas["diet, forest"]["In-fold"].low < 0.5


def test_an_unlisted_fusion_borrows_the_others_preparation(task, monkeypatch):
    monkeypatch.setattr(task, "spec", task.spec.model_copy(update={"compare": []}))
    late, diablo, joined = fusion.recipes(task)
    assert diablo == Recipe(name="diablo", params={"preparation": late.params["preparation"]})
    assert joined.title == "Concatenation"
