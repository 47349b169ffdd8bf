"""Phrases computed from results, so that a sentence cannot outrun its numbers."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from crosscohort.stats.auc import Estimate
from crosscohort.validation.held_out import HeldOut


def plural(word: str) -> str:
    return (
        word[:-1] + "ies"
        if word.endswith("y") and word[-2:-1] not in "aeiou"
        else word + ("es" if word.endswith(("ch", "s")) else "s")
    )


def count(number: int, word: str) -> str:
    return f"{number:,} {word if number == 1 else plural(word)}"


def joined(items: Iterable[object]) -> str:
    """`a, b and c`."""
    *first, last = [str(item) for item in items] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def versus(difference: Estimate, better: str, worse: str, unclear: str) -> str:
    """Choose words by where the interval of a difference lies."""
    return better if difference.low > 0 else worse if difference.high < 0 else unclear


def setting(result: HeldOut, cohort: str = "cohort") -> str:
    """Where the model was tested: `in a study it has never seen`."""
    if result.plan.internal:
        source = cohort if len(result.data.cohorts) == 1 else plural(cohort)
        return f"on unseen rows from the same {source}"
    return f"in {plural(cohort)} it has never seen"


def outlook(result: HeldOut, span: tuple[float, float] | None, cohort: str) -> str:
    """What the result promises for a new cohort, or nothing if no range was estimated."""
    if result.plan.internal:
        return "This is internal validation: it cannot show transfer."
    return f"In a new {cohort}, expect {span[0]:.2f} to {span[1]:.2f}." if span else ""


def verdict(result: HeldOut, cohort: str = "cohort") -> str:
    """The one-sentence answer, and what to expect next."""
    headline, span = result.headline, result.pooled.new_cohort
    if np.isnan(headline.value):
        return (
            f"No tested {cohort} holds two classes, so the outcome cannot be told apart from the "
            f"{cohort}, and no AUC can be estimated."
        )
    kind = "an AUC" if result.data.binary else "a macro AUC"
    sentence = (
        f"{result.recipe.title} reaches {kind} of {headline.value:.2f} "
        f"(95% interval {headline.low:.2f} to {headline.high:.2f}) {setting(result, cohort)}"
    )
    chance = Estimate(*(np.array(headline) - 0.5))
    sentence += versus(chance, ".", ", worse than chance.", ", which does not rule out chance.")
    if expected := outlook(result, span, cohort):
        return f"{sentence} {expected}"
    if result.plan.headline == "within_cohort":
        scored = count(len(result.cohort_aucs), cohort)
        return f"{sentence} With {scored} scored, no range for a new one can be given."
    return sentence


def slug(text: str) -> str:
    """A name for a fact or a file."""
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:60]


def protocol(result: HeldOut, cohort: str = "cohort") -> str:
    """The split, in the study's own word for a cohort."""
    return result.plan.description.replace("cohorts", plural(cohort)).replace(
        "one cohort", f"one {cohort}"
    )


def headline_method(result: HeldOut, cohort: str = "cohort") -> str:
    if result.plan.headline == "out_of_fold":
        unit = plural(cohort) if len(result.data.cohorts) > 1 else "subjects"
        return f"The headline is the AUC of all held-out predictions, with a bootstrap of {unit}."
    sentence = f"The headline pools the AUC within each {cohort} by random effects."
    if unscored := [name for name in np.unique(result.cohort) if name not in result.cohort_aucs]:
        names = joined(unscored) if len(unscored) <= 8 else count(len(unscored), cohort)
        sentence += f" With one class, and so no AUC: {names}."
    return sentence


def pooled_caution(result: HeldOut, cohort: str = "cohort") -> str:
    """The AUC of all rows together, beside what prevalence alone scores."""
    if result.plan.headline == "out_of_fold" or not result.cohort_aucs:
        return ""
    reversal = (
        f" It is below 0.5 although most {plural(cohort)} are above: holding one out takes its"
        " classes away from training, so the model leans the other way for all of its rows."
        if result.out_of_fold.high < 0.5 < np.median([a.auc for a in result.cohort_aucs.values()])
        else ""
    )
    return (
        f"All held-out predictions together give an AUC of {result.out_of_fold}, against a mean of "
        f"{result.mean_auc:.2f} within {plural(cohort)}. That first figure mixes skill with "
        f"differences in prevalence: knowing only each {cohort}'s class shares scores "
        f"{result.prevalence_auc:.2f}.{reversal}"
    )


def calibration(result: HeldOut) -> str:
    if not result.data.binary:
        return ""
    measures, (low, high) = result.metrics, np.percentile(result.score, [2.5, 97.5])
    if high - low < 0.15 * result.score.mean():
        return (
            f"Held-out probabilities barely vary: 95% lie between {low:.2f} and {high:.2f}. The "
            "inner folds found almost no signal, so a calibration slope means little."
        )
    slope, intercept = measures["Calibration slope"], measures["Calibration intercept"]
    level = versus(intercept, "too low", "too high", "about right")
    excess = Estimate(*(np.array(slope) - 1))
    spread = versus(
        excess, "too cautious", "too extreme", "neither clearly too extreme nor too cautious"
    )
    if slope.high < 0:
        spread = "pointing the wrong way when all rows are taken together"
    return (
        f"Held-out probabilities are {level} on average, with an intercept of {intercept}, "
        f"and {spread}, with a slope of {slope}."
    )


def drift(intercepts: pd.Series, cohort: str) -> str:
    """Good calibration overall can hide errors that cancel between cohorts."""
    if intercepts.count() < 2:
        return ""
    span = f"{intercepts.min():+.2f} to {intercepts.max():+.2f}"
    return f"From one {cohort} to another, the intercept runs from {span}."


def poor_calls(result: HeldOut) -> str:
    accuracy = result.metrics["Accuracy"]
    baseline = result.metrics["Accuracy of always calling the commonest class"]
    if accuracy.high >= baseline.low:
        return ""
    return (
        f"Its calls do not transfer: {accuracy.value:.0%} are right, against "
        f"{baseline.value:.0%} for always naming the commonest class."
    )
