"""A methods section and a provenance table, written from what ran."""

import platform
from collections.abc import Sequence
from importlib.metadata import version

import pandas as pd

from crosscohort import __version__
from crosscohort.cache import digest
from crosscohort.engine.held_out import HeldOut
from crosscohort.models import catalogue
from crosscohort.models.recipe import Recipe
from crosscohort.report import words
from crosscohort.report.inventory import sample
from crosscohort.stats.prior import TAU_LOG_SD, TAU_MEDIAN
from crosscohort.stats.resampled import MOST_RESAMPLES
from crosscohort.study import Task

_IMPUTATIONS = {"median": "median imputation", "knn": "nearest-neighbour imputation"}
_TRANSFORMS = {
    "log": "log transformation",
    "sqrt": "square-root transformation",
    "clr": "centred log-ratio transformation",
    "presence": "reduction to presence or absence",
}
_BLEND = "a blend of ridge regression and boosted trees, with shares set on inner folds"


def preprocessing(result: HeldOut) -> str:
    """The steps before the estimator, for each member of a vote together."""
    steps, gaps = [], result.recipe.offered(result.data).isna().any(axis=None)
    for each in (option for voter in result.recipe.voters() for _, option in voter.candidates()):
        is_own = each.input in ("raw", "with_gaps")
        batch = "transductive batch" if each.transductive else "batch"
        steps += [
            each.represent and f"learning of {each.represent['name'].replace('_', ' ')}",
            not is_own and gaps and _IMPUTATIONS[each.impute],
            each.relative and "conversion to relative abundance",
            each.min_prevalence and f"removal of features seen in under {each.min_prevalence:.0%}",
            _TRANSFORMS.get(each.transform),
            each.input == "scaled" and "standardisation",
            each.batch and f"{batch} correction ({each.batch})",
            each.select_l1 and f"L1 selection (C = {each.select_l1:g})",
            each.top_k and f"selection of the top {each.top_k} by SHAP",
            each.pca and "principal components",
            (is_own or each.name == "blend") and "the model's own transformations",
        ]
    if not (listed := words.joined(dict.fromkeys(filter(None, steps)))):
        return "The predictors were used as they are."
    return f"Preparation, learned within each training fold, was {listed}."


def model(result: HeldOut) -> str:
    members = [*map(_member, result.recipe.voters())]
    text = members[0] if len(members) == 1 else f"the mean of {words.joined(members)}"
    keys = dict.fromkeys(key for fold in result.details for key in fold["chosen"])
    tuned = ["the model itself" if key == "name" else key for key in keys]
    if result.noted("rounds"):
        tuned.append("the number of boosting rounds")
    tuning = f", with {words.joined(tuned)} chosen on inner folds" if tuned else ""
    return f"The declared model was {text}{tuning}."


def _member(recipe: Recipe) -> str:
    if "name" in recipe.tune or recipe.name == "custom":
        return recipe.title
    entry = catalogue.entry(recipe.name)
    title = _BLEND if recipe.name == "blend" else entry.title
    settings = [f"{key} = {value}" for key, value in (dict(entry.params) | recipe.params).items()]
    return f"{title} ({', '.join(settings)})" if settings else title


def weighting(result: HeldOut) -> str:
    cohort, voters = result.data.cohort_word, result.recipe.voters()
    names = {
        "subjects": "the people",
        "cohorts": f"the {words.plural(cohort)}",
        "cohort_classes": f"the classes within each {cohort}",
        "classes": "the classes overall",
    }
    weights = {key for each in voters for key in each.weights}
    if any(each.name == "blend" for each in voters):
        weights |= (
            {"subjects", "cohort_classes", "classes"} if result.data.classes else {"subjects"}
        )
    if not (equal := [name for key, name in names.items() if key in weights]):
        return "Training rows were neither weighted nor resampled."
    return f"Training rows were weighted to balance {words.joined(equal)}; test rows were not."


def calibration(result: HeldOut) -> str:
    recipe, kind = result.recipe, result.data.kind
    if result.kind.calibrator(recipe) is None:
        by_itself = catalogue.entry(recipe.name).calibrated
        return (
            "The model calibrated its predictions on inner folds."
            if by_itself
            else "Predictions were not calibrated."
        )
    method = "Cox" if kind == "time" else recipe.calibration.replace("sigmoid", "logistic")
    return f"Predictions were calibrated by {method} regression on inner held-out predictions."


def threshold(result: HeldOut) -> str:
    data, rule = result.data, result.recipe.threshold
    if result.called is None:
        return "Predictions were not cut at any threshold."
    if data.kind == "time":
        by = (
            f"Risks are of the event by {data.horizon:g} ({data.time_name}). "
            if data.horizon
            else ""
        )
        return f"{by}Three risk groups were cut at the tertiles of each training fold."
    if not data.binary:
        return "Each row was given its most probable class."
    opening = f"Rows were called {words.class_name(data)} from"
    if not isinstance(rule, str):
        return f"{opening} a probability of {rule:g}."
    chosen = result.noted("threshold")
    span = " to ".join(dict.fromkeys(f"{chosen[at]:.2f}" for at in (0, -1)))
    source = {
        "prevalence": "equal to the training fold's prevalence",
        "f1": "chosen to maximise F1 on inner folds",
        "youden": "chosen to maximise Youden's index on inner folds",
    }
    return f"{opening} a probability {source[rule]} ({span})."


def pooling(result: HeldOut) -> str:
    data, name, cohort = result.data, result.kind.measure_name, result.data.cohort_word
    if not result.within_cohorts:
        return words.headline_method(result, cohort)
    measure = {
        "classes": "The AUC (with DeLong's variance)",
        "number": "Pearson's correlation of predicted and observed values",
        "time": "Harrell's C",
    }
    clustered = ", clustered by person" if data.subjects_repeat else ""
    text = f"{measure[data.kind]} was measured within each {cohort}{clustered}"
    if len(result.scored) < 2:
        text += "."
    elif result.pooled.classical:
        text += (
            f", and pooled on the logit scale by Bayesian random effects. The standard deviation "
            f"between {words.plural(cohort)} had a log-normal prior (median {TAU_MEDIAN}, "
            f"log-scale SD {TAU_LOG_SD}), taken from the AUCs of other clinical models."
        )
    else:
        text += ", and pooled on Fisher's scale by random effects (REML, Hartung-Knapp interval)."
    if lone := len(result.unscored):
        text += f" With {result.kind.unscorable}, {words.count(lone, cohort)} gave no {name}."
    return text


def other_measures(result: HeldOut) -> str:
    names = [name for name in result.kind.key_metrics if name in result.metrics]
    if not names:
        return ""
    listed = words.joined(
        name if name.startswith(("R", "Brier")) else name.lower() for name in names
    )
    where = "on the same rows"
    if result.within_cohorts:
        where = f"within the same {words.plural(result.data.cohort_word)} and pooled with no prior"
    variances = f"variances from up to {MOST_RESAMPLES} bootstrap resamples"
    return f"We measured {listed} {where}, with {variances}."


def paragraphs(result: HeldOut, others: Sequence[HeldOut], *, quick: bool) -> str:
    """The data and the model; its training; its testing."""
    cohort, plan = result.data.cohort_word, result.plan
    design = [f"We analysed {sample(result.data)}.", model(result)]
    if offered := result.recipe.offered(result.data).shape[1]:
        design.append(f"It was offered {words.count(offered, 'predictor')}.")
    if quick:
        design.append("This was a quick run, with fewer trees and repeats than those declared.")

    training = [preprocessing(result), weighting(result)]
    if units := result.noted("inner_split"):
        whole = " or ".join(cohort if unit == "cohort" else "person" for unit in units)
        training.append(f"Inner folds were grouped by {whole}.")
    training += [calibration(result), threshold(result)]

    sides = "the same people" if plan.mixes_subjects else "no person"
    testing = [f"We tested it by {words.protocol(result, cohort)}, with {sides} on both sides."]
    if len(plan.folds) == 1:
        testing.append(f"The holdout had {words.count(len(result.rows), 'row')}.")
    if plan.internal:
        testing.append("This is internal validation.")
    testing += [pooling(result), other_measures(result)]
    if others:
        testing.append(f"The same folds were used for {words.joined(one.title for one in others)}.")
    testing.append(f"Analyses used crosscohort {__version__} with seed {result.seed}.")
    return "\n\n".join(" ".join(filter(None, part)) for part in (design, training, testing))


def external(trained: Task, tested: HeldOut, title: str) -> str:
    return (
        f"For external validation, {trained.recipe.title} was fitted to “{trained.title}”, which "
        f"has {sample(trained.data)}. It was frozen with its calibration and threshold, and "
        f"applied to {title}, which has {sample(tested.data.take(tested.rows))}."
    )


def provenance(results: Sequence[HeldOut]) -> pd.DataFrame:
    primary = results[0]
    used = {each.name for result in results for each in result.recipe.voters()}
    used |= {"lightgbm"} if "blend" in used else set()
    boosters = sorted(used & {"catboost", "lightgbm", "xgboost"})
    libraries = ["scikit-learn", "numpy", "scipy", "pandas", *boosters]
    split = words.protocol(primary, primary.data.cohort_word)
    rows = {
        "Data digest": primary.data.digest[:16],
        "Folds": f"{len(primary.plan.folds)}, by {split}",
        "Fold digest": digest([fold.test for fold in primary.plan.folds])[:16],
        "Seed": str(primary.seed),
        "Back end": words.joined(primary.noted("backends")),
        "crosscohort": __version__,
        "Python": platform.python_version(),
        "Libraries": ", ".join(f"{name} {version(name)}" for name in libraries),
    }
    return pd.DataFrame(rows.items(), columns=["Item", "Value"])
