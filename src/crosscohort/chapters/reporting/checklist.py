"""TRIPOD+AI items: the evidence that a run can give, and the gaps that an author must fill.

The numbers are those of the checklist in Collins et al., BMJ 2024;385:e078378.
"""

from collections.abc import Collection

import pandas as pd

from crosscohort.chapters.reporting import methods
from crosscohort.engine.held_out import HeldOut
from crosscohort.report import inventory, words

# Each item, with what its author must add to the run's evidence.
_ITEMS = {
    "1-4": ("Title to objectives", "All"),
    "5-6": ("Data and participants", "All"),
    "7": ("Data preparation", "What was done before loading"),
    "8": ("Outcome", "All"),
    "9a": ("Choice of predictors", "Why these candidates"),
    "9b-c": ("Measuring predictors", "All"),
    "10": ("Sample size", "Why that is enough"),
    "11": ("Missing data", "Why any are missing"),
    "12a": ("Partitions", None),
    "12b": ("Handling of predictors", None),
    "12c": ("Model and tuning", "Why this model"),
    "12d, 23b": ("Heterogeneity", None),
    "12e": ("Measures", "Why these measures"),
    "12f, 24": ("Model updating", None),
    "12g": ("Making predictions", None),
    "13": ("Class imbalance", "Why"),
    "14": ("Fairness", "All"),
    "15": ("Output and threshold", "Why this threshold"),
    "16, 20c": ("Training against test", "Differences in setting"),
    "17": ("Ethical approval", "All"),
    "18a-e": ("Open science", "All"),
    "18f": ("Code", "Where it is deposited"),
    "19": ("Public involvement", "All"),
    "20a": ("Flow of participants", "The flow before loading"),
    "20b": ("Characteristics", "Dates and treatments"),
    "21": ("Numbers analysed", None),
    "22": ("The model itself", "Where it can be had"),
    "23a": ("Performance", "Any other key subgroups"),
    "25-27": ("Discussion", "All"),
}


def tripod(result: HeldOut, tables: Collection[str], external: str | None = None) -> pd.DataFrame:
    """`tables` names the optional tables that the run made, and `external` is a finding."""
    evidence = _evidence(result, tables)
    if external:
        evidence["12a"] += " A frozen model was also tested on an external cohort."
        evidence["23a"] += f" {external}"
    rows = [(f"{item} {topic}", evidence.get(item), gap) for item, (topic, gap) in _ITEMS.items()]
    return pd.DataFrame(rows, columns=["Item", "Evidence from this run", "Author to add"])


def _evidence(result: HeldOut, tables: Collection[str]) -> dict[str, str]:
    data, offered = result.data, result.recipe.offered(result.data)
    cohort, missing = data.cohort_word, offered.isna().to_numpy()
    spread = words.heterogeneity(result, cohort) or "Variation between them was not estimated."
    training = sorted(len(fold.train) for fold in result.plan.folds)
    sizes = " to ".join(dict.fromkeys(f"{size:,}" for size in (training[0], training[-1])))
    subgroups = " See also the table of subgroups." if "Subgroups" in tables else ""
    measured = [*result.metrics, *(["Net benefit"] if "Decision curve" in tables else [])]
    participants = (
        " The participants are also tabulated by cohort." if "Participants" in tables else ""
    )
    return {
        "7": "The chapter on the data lists what was changed or dropped after loading.",
        "9a": f"{offered.shape[1]:,} candidates; a fold used up to "
        f"{words.count(result.noted('features')[-1], 'column')}.",
        "10": f"{inventory.sample(data)}.",
        "11": f"{missing.sum():,} of the candidates' {missing.size:,} values are missing.",
        "12a": f"Tested by {words.protocol(result, cohort)}.",
        "12b": methods.preprocessing(result),
        "12c": methods.model(result),
        "12d, 23b": f"{words.count(len(data.cohorts), cohort)}. {spread}",
        "12e": f"{'; '.join(measured)}. {methods.other_measures(result)}",
        "12f, 24": "None: no held-out outcome changed the model.",
        "12g": "Each row was scored by the model of the fold that held it out.",
        "13": f"{methods.weighting(result)} {methods.calibration(result)}",
        "15": methods.threshold(result),
        "16, 20c": f"The chapter on the predictors compares them between {words.plural(cohort)}.",
        "18f": "The parameter file, and the versions under Provenance.",
        "20a": f"{data.flow[0][1]:,} rows were read and {len(data):,} analysed.",
        "20b": f"Table 1, by outcome.{participants}",
        "21": f"{sizes} training rows in a fold.",
        "22": "“crosscohort evaluate --save-model” saves it.",
        "23a": f"{words.sentence_case(words.a_measure(result))} of {result.headline}.{subgroups}",
    }
