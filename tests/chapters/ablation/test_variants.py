import pandas as pd
import pytest

import crosscohort as cc
from crosscohort.chapters.ablation import variants as ablation
from crosscohort.chapters.ablation.page import Page, leading, variant_table
from crosscohort.chapters.ablation.settings import Ablation
from crosscohort.datasets.simulate import as_abundances
from crosscohort.stats.auc import Estimate
from tests.chapters.cells import RIDGE, run_cells
from tests.samples import NAMES, cohort_frame, dataset


@pytest.mark.parametrize("name", ["ibd", "ibd_shotgun"])
def test_each_bundled_variant_changes_the_predictions(name, tmp_path, monkeypatch):
    monkeypatch.delenv("CROSSCOHORT_DATA", raising=False)
    study = cc.Study.load(name, output=tmp_path, offline=True, jobs=1)
    task, changes = study.task(), [{}, *study.spec.ablation.variants.values()]
    plan = cc.HoldOut(["Simulated 1"]).plan(task.data)
    model = study.spec.ablation.model or task.recipe
    recipes = [ablation.vary(model, change, task.data).for_ranking() for change in changes]
    results = [study.engine.cross_validate(task.data, recipe, plan) for recipe in recipes]
    assert len({result.probability.tobytes() for result in results}) == len(changes)


def test_what_changed_is_read_from_the_fitted_models_and_a_failure_ends_nothing(tmp_path):
    frame = cohort_frame()
    frame[NAMES] = as_abundances(frame[NAMES].fillna(0))
    variants = {
        "Log": {"transform": "log"},
        "Broken": {"params": {"C": -1}},
        "Signal removed": {"without": "x[0-5]"},
        "Weighted": {"weights": ["classes"]},
        "Filter that drops nothing": {"min_prevalence": 0.001},
        "Centred": {"batch": "centre", "transductive": True},
        "Neighbours": "knn",
    }
    ran = run_cells("05_ablation", frame, tmp_path, ablation={"variants": variants})
    assert variant_table(ran.results).set_index("Variant")["What changed"].to_dict() == {
        "Reference": "–",
        "Log": "values",
        "Signal removed": "columns",
        "Weighted": "weights",
        "Filter that drops nothing": "nothing",
        "Centred (transductive)": "values",
        "Neighbours": "model",
    }
    assert ran.facts["main_signal_removed_change"] < 0 < ran.facts["fold_seed_auc_range"]
    assert "“Broken” failed" in ran.text and "changed with “Filter that drops nothing”" in ran.text


def test_cohorts_of_one_class_each_have_nothing_to_compare(tmp_path):
    frame = cohort_frame()
    frame["label"] = frame["cohort"].str[-1].map({"1": "case", "2": "case"}).fillna("control")
    assert "nothing to compare" in run_cells("05_ablation", frame, tmp_path).answer


@pytest.mark.parametrize(
    ("gains", "tally", "named"),
    [
        ([(0.1, -0.1, 0.3), (-0.2, -0.5, 0.1)], "none clearly moves", ""),
        ([(-0.3, -0.7, 0.1), (-0.1, -0.2, -0.05)], "and 1 lowers", "The largest loss, -0.100"),
        ([(-0.3, -0.4, -0.2), (0.1, 0.05, 0.2)], "1 clearly raises", "The largest gain, +0.100"),
    ],
)
def test_only_a_clear_change_is_called_a_gain_or_a_loss(gains, tally, named):
    comparison = pd.DataFrame(gains, columns=["difference", "difference_low", "difference_high"])
    assert tally in Page.tally(comparison)
    assert leading({at: Estimate(*gain) for at, gain in enumerate(gains)})[:24] == named


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transfrom": "log"}, "did you mean 'transform'"),
        ("forest", "Unknown model"),
        ({"without": ["x*", "sex"]}, "leaves no predictor"),
        ({"columns": ["sexx"]}, "did you mean 'sex'"),
        ({"calibration": "isotonic"}, "cannot show a calibration"),
    ],
)
def test_bad_variants_are_refused(changes, message):
    with pytest.raises(cc.UserError, match=message):
        checked = Ablation.parse({"variants": {"Bad": changes}}).variants["Bad"]
        ablation.variant_of(RIDGE, checked, dataset())


def test_a_transform_is_offered_only_if_it_has_amounts_to_act_on():
    signed = dataset()
    amounts = signed.with_features(signed.numeric.abs())
    assert "Logarithms" in ablation.usual_variants(RIDGE, amounts)
    assert "Logarithms" not in ablation.usual_variants(RIDGE, signed)


def test_reshuffled_splitters_give_distinct_partitions_of_whole_cohorts():
    data = dataset(cohort_frame(cohorts=7))
    splitters = ablation.reshuffled_splitters(cc.LeaveOneCohortOut(), data, 5, 0)
    folds = [splitter.plan(data).folds for splitter in splitters]
    partitions = {frozenset(frozenset(data.cohort[f.test]) for f in each) for each in folds}
    assert len(partitions) == 5 and all(sum(map(len, each)) == 7 for each in partitions)
