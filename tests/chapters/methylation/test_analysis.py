import numpy as np
import pandas as pd
import pytest

from crosscohort.chapters.methylation import figures as report
from crosscohort.chapters.methylation.analysis import differential, further
from crosscohort.chapters.methylation.simulate import PLANTED
from crosscohort.errors import UserError
from crosscohort.parameters import Parameters
from crosscohort.study import Study
from tests.methylation_files import write_exports


def bundled(tmp_path):
    return Study.load("methylation", output=tmp_path, offline=True, quick=True, jobs=1)


def test_public_data_gives_limmas_counts_and_the_known_cascade(real_data, tmp_path):
    study = bundled(tmp_path)
    result, melon = differential(study), further(study)["melon"]
    assert list(result.counts["before_masks"]) == [172, 161, 0]
    assert result.kept.sum() == 500 - 29
    steps = melon.cascade(melon.published_filters)[1]["Probes left"]
    assert list(steps.iloc[[0, 1, 2, -1]]) == [3363, 2217, 2177, 2107]
    assert melon.incomplete == pytest.approx(70 / 2177)


def test_adjustment_leaves_the_twins_planted_probes(tmp_path, monkeypatch):
    monkeypatch.delenv("CROSSCOHORT_DATA", raising=False)
    result = differential(bundled(tmp_path))
    hits = set(result.models["cell_adjusted"].query("hit").index)
    planted = set(result.scanned.index[:PLANTED])
    assert planted <= hits and len(hits) <= PLANTED + 3
    assert result.counts["hits"]["unadjusted"] > 5 * PLANTED
    assert list(result.enrichment("cell_adjusted").query("enriched")["set"]) == ["Simulated set 1"]
    effect, width = result.shrinkage()
    assert effect < 0.3 and width < 1.5
    assert "comes with the cell-adjusted model" in report.verdict(
        result.counts, result.contrast, result.kept.sum(), 0.05
    )


@pytest.fixture
def own(tmp_path):
    rng, ids = np.random.default_rng(0), [f"{number:03d}" for number in range(30)]
    columns = {"array": ids, "status": ["ill", "well", "unsure"] * 10, "person": np.arange(30) // 2}
    table = pd.DataFrame(columns).assign(Age=rng.normal(50, 9, 30), site=np.arange(30) % 2)
    table.to_csv(tmp_path / "samples.csv", index=False)
    arrays = write_exports(tmp_path, ids)

    def study(methylation=None, **changes):
        spec = {"name": "mine", "data": {"path": "samples.csv"}, "id": "array", "cohort": "site"}
        spec |= {"outcome": "status", "positive": "ill", "negative": "well", "chapters": ["09"]}
        spec |= {"methylation": {"arrays": arrays} | (methylation or {})} | changes
        return Study(Parameters(study=spec, folder=tmp_path, output=tmp_path / "runs", jobs=1))

    return study


def test_own_study_adjusts_for_age_and_cohort_by_default(own):
    result = differential(own())
    assert result.contrast.covariates == {"unadjusted": [], "adjusted": ["Age", "site"]}
    assert result.contrast.describe() == "ill (n = 10) against well (n = 10)"
    assert result.annotated("adjusted").loc["cg00000005", "genes"] == "GENE2"
    assert result.published.loc["cg00000005", "genes"] == "GENE2"


@pytest.mark.parametrize(
    ("hits", "start", "end"),
    [
        ([0, 0], "None of 200 probes differs", "the same as with no adjustment."),
        ([9, 1], "1 of 200 probes differs", "against 9 with no adjustment."),
        ([2, 5], "5 of 200 probes differ ", "against 2 with no adjustment."),
    ],
)
def test_the_answer_leads_with_the_primary_model(own, hits, start, end):
    contrast = differential(own()).contrast
    said = report.verdict(pd.DataFrame({"hits": hits}, list(contrast.designs)), contrast, 200, 0.05)
    assert said.startswith(start)
    assert said.endswith(f"{end} The covariates are Age and site.")


def test_thinning_never_hides_a_hit_behind_another_probe(own):
    result = differential(own())
    table = result.published.assign(log2_fold_change=0.2, mann_whitney_p=1e-9, hit=False)
    table.loc["cg00000007", ["log2_fold_change", "hit"]] = 0.2000001, True
    table.loc["cg00000008", "log2_fold_change"] = -3
    drawn = report.published_volcano(table, result.contrast, 0.05, 0.2)[1]
    assert len(drawn) == 3
    assert list(drawn.query("hit")["probe"]) == ["cg00000007"]


def test_the_cohort_is_adjusted_for_however_it_is_spelt(own):
    assert differential(own(cohort="Site")).contrast.covariates["adjusted"] == ["Age", "site"]


def test_the_thresholds_can_be_set(own):
    loose, large = (differential(own({"q": 0.9999, "fold_change": size})) for size in (0, 5))
    assert loose.counts["hits"].min() > 10 and loose.published["hit"].sum() > 10
    assert not large.published["hit"].any()


def test_changed_groups_miss_the_cache(own):
    effects = [
        differential(own(positive=positive, negative=negative)).models["adjusted"]["effect"]
        for positive, negative in [("ill", "well"), ("well", "ill")]
    ]
    np.testing.assert_allclose(effects[0], -effects[1])


def test_predicted_groups_leave_out_people_without_an_array(own, tmp_path, monkeypatch):
    cohort = pd.read_csv(tmp_path / "samples.csv", dtype={"array": str})
    cohort = cohort.assign(MET_ID=cohort["array"].mask(cohort.index < 4), predicted=[1, 0] * 15)
    monkeypatch.setattr(
        "crosscohort.chapters.external_scoring.external.scored", lambda study: cohort
    )
    contrast = differential(own({"groups": "predicted", "id": "MET_ID"})).contrast
    assert contrast.describe() == "predicted positive (n = 13) against predicted negative (n = 13)"
    assert contrast.covariates["adjusted"] == ["Age"]
    assert any("no 'MET_ID': 4" in note for note in contrast.notes)


def test_repeated_people_are_refused(own):
    with pytest.raises(UserError, match="independent"):
        differential(own(subject="person"))


def test_a_manifest_for_other_probes_is_named(own, tmp_path):
    (tmp_path / "Epic_annotation.tsv").write_text("Probe_ID\tCHR\tMAPINFO\ncg99\t1\t5\n")
    with pytest.raises(UserError, match="On an autosome"):
        differential(own()).cascade()
