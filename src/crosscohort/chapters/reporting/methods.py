"""A methods paragraph and a provenance table, written from what ran."""

import platform
from importlib.metadata import version

import pandas as pd

from crosscohort.cache import digest
from crosscohort.engine.held_out import HeldOut
from crosscohort.models import catalogue
from crosscohort.models.recipe import Recipe
from crosscohort.report import words
from crosscohort.report.inventory import sample

_IMPUTATIONS = {"median": "median imputation", "knn": "nearest-neighbour imputation"}
_TRANSFORMS = {
    "log": "log transformation",
    "sqrt": "square-root transformation",
    "clr": "centred log-ratio transformation",
    "presence": "reduction to presence or absence",
}


def preprocessing(result: HeldOut) -> str:
    """The steps before the estimator, for each member of a vote together."""
    steps, gaps = [], result.recipe.offered(result.data).isna().any(axis=None)
    for each in (option for voter in result.recipe.voters() for _, option in voter.candidates()):
        needs = each.input
        steps += [
            each.represent and f"learning of {each.represent['name'].replace('_', ' ')}",
            needs == "raw" and "the model's own preparation",
            needs != "raw" and gaps and _IMPUTATIONS[each.impute],
            each.relative and "conversion to relative abundance",
            each.min_prevalence and f"removal of features seen in under {each.min_prevalence:.0%}",
            _TRANSFORMS.get(each.transform),
            needs == "scaled" and "standardisation",
            each.batch and f"{'transductive ' * each.transductive}batch correction ({each.batch})",
            each.select_l1 and f"L1 selection (C = {each.select_l1:g})",
            each.top_k and f"selection of the top {each.top_k} by SHAP",
            each.pca and "principal components",
        ]
    if not (listed := words.joined(dict.fromkeys(filter(None, steps)))):
        return "The predictors were used as they are."
    return f"Preparation, learned within each training fold, was {listed}."


def model(result: HeldOut) -> str:
    recipe, members = result.recipe, []
    for each in recipe.voters():
        if "name" in each.tune or each.name == "custom":
            members.append(each.title)
            continue
        settings = dict(catalogue.entry(each.name).params) | each.params
        listed = ", ".join(f"{key} = {value}" for key, value in settings.items())
        members.append(catalogue.entry(each.name).title + f" ({listed})" * bool(listed))
    text = members[0] if len(members) == 1 else f"the mean of {words.joined(members)}"
    keys = dict.fromkeys(key for fold in result.details for key in fold["chosen"])
    tuned = ["the model itself" if key == "name" else key for key in keys]
    if result.noted("rounds"):
        tuned.append("the number of boosting rounds")
    tuning = f", with {words.joined(tuned)} chosen on inner folds" if tuned else ""
    return f"The declared model was {text}{tuning}."


def weighting(recipe: Recipe, cohort: str) -> str:
    names = {
        "subjects": "the subjects",
        "cohorts": f"the {words.plural(cohort)}",
        "cohort_classes": f"the classes within each {cohort}",
        "classes": "the classes overall",
    }
    equal = [names[key] for key in names if any(key in each.weights for each in recipe.voters())]
    if not equal:
        return "Training rows were neither weighted nor resampled."
    return f"Training rows were weighted to balance {words.joined(equal)}; test rows were not."


def calibration(result: HeldOut) -> str:
    method = {"sigmoid": "logistic", "isotonic": "isotonic"}.get(result.recipe.calibration)
    if method is None:
        return "Probabilities were not calibrated."
    return f"Probabilities were calibrated by {method} regression on inner held-out predictions."


def threshold(result: HeldOut) -> str:
    if not result.data.binary:
        return "Each row was given its most probable class."
    rule = result.recipe.threshold
    if isinstance(rule, float):
        return f"Rows were called {result.data.classes[1]} from a probability of {rule:g}."
    chosen, measure = result.noted("threshold"), {"f1": "F1", "youden": "Youden's index"}[rule]
    return f"Thresholds ({chosen[0]:.2f} to {chosen[-1]:.2f}) maximised {measure} on inner folds."


def pooling(result: HeldOut, cohort: str) -> str:
    if result.plan.headline == "out_of_fold":
        return words.headline_method(result, cohort)
    clustered = ", clustered by subject" * result.data.subjects_repeat
    lone = len(result.unscored)
    return (
        f"The AUC in each {cohort} (DeLong variance{clustered}) was pooled on the logit scale by "
        "random effects (REML, with a Hartung-Knapp interval that is never narrower than the "
        "common-effect one)."
    ) + f" With only one class, {words.count(lone, cohort)} gave no AUC." * bool(lone)


def paragraphs(result: HeldOut, others: list[HeldOut], cohort: str, *, quick: bool) -> str:
    """The data and the model; its training; its testing."""
    inner = [cohort if unit == "cohort" else unit for unit in result.noted("inner_split")]
    offered, plan = result.recipe.offered(result.data).shape[1], result.plan
    parts = [
        [
            f"We analysed {sample(result.data)}.",
            model(result),
            f"It was offered {words.count(offered, 'predictor')}." * bool(offered),
            "This was a quick run, with fewer trees and repeats than those declared." * quick,
        ],
        [
            preprocessing(result),
            weighting(result.recipe, cohort),
            f"Inner folds were grouped by {' or '.join(inner)}." * bool(inner),
            calibration(result),
            threshold(result),
        ],
        [
            f"We tested it by {words.protocol(result, cohort)}, with no subject on both sides.",
            f"The holdout had {words.count(len(result.rows), 'row')}." * (len(plan.folds) == 1),
            "This is internal validation." * plan.internal,
            pooling(result, cohort),
            f"The same folds were used for {words.joined(one.recipe.title for one in others)}.",
            f"Analyses used crosscohort {version('crosscohort')} with seed {result.seed}.",
        ],
    ]
    return "\n\n".join(" ".join(filter(None, sentences)) for sentences in parts)


def provenance(results: list[HeldOut], cohort: str) -> pd.DataFrame:
    primary = results[0]
    used = {each.name for result in results for each in result.recipe.voters()}
    boosters = sorted(used & {"catboost", "lightgbm", "xgboost"})
    libraries = ["crosscohort", "scikit-learn", "numpy", "scipy", "pandas", *boosters]
    rows = {
        "Data digest": primary.data.digest[:16],
        "Folds": f"{len(primary.plan.folds)}, by {words.protocol(primary, cohort)}",
        "Fold digest": digest([fold.test for fold in primary.plan.folds])[:16],
        "Seed": str(primary.seed),
        "Back end": words.joined(primary.noted("backends")),
        "Python": platform.python_version(),
        "Libraries": ", ".join(f"{name} {version(name)}" for name in libraries),
    }
    return pd.DataFrame(rows.items(), columns=["Item", "Value"])
