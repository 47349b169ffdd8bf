import numpy as np
import pytest
import yaml

from crosscohort import resources
from crosscohort.errors import DataUnavailable, UserError
from crosscohort.models.recipe import Recipe
from crosscohort.parameters import Parameters
from crosscohort.study import Study
from tests.samples import ROLES, cohort_frame

PARAMETER_FILES = sorted(resources.ROOT.glob("params/**/*.yml"))
MINIMAL = "study: {name: mine, data: {path: t.csv}, outcome: y, positive: a, cohort: c"


@pytest.mark.parametrize("path", PARAMETER_FILES, ids=lambda path: path.stem)
def test_parameter_files_state_their_format(path):
    assert Study.load(path).name == path.stem
    assert resources.read_parameters(path)["study"]["format"] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINIMAL + "}\nsede: 1", "did you mean 'seed'"),
        (MINIMAL + ", subjects: s}", "did you mean 'subject'"),
        (MINIMAL + ", model: {name: svm, calibraton: none}}", "study.model: .*'calibration'"),
        (MINIMAL + ", tasks: {a: {data: {pth: x}}}}", "did you mean 'path'"),
        (MINIMAL + ", chapters: [03_groupd_cv]}", "did you mean '03_grouped_cv'"),
        (MINIMAL + ", cohort: d}", "repeated key 'cohort'"),
        (MINIMAL + ", format: 3}", "later release"),
        (MINIMAL.replace("mine", "../up") + "}", "study.name"),
        (MINIMAL, "not valid YAML"),
        ("a,b\n1,2", "not a parameter file"),
    ],
)
def test_mistakes_in_a_parameter_file_are_named(tmp_path, text, message):
    (path := tmp_path / "my.yml").write_text(text)
    with pytest.raises(UserError, match=message):
        Study.load(path)


def test_an_unknown_study_gets_a_suggestion():
    with pytest.raises(UserError, match="did you mean 'listeria'"):
        Study.load("listera")


def test_only_an_unedited_bundled_study_falls_back_to_its_twin(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSCOHORT_DATA", str(tmp_path))
    options = {"offline": True, "output": tmp_path}
    assert Study.load("listeria", **options).simulated
    values = resources.read_parameters(resources.find_study("listeria"))
    values["study"]["title"] = "My copy"
    (path := tmp_path / "my.yml").write_text(yaml.safe_dump(values))
    with pytest.raises(DataUnavailable):
        _ = Study.load(path, **options).task().data
    (tmp_path / "listeria").mkdir()
    (tmp_path / "listeria/ListeriaSoil.csv").write_text("not the pinned file")
    with pytest.raises(UserError, match="checksum"):
        _ = Study.load("listeria", **options).task().data


def test_listeria_gives_the_published_baseline(real_data, tmp_path):
    task = Study.load("listeria", offline=True, output=tmp_path, jobs=1).task()
    assert (len(task.data), len(task.data.cohorts), task.data.features.shape[1]) == (622, 210, 34)
    logistic = task.held_out(Recipe(name="logistic", params={"C": 1.0}))
    assert logistic.headline.value == pytest.approx(0.803, abs=0.02)
    assert np.unique(logistic.fold).size == 5


def study_of(folder, **keys):
    cohort_frame().to_csv(folder / "t.csv", index=False)
    spec = {"name": "mine", "data": {"path": "t.csv"}, "positive": "case"} | ROLES | keys
    return Study(Parameters(study=spec, folder=folder, output=folder))


def test_another_tasks_outcome_is_no_predictor_however_it_is_spelt(tmp_path):
    study = study_of(tmp_path, tasks={"disease": {}, "sex": {"outcome": "SEX", "positive": "F"}})
    assert study.task("sex").data.classes == ("M", "F")
    assert "sex" not in study.task("disease").data.features


def test_a_replication_keeps_the_threshold_of_one_half(tmp_path):
    tasks = {"disease": {}, "published": {"replication": True}}
    study = study_of(tmp_path, tasks=tasks, model="logistic")
    assert [study.task(name).recipe.threshold for name in tasks] == ["prevalence", 0.5]
