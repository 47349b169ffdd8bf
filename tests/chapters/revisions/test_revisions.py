import json

import numpy as np
import pytest
import yaml

import crosscohort as cc
from crosscohort.book.runner import run_studies
from crosscohort.chapters.revisions.requirements import check
from crosscohort.chapters.revisions.revise import with_predictors
from crosscohort.chapters.revisions.settings import Revision
from crosscohort.parameters import Parameters
from tests.chapters.cells import RIDGE, STUDY, run_cells
from tests.samples import NAMES, cohort_frame, dataset, study_of

REVISIONS = {
    "Without one": {"drop_cohorts": ["simulated 2"]},
    "Women": {"where": {"Sex": "F"}},
    "Middle-aged": {"where": {"age": {"at_least": 40, "below": 60}}},
    "Fewer": {"without": ["x[0-5]"]},
    "With marker": {"add": ["marker"]},
    "Marker alone": {"predictors": ["marker"]},
    "One cohort": {"where": {"cohort": "Simulated 1"}},
}
KEYS = {"describe": ["age"], "exclude": ["marker"], "model": RIDGE | {"columns": NAMES}}


@pytest.fixture(scope="module")
def frame():
    frame, rng = cohort_frame(subjects=60, signal=0.4), np.random.default_rng(1)
    frame["marker"] = 2 * (frame["label"] == "case") + rng.normal(size=len(frame))
    return frame.assign(age=rng.integers(20, 80, len(frame)))


@pytest.fixture(scope="module")
def ran(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("revised")
    return run_cells("16_revisions", frame, folder, revisions=REVISIONS, **KEYS)


@pytest.mark.parametrize(
    ("title", "rows", "columns"),
    [
        ("Without one", "cohort != 'Simulated 2'", NAMES),
        ("Women", "sex == 'F'", NAMES),
        ("Middle-aged", "40 <= age < 60", NAMES),
        ("Fewer", "age > 0", NAMES[6:]),
        ("With marker", "age > 0", [*NAMES, "marker"]),
        ("Marker alone", "age > 0", ["marker"]),
    ],
)
def test_a_revision_equals_the_study_of_an_edited_table(ran, frame, title, rows, columns):
    revised, same_rows = ran.pairs[title]
    edited = frame.query(rows)
    expected = cc.cross_validate(RIDGE, dataset(edited, predictors=columns))
    np.testing.assert_allclose(revised.score, expected.score, atol=1e-4)
    np.testing.assert_array_equal(same_rows.score, ran.original.score[edited.index])
    assert ran.table.loc[f"{title} (post hoc)", "Rows"] == len(edited)


def test_the_answer_keeps_the_original_and_owns_up_to_a_revision_that_failed(ran):
    assert f"scores {ran.original.headline}, and remains the result" in ran.answer
    assert "“With marker (post hoc)” (+0." in ran.answer
    assert "1 revision could not be scored" in ran.answer and "none is left to train" in ran.text


@pytest.mark.parametrize(
    ("revision", "message"),
    [
        ({}, "Give `drop_cohorts`"),
        ({"drop_cohorts": ["Simulated 9"]}, "Simulated 9"),
        ({"where": {"sexx": "F"}}, "did you mean 'sex'"),
        ({"where": {"sex": {"below": 3}}}, "needs numbers"),
        ({"where": {"age": {"above": 3}}}, "Unknown key 'above'"),
        ({"where": {"age": {"at_least": 99}}}, "fewer than 5 people"),
        ({"without": ["x*"]}, "leaves no predictor"),
        ({"add": ["label"]}, "cannot be a predictor"),
        ({"add": ["giveaway"]}, "giveaway"),
    ],
)
def test_a_bad_revision_is_refused_before_any_fit(frame, revision, message):
    study = STUDY | KEYS | {"exclude": ["giveaway"], "revisions": {"Bad": revision}}
    with pytest.raises(cc.UserError, match=message):
        check(cc.Study(Parameters.parse({"study": study}), frame.assign(giveaway=frame["label"])))


def test_adding_a_revision_runs_nothing_else_and_changes_nothing_else(frame, tmp_path):
    frame.to_csv(tmp_path / "table.csv", index=False)
    base = {"name": "mine", "data": {"path": "table.csv"}, "chapters": ["03"]} | STUDY | KEYS
    out = tmp_path / "runs"

    def run(**keys):
        (tmp_path / "mine.yml").write_text(yaml.safe_dump({"study": base | keys}), "utf-8")
        study = cc.Study.load(tmp_path / "mine.yml", output=out, offline=True, quick=True, jobs=1)
        steps = []
        assert not run_studies([study], lambda _, __, doing: steps.append(doing))
        cc.saved_model(study.task())
        files = [*out.glob("mine/**/03*"), *out.glob("mine/models/**/*.*")]
        summary = json.loads((study.folder / "summary.json").read_text("utf-8"))
        return steps[:-1], {path: path.stat().st_mtime_ns for path in files}, summary["tasks"]

    _, files, tasks = run()
    folds = set(out.glob(".cache/**/*.npz"))
    assert run(revisions={"A": REVISIONS["Without one"]}) == (["16_revisions"], files, tasks)
    assert len(set(out.glob(".cache/**/*.npz")) - folds) == 3  # The revision's folds alone.
    assert run(revisions={"A": REVISIONS["Women"]}) == (["16_revisions"], files, tasks)


def test_an_existing_test_can_be_added_to_the_predictors(frame, tmp_path):
    task = study_of(frame, tmp_path, against=["marker"]).task()
    _, data = with_predictors(Revision(add=["marker"]), task, task.model, task.data)
    assert list(data.features) == [*task.data.features, "marker"]
