"""Phrases computed from results, so that a sentence cannot outrun its numbers."""

import re
import unicodedata
from collections.abc import Iterable
from statistics import fmean

import numpy as np

from crosscohort.engine.breakdowns import Overstatement
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.summary import MIXED
from crosscohort.stats.auc import Estimate
from crosscohort.stats.measures import RATIO, SLOPE
from crosscohort.tables.dataset import Dataset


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


def class_name(data: Dataset, at: int = -1) -> str:
    """A class in a sentence; by default the positive one. A code such as 1 needs its column."""
    name = data.classes[at]
    is_code = re.fullmatch(r"(?i)-?[\d.]+|true|false|yes|no", name)
    return f"“{data.outcome_name} = {name}”" if is_code else name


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


def a_measure(result: HeldOut) -> str:
    """`an AUC`, `a macro AUC`, `a correlation` or `a C-index`."""
    if not result.data.classes:
        return f"a {result.kind.measure_name}"
    return "an AUC" if result.data.binary else "a macro AUC"


def verdict(result: HeldOut, cohort: str = "cohort") -> str:
    """The one-sentence answer, and what to expect next."""
    headline, span, kind = result.headline, result.pooled.new_cohort, result.kind
    if np.isnan(headline.value) and result.data.classes:
        return (
            f"No tested {cohort} holds two classes, so the outcome cannot be told apart from the "
            f"{cohort}, and no AUC can be estimated."
        )
    if np.isnan(headline.value):
        return f"Each tested {cohort} has {kind.unscorable}, so there is no {kind.measure_name}."
    sentence = (
        f"{result.title} reaches {a_measure(result)} of {headline.value:z.2f} "
        f"(95% interval {headline.low:z.2f} to {headline.high:z.2f}) {setting(result, cohort)}"
    )
    unclear = ", which does not rule out chance."
    sentence += versus(headline, ".", ", worse than chance.", unclear, mark=kind.chance)
    if expected := outlook(result, span, cohort):
        return f"{sentence} {expected}"
    if result.within_cohorts:
        scored = count(len(result.scored), cohort)
        return f"{sentence} With {scored} scored, no range for a new one can be given."
    return sentence


def heterogeneity(result: HeldOut, cohort: str = "cohort") -> str:
    """How far cohorts differ, what the range assumes about that, and the result without it."""
    pooled, cohorts = result.pooled, plural(cohort)
    if np.isnan(pooled.tau):
        return ""
    scale = "the logit scale" if pooled.classical else "Fisher's scale"
    spread = (
        f"Between {cohorts}, the standard deviation (τ) is {pooled.tau:.2f} on {scale}, and I² is "
        f"{pooled.i2:.0f}%."
    )
    if (classical := pooled.classical) is None:
        return spread
    borrowed = "" if result.data.classes else " That experience is borrowed from AUCs."
    span = classical.new_cohort
    without = f"the range is {span[0]:.2f} to {span[1]:.2f}" if span else "there is no range"
    return (
        f"The interval and the range assume that {cohorts} differ about as much as they have for "
        f"other clinical models, unless these {cohorts} show otherwise.{borrowed} {spread} Without "
        f"the assumption, the {result.kind.measure_name} is {classical.estimate}, and {without}."
    )


def slug(text: str) -> str:
    """A name for a fact or a file."""
    return re.sub(r"[^a-z0-9]+", "_", unicodedata.normalize("NFKC", text).lower()).strip("_")[:60]


def protocol(result: HeldOut, cohort: str = "cohort") -> str:
    """The split, in the study's own word for a cohort."""
    return result.plan.description.replace("cohorts", plural(cohort)).replace(
        "one cohort", f"one {cohort}"
    )


def headline_method(result: HeldOut, cohort: str = "cohort") -> str:
    name = result.kind.measure_name
    if not result.within_cohorts:
        unit = plural(cohort) if len(result.data.cohorts) > 1 else "subjects"
        interval = "a bootstrap of" if result.data.classes else "an interval clustered by"
        return f"The headline is the {name} of all held-out predictions, with {interval} {unit}."
    sentence = f"The headline pools the {name} within each {cohort} by random effects."
    if unscored := result.unscored:
        names = joined(unscored) if len(unscored) <= 8 else count(len(unscored), cohort)
        sentence += f" With {result.kind.unscorable}, and so no {name}: {names}."
    return sentence


def pooled_caution(result: HeldOut, cohort: str = "cohort") -> str:
    """The measure of all rows together, beside what prevalence alone scores."""
    if not (result.within_cohorts and result.scored):
        return ""
    together = (
        f"All held-out predictions together give {a_measure(result)} of {result.out_of_fold}, "
        f"against a mean of {result.cohort_mean:.2f} within {plural(cohort)}."
    )
    if not result.data.classes:
        return f"{together} The joint figure also reflects how {plural(cohort)} differ in outcome."
    reversal = (
        f" Holding a {cohort} out takes its commoner class away from training, so the model leans"
        " the other way for all of its rows. That is why the joint AUC is below chance."
        if result.out_of_fold.high < 0.5 < np.median([a.value for a in result.scored.values()])
        else ""
    )
    return (
        f"{together} The joint AUC also reflects prevalence: knowing only each {cohort}'s class "
        f"shares scores {result.prevalence_auc:.2f}.{reversal}"
    )


def reach(result: HeldOut, cohort: str = "cohort") -> str:
    """What the headline's interval rests on, and so what it cannot speak for."""
    refitting = "It leaves out the variation from training on other data."
    if result.plan.internal:
        people = count(len(np.unique(result.subject)), "subject")
        return f"The interval speaks only for the source of these {people}. {refitting}"
    scored = list(result.scored) if result.within_cohorts else np.unique(result.cohort)
    if len(scored) < 2:
        return f"Too few {plural(cohort)} could be scored to show how results vary between them."
    used, tested = np.isin(result.cohort, scored).sum(), len(result.rows)
    part = f" ({used:,} of the {tested:,} predictions)" if used < tested else ""
    return (
        f"The interval rests on {count(len(scored), cohort)}{part}, and treats them as a fair "
        f"sample of where the model would be used. {refitting}"
    )


def calls(result: HeldOut, cohort: str = "cohort") -> str:
    """Sensitivity and specificity at the model's threshold, and at the fixed specificity."""
    if not (result.data.binary and "Sensitivity" in result.metrics and result.scored):
        return ""
    found, where = result.metrics, f"Within {plural(cohort)}, " if result.within_cohorts else ""
    rates = f"sensitivity is {found['Sensitivity']} and specificity {found['Specificity']}."
    sentence = sentence_case(where + rates)
    if span := result.range_over_cohorts("Sensitivity"):
        sentence += f" Sensitivity runs from {span[0]:.2f} to {span[1]:.2f}."
    fixed = next(name for name in found if name.startswith("Sensitivity at"))
    return f"{sentence} {fixed} is {found[fixed]}; that describes the ROC curve, not a cut-off."


def calibration(result: HeldOut, cohort: str = "cohort") -> str:
    """The level and the slope. The range comes first, since errors in both directions cancel."""
    if SLOPE not in (found := result.metrics) or not result.scored:
        return ""
    sentences, by = [], f" by time {result.data.horizon:g}" if result.data.horizon else ""
    level = {"Mean error": "the mean error", RATIO: f"the ratio of observed to expected events{by}"}
    for name in level.keys() & found.keys():
        if span := result.range_over_cohorts(name):
            sentences.append(
                f"Across {plural(cohort)}, {level[name]} runs from {span[0]:.2f} to {span[1]:.2f}; "
                f"pooled, it is {found[name]}."
            )
        else:
            sentences.append(f"{sentence_case(level[name])} is {found[name]}.")
        bias = versus(found[name], "too low", "too high", "", mark=1) if name == RATIO else ""
        if bias:
            sentences.append(f"So the predicted risks are {bias} on average.")
    low, high = np.percentile(result.score, [2.5, 97.5])
    if result.data.binary and high - low < 0.15 * result.score.mean():
        sentences.append(
            f"The probabilities barely vary (95% lie between {low:.2f} and {high:.2f}), so a "
            "calibration slope means little."
        )
    elif np.isfinite((slope := found[SLOPE]).low):
        degree = "slightly too" if abs(slope.value - 1) < 0.2 else "too"
        unclear = "no clear sign that predictions are spread too widely or too narrowly"
        spread = versus(slope, f"{degree} cautious", f"{degree} extreme", "", mark=1)
        spread = "the wrong way round" if slope.high < 0 else spread
        span = result.range_over_cohorts(SLOPE)
        each = f" runs from {span[0]:.2f} to {span[1]:.2f}; pooled, it" if span else ""
        meaning = f"so predictions are {spread}" if spread else f"with {unclear}"
        sentences.append(f"The calibration slope{each} is {slope}, {meaning}.")
    return " ".join(sentences)


def optimism(random: HeldOut, sound: HeldOut, cohort: str) -> str:
    """How much of the gap from a random split's figure to the headline is the split's."""
    gap, sentences = Overstatement.of(random, sound), []
    name, like, held = sound.kind.measure_name, gap.like_for_like.value, gap.held_out.value
    if np.isfinite(gap.by_split):
        sentences.append(
            f"Measured in the same way, the {name} is {like:.3f} under a random split and "
            f"{held:.3f} held out, so the split itself changes it by {gap.by_split:+.3f}."
        )
    if abs(gap.by_measure) >= 0.005:
        sentences.append(
            f"Scoring all {plural(cohort)} together, as is usual, changes it by a further "
            f"{gap.by_measure:+.3f}, to {gap.reported.value:.3f}."
        )
    mixed, held = (fmean(len(f.train) for f in one.plan.folds) for one in (random, sound))
    if mixed > 1.25 * held:
        sentences.append(f"The random split trains on more rows: {mixed:,.0f} against {held:,.0f}.")
    return " ".join(sentences)


def poor_calls(result: HeldOut) -> str:
    """A warning if the threshold lands in so different a place that one class is mostly missed."""
    for name in ("Sensitivity", "Specificity") if result.data.binary else ():
        if name in result.metrics and (rate := result.metrics[name]).high < 0.5:
            return f"Its threshold does not transfer: {name.lower()} is {rate}."
    return ""
