from dataclasses import replace

import numpy as np
import pytest

from crosscohort.chapters.ablation import figures as report
from crosscohort.chapters.ablation import variants as ablation
from crosscohort.chapters.ablation.settings import Ablation
from crosscohort.datasets.simulate import as_abundances
from crosscohort.engine.loop import Engine
from crosscohort.engine.plan import Split, make_plan
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.stats.auc import Estimate
from crosscohort.study import Study
from tests.samples import NAMES, cohort_frame, dataset

RIDGE = Recipe(name="logistic", params={"C": 0.1})


def ablate(variants, data):
    variants = Ablation.parse({"variants": variants}).variants
    return ablation.ablate(
        Engine(jobs=1, quick=True), data, make_plan(data, Split(), 0), RIDGE, variants
    )


@pytest.mark.parametrize("name", ["ibd", "ibd_shotgun"])
def test_each_bundled_variant_changes_what_the_model_sees(name, tmp_path, monkeypatch):
    monkeypatch.delenv("CROSSCOHORT_DATA", raising=False)
    study = Study.load(name, output=tmp_path, offline=True, jobs=1)
    task = study.task()
    plan = make_plan(task.data, Split(holdout="Simulated 1"), 0)
    reference, variants = ablation.ablate(
        study.engine, task.data, plan, task.recipe, study.spec.ablation.variants
    )
    predictions = {
        each.probability.tobytes() for each in [reference, *(v.result for v in variants)]
    }
    assert len(predictions) == len(variants) + 1
    assert all(
        variant.changed.startswith(("model", "columns", "values", "weights"))
        for variant in variants
    )


def test_what_changed_is_read_from_the_fitted_models():
    frame = cohort_frame()
    frame[NAMES] = as_abundances(frame[NAMES].fillna(0))
    _, variants = ablate(
        {
            "Log": {"transform": "log"},
            "Signal removed": {"without": "x[0-5]"},
            "Weighted": {"weights": ["classes"]},
            "Each person once": {"weights": ["subjects"]},
            "Filter that drops nothing": {"min_prevalence": 0.001},
            "Centred": {"batch": "centre", "transductive": True},
            "Neighbours": "knn",
        },
        dataset(frame),
    )
    assert {variant.title: variant.changed for variant in variants} == {
        "Log": "values",
        "Signal removed": "columns",
        "Weighted": "weights",
        "Each person once": "nothing",
        "Filter that drops nothing": "nothing",
        "Centred (transductive)": "values",
        "Neighbours": "model",
    }
    assert variants[1].gain.value < 0 and variants[4].gain == (0, 0, 0)
    assert (
        "with “Each person once” and “Filter that drops nothing”." in report.cautions(variants)[0]
    )


@pytest.mark.parametrize(
    ("gains", "tally", "named"),
    [
        ([(0.1, -0.1, 0.3), (-0.2, -0.5, 0.1)], "none clearly moves", "“0”, for one"),
        ([(-0.3, -0.7, 0.1), (-0.1, -0.2, -0.05)], "raises the AUC and 1 lowers", "“1”"),
        ([(-0.3, -0.4, -0.2), (0.1, 0.05, 0.2)], "1 clearly raises", "gain, +0.100"),
    ],
)
def test_only_a_clear_change_is_called_a_gain_or_a_loss(gains, tally, named):
    variants = [ablation.Variant(str(at), None, Estimate(*g), "") for at, g in enumerate(gains)]
    assert tally in report.tally(variants) and named in report.leading(variants)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transfrom": "log"}, "did you mean 'transform'"),
        ("forest", "Unknown model"),
        ({"without": ["x*", "sex"]}, "leaves no predictor"),
        ({"calibration": "isotonic"}, "cannot show a calibration"),
    ],
)
def test_bad_variants_are_refused(changes, message):
    with pytest.raises(UserError, match=message):
        ablate({"Bad": changes}, dataset())


def test_cohorts_of_one_class_each_have_no_auc_to_compare():
    data = dataset()
    plan = make_plan(data, Split(), 0)
    assert ablation.has_auc(plan, data)
    assert not ablation.has_auc(plan, replace(data, outcome=data.cohort_codes % 2))


def test_a_transform_is_offered_only_if_it_has_amounts_to_act_on():
    signed = dataset()
    amounts = signed.with_features(signed.numeric.abs())
    assert "Logarithms" in ablation.usual_variants(RIDGE, amounts)
    assert "Logarithms" not in ablation.usual_variants(RIDGE, signed)


def test_fold_seeds_give_distinct_partitions_of_whole_cohorts():
    data = dataset(cohort_frame(cohorts=7))
    plans = ablation.reshuffled_plans(data, make_plan(data, Split(), 0), Split(), 0, 5)
    partitions = {frozenset(frozenset(data.cohort[f.test]) for f in plan.folds) for plan in plans}
    assert len(partitions) == 5 and all(sum(map(len, each)) == 7 for each in partitions)
    scores = ablation.across_folds(Engine(jobs=1), data, RIDGE, plans)
    assert np.ptp(scores["Headline AUC"]) > 0
