import json

import numpy as np
import pandas as pd
import pytest

from crosscohort.chapters.methylation.figures import drawn_probes
from crosscohort.chapters.methylation.gse42861 import PLANTED
from crosscohort.chapters.methylation.page import verdict
from crosscohort.chapters.methylation.requirements import check
from crosscohort.chapters.methylation.scan import scan
from crosscohort.chapters.methylation.settings import Filters
from crosscohort.chapters.methylation.study import open_comparison
from crosscohort.errors import UserError
from crosscohort.outputs import Outputs
from crosscohort.parameters import Parameters
from crosscohort.study import Study
from tests.methylation_files import random_betas, write_exports
from tests.notebook import run

IDS = [f"{number:03d}" for number in range(30)]


def facts(notebook):
    return json.loads((notebook.chapter.study.folder / "summary.json").read_bytes())["facts"]


def test_public_data_gives_limmas_counts_and_the_known_cascade(real_data, tmp_path):
    found = facts(run("09_methylation", output=str(tmp_path), quick=True))
    hits = [found[f"hits_{name}adjusted"] for name in ("un", "person_", "cell_")]
    assert hits == [172, 161, 0] and found["probes_tested"] == 500 - 29
    assert found["melon_probes_complete"] == 2107
    assert found["melon_share_incomplete"] == pytest.approx(70 / 2177)


def test_adjustment_leaves_the_twins_planted_probes(tmp_path, monkeypatch):
    monkeypatch.delenv("CROSSCOHORT_DATA", raising=False)
    notebook = run("09_methylation", output=str(tmp_path))
    hits = set(notebook.tests["cell_adjusted"].query("hit").index)
    assert set(notebook.scanned.probes.index[:PLANTED]) <= hits and len(hits) <= PLANTED + 3
    assert notebook.counts["hits"]["unadjusted"] > 5 * PLANTED
    assert facts(notebook)["adjusted_share_of_effect"] < 0.3
    probes = notebook.chapter.study.folder / "probes"
    sets = pd.read_csv(probes / "09-gene-sets.csv")
    assert list(sets.query("enriched")["set"]) == ["Simulated set 1"]
    Outputs(probes.parent).clear("09_methylation")
    assert not probes.exists()


@pytest.fixture
def own(tmp_path):
    rng = np.random.default_rng(0)
    columns = {"array": IDS, "status": ["ill", "well", "unsure"] * 10, "person": np.arange(30) // 3}
    table = pd.DataFrame(columns).assign(Age=rng.normal(50, 9, 30), site=np.arange(30) // 15)
    table.to_csv(tmp_path / "samples.csv", index=False)
    arrays = write_exports(tmp_path, IDS)

    def parameters(methylation=None, **changes):
        spec = {"name": "mine", "data": {"path": "samples.csv"}, "id": "array", "cohort": "site"}
        spec |= {"outcome": "status", "positive": "ill", "negative": "well", "chapters": ["09"]}
        spec |= {"methylation": {"arrays": arrays} | (methylation or {})} | changes
        return {"study": spec, "folder": str(tmp_path), "output": str(tmp_path / "runs")}

    return parameters


def opened(parameters):
    study = Study(Parameters.parse(parameters))
    arrays, groups = open_comparison(study.task(), study.spec.methylation)
    return arrays, groups.contrast(groups.adjustments), study.cache


def test_own_paired_study_adjusts_by_default_and_takes_its_thresholds(own, tmp_path):
    notebook = run("09_methylation", **own({"q": 0.9999, "fold_change": 5}, subject="person"))
    assert notebook.contrast.covariates == {"unadjusted": [], "adjusted": ["Age", "site"]}
    assert notebook.contrast.describe() == "ill (n = 10) against well (n = 10), within each person"
    assert notebook.counts["hits"].min() > 10 and not notebook.published["hit"].any()
    for name in "primary", "published":
        table = pd.read_csv(tmp_path / f"runs/mine/probes/09-{name}.csv", index_col="probe")
        assert table.loc["cg00000005", "genes"] == "GENE2"


def test_a_study_with_no_annotation_and_no_complete_probe_still_runs(own, tmp_path):
    betas = random_betas(IDS)
    betas["000"] = np.nan
    betas.to_csv(tmp_path / "betas.csv")
    found = facts(run("09_methylation", **own({"arrays": {"betas": "betas.csv"}})))
    assert (found["probes_tested"], found["hits_published_rule"]) == (200, 0)


@pytest.mark.parametrize(
    ("hits", "start", "end"),
    [
        ([0, 0], "None of 200 probes differs", "the same as with no adjustment."),
        ([9, 1], "1 of 200 probes differs", "against 9 with no adjustment."),
        ([2, 5], "5 of 200 probes differ ", "against 2 with no adjustment."),
    ],
)
def test_the_answer_leads_with_the_primary_model(own, hits, start, end):
    contrast = opened(own(cohort="Site"))[1]
    said = verdict(pd.Series(hits, list(contrast.designs)), contrast, 200, 0.05)
    assert said.startswith(start) and said.endswith(f"{end} The covariates are Age and site.")


def test_thinning_never_hides_a_hit_behind_another_probe():
    test = pd.DataFrame({"effect": [0.2] * 9 + [-3], "p": 1e-9, "hit": np.arange(10) == 7})
    drawn = drawn_probes(test)
    assert len(drawn) == 3 and list(drawn.query("hit").index) == [7]


def test_changed_groups_miss_the_cache(own):
    effects = []
    for positive, negative in ("ill", "well"), ("well", "ill"):
        arrays, contrast, cache = opened(own(positive=positive, negative=negative))
        effects.append(scan(arrays, contrast, cache=cache).fits["adjusted"]["effect"])
    np.testing.assert_allclose(effects[0], -effects[1])


def test_predicted_groups_leave_out_people_without_an_array(own, tmp_path, monkeypatch):
    cohort = pd.read_csv(tmp_path / "samples.csv", dtype={"array": str})
    cohort = cohort.assign(MET_ID=cohort["array"].mask(cohort.index < 4), predicted=[1, 0] * 15)
    monkeypatch.setattr("crosscohort.chapters.methylation.study.scored", lambda study: cohort)
    contrast = opened(own({"groups": "predicted", "id": "MET_ID"}))[1]
    assert contrast.describe() == "predicted positive (n = 13) against predicted negative (n = 13)"
    assert contrast.covariates["adjusted"] == ["Age"]
    assert any("no 'MET_ID': 4" in note for note in contrast.notes)


def test_a_misspelt_covariate_is_refused_before_the_run(own):
    with pytest.raises(UserError, match="did you mean 'Age'"):
        check(Study(Parameters.parse(own({"adjustments": {"adjusted": ["Agee"]}}))))


def annotated(own, tmp_path, suffixes, **files):
    """Sixty probes. The manifest puts the last five on X, and the mask lists the first ten."""
    betas = random_betas(IDS, probes=60)
    names = [betas.index + suffix for suffix in suffixes]
    chromosomes = ["chr1"] * 55 + ["chrX"] * 5
    manifest = {"IlmnID": names[1], "CHR": chromosomes, "MAPINFO": 1, "UCSC_RefGene_Name": "TP53"}
    texts = {
        "betas": betas.set_axis(names[0]).to_csv(),
        "manifest": pd.DataFrame(manifest).to_csv(index=False),
        "mask": "\n".join(names[2][:10]),
        "sets": "Repair\t\tTP53\n",
    }
    for name, text in (texts | files).items():
        (tmp_path / f"{name}.txt").write_text(text)
    arrays = {"betas": "betas.txt", "manifest": "manifest.txt", "gene_sets": ["sets.txt"]}
    arrays, contrast, _ = opened(own({"arrays": arrays | {"masks": {"my": "mask.txt"}}}))
    return scan(arrays, contrast, two_groups=False, jobs=1).passes(Filters())


@pytest.mark.parametrize("betas", ["", "_TC21"])
@pytest.mark.parametrize("manifest", ["", "_TC21"])
@pytest.mark.parametrize("mask", ["", "_TC21"])
def test_epic_v2_names_meet_plain_ones(own, tmp_path, betas, manifest, mask):
    passes = annotated(own, tmp_path, [betas, manifest, mask])
    assert list(np.flatnonzero(passes.all(axis=1))) == list(range(10, 55))


def test_a_mask_of_one_replicate_leaves_the_sites_others(own, tmp_path):
    passes = annotated(own, tmp_path, ["_BC11"] * 3, mask="cg00000001_BC11\ncg00000002_BC12")
    assert list(passes.index[~passes["Not in the my list"]]) == ["cg00000001_BC11"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"manifest": "Probe_ID\tCHR\tMAPINFO\ncg99\t1\t5\n"}, "'cg00000000'.*manifest.*'cg99'"),
        ({"mask": "cg99\n"}, "'cg00000000'.*my list.*'cg99'"),
        ({"sets": "Repair\t\t7157\n"}, "'7157'.*'TP53'"),
    ],
)
def test_annotation_that_matches_nothing_shows_both_sides(own, tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        annotated(own, tmp_path, [""] * 3, **files)


def test_each_filter_takes_its_own_share_of_readings(own, tmp_path):
    betas = random_betas(IDS, probes=4).rename({"cg00000000": "rs1"})
    p = betas * 0
    p.iloc[1, :2] = p.iloc[2, 0] = p.iloc[3, 0] = 0.5
    betas.iloc[2, 1] = np.nan
    betas.to_csv(tmp_path / "betas.csv"), p.to_csv(tmp_path / "p.csv")
    arrays, contrast, _ = opened(own({"arrays": {"betas": "betas.csv", "detection": "p.csv"}}))
    scanned = scan(arrays, contrast, two_groups=False, jobs=1)
    assert list(scanned.passes(Filters()).cummin(axis=1).sum()) == [3, 2, 1]
    assert scanned.passes(Filters(cg_only=False, max_missing=0.1)).all(axis=None)
