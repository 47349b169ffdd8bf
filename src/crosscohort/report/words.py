"""Phrases computed from results, so that a sentence cannot outrun its numbers."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from crosscohort.engine.held_out import MIXED, HeldOut
from crosscohort.stats.auc import Estimate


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


def sentence_case(text: str) -> str:
    return text[0].upper() + text[1:]


def versus(estimate: Estimate, above: str, below: str, unclear: str, *, mark: float = 0) -> str:
    """Choose words by which side of `mark` an interval lies on."""
    return above if estimate.low > mark else below if estimate.high < mark else unclear


def setting(result: HeldOut, cohort: str = "cohort") -> str:
    """Where the model was tested: `in a study it has never seen`."""
    if result.plan.internal:
        source = cohort if len(result.data.cohorts) == 1 else plural(cohort)
        return f"on unseen rows from the same {source}"
    return f"in {plural(cohort)} it has never seen"


def outlook(result: HeldOut, span: tuple[float, float] | None, cohort: str) -> str:
    """What the result promises for a new cohort, or nothing if no range was estimated."""
    if result.plan.mixes_subjects:
        return MIXED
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
    unclear = ", which does not rule out chance."
    sentence += versus(headline, ".", ", worse than chance.", unclear, mark=0.5)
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
    if unscored := result.unscored:
        names = joined(unscored) if len(unscored) <= 8 else count(len(unscored), cohort)
        sentence += f" With one class, and so no AUC: {names}."
    return sentence


def pooled_caution(result: HeldOut, cohort: str = "cohort") -> str:
    """The AUC of all rows together, beside what prevalence alone scores."""
    if result.plan.headline == "out_of_fold" or not result.cohort_aucs:
        return ""
    reversal = (
        f" Holding a {cohort} out takes its commoner class away from training, so the model leans"
        " the other way for all of its rows. That is why the joint AUC is below chance."
        if result.out_of_fold.high < 0.5 < np.median([a.auc for a in result.cohort_aucs.values()])
        else ""
    )
    return (
        f"All held-out predictions together give an AUC of {result.out_of_fold}, against a mean of "
        f"{result.mean_auc:.2f} within {plural(cohort)}. The joint AUC also reflects "
        f"prevalence: knowing only each {cohort}'s class shares scores "
        f"{result.prevalence_auc:.2f}.{reversal}"
    )


def reach(result: HeldOut, cohort: str = "cohort") -> str:
    """What the headline's interval rests on, and so what it cannot speak for."""
    refitting = "It leaves out the variation from training on other data."
    if result.plan.internal:
        people = count(len(np.unique(result.subject)), "subject")
        return f"The interval speaks only for the source of these {people}. {refitting}"
    within = result.plan.headline == "within_cohort"
    scored = list(result.cohort_aucs) if within else np.unique(result.cohort)
    if len(scored) < 2:
        return f"Too few {plural(cohort)} could be scored to show how the AUC varies between them."
    used, tested = np.isin(result.cohort, scored).sum(), len(result.rows)
    part = f" ({used:,} of the {tested:,} predictions)" if used < tested else ""
    return (
        f"The interval rests on {count(len(scored), cohort)}{part}, and treats them as a fair "
        f"sample of where the model would be used. {refitting}"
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
    degree = "slightly too" if abs(slope.value - 1) < 0.2 else "too"
    unclear = "neither clearly too extreme nor too cautious"
    spread = versus(slope, f"{degree} cautious", f"{degree} extreme", unclear, mark=1)
    if slope.high < 0:
        spread = "highest where the outcome is rarest"
    sentence = f"Over all rows, held-out probabilities are {level} on average"
    sentence += f": the intercept is {intercept}."
    if np.isfinite(slope.low):
        sentence += f" With a slope of {slope}, they are {spread}."
    return sentence


def drift(by_cohort: pd.DataFrame, cohort: str) -> str:
    """Good calibration overall can hide errors that cancel between cohorts."""
    if "Intercept" not in by_cohort or (intercepts := by_cohort["Intercept"]).count() < 2:
        return ""
    span = f"{intercepts.min():+.2f} to {intercepts.max():+.2f}"
    sentence = f"Among {plural(cohort)} with both classes, the intercept runs from {span}."
    if by_cohort["Calibration slope"].max() > 5:
        sentence += f" A slope far above 1 means that a {cohort}'s probabilities barely vary."
    return sentence


def optimism(random: HeldOut, sound: HeldOut, cohort: str) -> str:
    """What else differs between a random split's figure and the headline."""
    sentences = []
    if random.out_of_fold.value - random.headline.value >= 0.02:
        sentences.append(
            f"Part of the gap is in the scoring: within {plural(cohort)}, as the headline is "
            f"measured, the random split gives {random.headline}."
        )
    mixed, held = (np.mean([len(f.train) for f in one.plan.folds]) for one in (random, sound))
    if mixed > 1.25 * held:
        sentences.append(f"The random split trains on more rows: {mixed:,.0f} against {held:,.0f}.")
    return " ".join(sentences)


def poor_calls(result: HeldOut) -> str:
    accuracy = result.metrics["Accuracy"]
    baseline = result.metrics["Accuracy of always calling the commonest class"]
    if accuracy.high >= baseline.low:
        return ""
    return (
        f"Its calls do not transfer: {accuracy.value:.0%} are right, against "
        f"{baseline.value:.0%} for always naming the commonest class."
    )
