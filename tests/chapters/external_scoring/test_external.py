import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

import crosscohort as cc
from crosscohort import resources
from crosscohort.api import model_folder
from crosscohort.chapters.external_scoring.external import external_validation, scored
from crosscohort.datasets.simulate import simulate_features, simulate_samples
from crosscohort.errors import UserError
from crosscohort.study import Study
from tests import survey_files as files
from tests.methylation_files import write_exports
from tests.notebook import run_notebook

RESTRICTED = Path(__file__).parents[3] / "params" / "restricted" / "insulin_knhanes_twb.yml"


@pytest.fixture(scope="module")
def tables():
    rng = np.random.default_rng(0)
    samples = simulate_samples(rng, ["control", "case"], cohorts=4)
    frame = samples.join(simulate_features(rng, samples, ["a", "b", "c"], signal=1))
    frame = frame.drop(columns="subject")
    return frame.iloc[:150], frame.iloc[150:]


def study_of(folder, trained, external, external_keys=None, **keys):
    trained.to_csv(folder / "trained.csv", index=False)
    external.to_csv(folder / "external.csv", index=False)
    spec = {"name": "mine", "data": {"path": "trained.csv"}, "model": "logistic"}
    spec |= {"outcome": "label", "positive": "case", "cohort": "cohort", "id": "sample"}
    spec |= {"external": {"data": {"path": "external.csv"}, "marker": "a"}, "chapters": ["08"]}
    spec["external"] |= external_keys or {}
    (folder / "mine.yml").write_text(yaml.safe_dump({"study": spec | keys}))
    return Study.load(folder / "mine.yml", output=folder / "runs", jobs=1)


def page_of(study, *edits):
    return run_notebook(
        "08_external_scoring", study.parameters.study, study.folder.parents[1], *edits
    )


def test_the_outcome_is_only_used_to_judge(tables, tmp_path):
    trained, external = tables
    blind = page_of(study_of(tmp_path, trained, external.drop(columns="label")))
    probability = blind.scores.table["probability"]
    assert "unknown" in blind.answer and "external_auc" not in blind.facts

    labelled = page_of(study_of(tmp_path, trained, external))
    pd.testing.assert_series_equal(labelled.scores.table["probability"], probability)
    area = roc_auc_score(external["label"] == "case", probability)
    assert labelled.facts["external_auc"] == pytest.approx(area)
    assert 0 < labelled.facts["external_marker_ks"] < 1


def test_the_model_in_the_cell_is_the_one_that_is_saved_and_scored(tables, tmp_path):
    study = study_of(tmp_path, *tables)
    edit = (
        "task.data.take(task.data.cohort != task.data.cohorts[0]), cc.CohortClassifier('lightgbm')"
    )
    page = page_of(study, ("task.data, task.model", edit))
    saved = cc.load_model(model_folder(study.task()))
    assert (saved.manifest.model, len(saved.manifest.training_cohorts)) == ("LightGBM", 2)
    np.testing.assert_allclose(
        page.validation.held_out.score, saved.score(tables[1]).table["probability"]
    )


@pytest.mark.parametrize("kind", ["correlation", "c_index"])
def test_a_number_or_a_time_is_scored_and_tested(tables, tmp_path, kind):
    died = {"died": lambda one: (one.index % 4 > 0).astype(int)}
    level = {"level": lambda one: np.exp(one["a"].rank(pct=True) + np.sin(one.index) / 2)}
    roles = {"outcome": "level", "continuous": True, "model": "linear"}
    if kind == "c_index":
        roles = {"outcome": None, "time": "level", "event": "died", "horizon": 2, "model": "cox"}
    both = [one.assign(**died, **level) for one in tables]
    keys = {"positive": None, "predictors": ["a", "b"], "external_keys": {"marker": None}}
    page = page_of(study_of(tmp_path, *both, **keys, **roles))
    assert page.facts[f"external_{kind}_low"] > page.development.kind.chance


def test_training_rows_are_scored_but_never_counted_as_a_test(tables, tmp_path):
    trained, external = tables
    study = study_of(tmp_path, trained, pd.concat([trained.head(20), external]))
    assert (len(scored(study)), len(external_validation(study).held_out.rows)) == (70, 50)


def test_the_outcome_is_found_however_the_external_table_spells_it(tables, tmp_path):
    trained, external = tables
    study = study_of(tmp_path, trained, external.rename(columns={"label": "Label"}))
    assert len(external_validation(study).held_out.outcome) == 50


@pytest.mark.parametrize("role", ["id", "subject"])
def test_training_people_measured_again_are_no_test(tables, tmp_path, role):
    trained, external = (one.rename(columns={"sample": "who"}) for one in tables)
    again = trained.head(40).copy()
    again[["a", "b", "c"]] += np.random.default_rng(0).normal(0, 0.3, (40, 3))
    roles = {"id": None, role: "who"}
    scoring = external_validation(
        study_of(tmp_path, trained, pd.concat([again, external]), **roles)
    )
    assert scoring.held_out.outcome.tolist() == (external["label"] == "case").tolist()
    assert "40 rows are training people's" in str(scoring.notes)


def test_ids_that_restart_are_reported_and_tested(tables, tmp_path):
    trained, external = tables
    external = external.assign(sample=trained["sample"][:50].to_numpy())
    scoring = external_validation(study_of(tmp_path, trained, external))
    assert len(scoring.held_out.outcome) == 50
    assert "50 rows share an id" in str(scoring.notes)


def test_the_external_table_is_read_with_trainings_codes_and_checked(tables, tmp_path):
    trained, external = (one.reset_index(drop=True) for one in tables)
    data = {"path": "trained.csv", "sentinels": [-9, "unknown"]}
    gaps = external.assign(a=external["a"].mask(external.index < 5))
    gaps.loc[10:12, "label"] = None
    coded = gaps.fillna({"a": -9, "label": "unknown"})
    blank = external_validation(study_of(tmp_path, trained, gaps, data=data))
    found = external_validation(study_of(tmp_path, trained, coded, data=data))
    assert found.headline == blank.headline

    rescaled = external.assign(b=100 * external["b"])
    with pytest.raises(UserError, match="'b' seems to have another unit"):
        scored(study_of(tmp_path, trained, rescaled))
    allowed = {"data": {"path": "external.csv"}, "allow": "b"}
    assert len(scored(study_of(tmp_path, trained, rescaled, external_keys=allowed))) == 50


@pytest.mark.parametrize(
    "keys",
    [
        {"positive": ["case", "relapse"], "negative": ["control", "polyp"]},
        {"where": {"label": ["case", "control"]}},
    ],
)
def test_the_external_classes_are_the_trained_ones(tables, tmp_path, keys):
    """Some of a class's values may be absent there, and an untrained value is in neither class."""
    trained, external = (one.reset_index(drop=True) for one in tables)
    trained.loc[:4, "label"], trained.loc[5:9, "label"] = "relapse", "polyp"
    external.loc[:9, "label"] = "unwell"
    revealed = external_validation(study_of(tmp_path, trained, external, **keys)).held_out
    assert revealed.outcome.tolist() == (external["label"][10:] == "case").tolist()


def test_the_saved_model_is_reused_until_its_recipe_or_data_change(tables, tmp_path):
    trained, external = tables
    first = scored(study := study_of(tmp_path, trained, external))
    written = (manifest := model_folder(study.task()) / "manifest.json").stat().st_ino
    scored(study_of(tmp_path, trained, external))
    assert manifest.stat().st_ino == written
    fewer = scored(study_of(tmp_path, trained.iloc[5:], external))
    assert not np.allclose(fewer["probability"], first["probability"])
    assert (
        manifest.parent.with_name("main.earlier-1").joinpath(manifest.name).stat().st_ino == written
    )
    strict = {"name": "logistic", "threshold": 0.9}
    cautious = scored(study_of(tmp_path, trained.iloc[5:], external, model=strict))
    assert cautious["predicted"].tolist() == (fewer["probability"] >= 0.9).tolist()


def restricted_design(folder):
    """The bundled file, pointed at generated files in the three surveys' layouts."""
    taiwan = files.people(200, seed=5).assign(age=40.0 + np.arange(200) % 30)
    files.write_taiwan_biobank(taiwan, folder / "data" / "twb", arrays=80)
    write_exports(folder / "data" / "twb", [f"MET{row:05}" for row in range(80)])
    (folder / "data" / "knhanes").mkdir()
    for year in (19, 20, 21):
        table = files.knhanes_frame(files.people(100, year), f"A{year}")
        files.write_knhanes(table, folder / "data" / "knhanes" / f"hn{year}_all.sav")
    files.write_nhanes(files.people(250, seed=6), folder / "data" / "nhanes")
    (folder / "data" / "mask.csv").write_text("probe\ncg00000001\n")
    text = RESTRICTED.read_text(encoding="utf-8")
    for real, generated in {
        ".sas7bdat": ".sav",
        "[1999, 2001, 2003, 2005, 2007, 2009, 2011]": "[2011]\n    nhanes_folder: data/nhanes",
        "public:methylation/gene_sets/ReactomePathways.gmt": "data/twb/sets.gmt",
        "public:methylation/cross_reactive/13059_2016_1066_MOESM1_ESM.csv": "data/mask.csv",
        "iterations: 371": "iterations: 20",
    }.items():
        assert real in text
        text = text.replace(real, generated)
    (path := folder / RESTRICTED.name).write_text(text, encoding="utf-8")
    return path


def test_the_restricted_design_runs_from_surveys_to_methylation(tmp_path):
    path = restricted_design(tmp_path)
    run = {"output": str(tmp_path / "runs"), "folder": str(tmp_path), "jobs": 1, "offline": True}
    study = Study.load(path, **run)
    tested = {name: [f.name for f in study.task(name).plan.folds] for name in study.spec.task_names}
    assert tested["insulin_resistance"] == ["KNHANES", "NHANES"] and len(tested["homa_ir"]) == 3

    for chapter in ("08_external_scoring", "09_methylation"):
        values = resources.read_parameters(path) | {"quick": False}
        run_notebook(chapter, values.pop("study"), tmp_path, **values)
    summary, cohort = json.loads((study.folder / "summary.json").read_bytes()), scored(study)
    assert summary["facts"]["external_n"] == len(cohort) and "external_auc" not in summary["facts"]
    assert cohort.dropna(subset="MET_ID")["predicted"].nunique() == 2
    assert set(summary["answers"]) == {"08_external_scoring", "09_methylation"}
