"""TRIPOD+AI items: the evidence that a run can give, and the gaps that an author must fill.

The numbers are those of the checklist in Collins et al., BMJ 2024;385:e078378.
"""

import numpy as np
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


def tripod(result: HeldOut, cohort: str, subgroups: list[str]) -> pd.DataFrame:
    evidence = _evidence(result, cohort, subgroups)
    rows = [(f"{item} {topic}", evidence.get(item), gap) for item, (topic, gap) in _ITEMS.items()]
    return pd.DataFrame(rows, columns=["Item", "Evidence from this run", "Author to add"])


def _evidence(result: HeldOut, cohort: str, subgroups: list[str]) -> dict[str, str]:
    data, pooled, offered = result.data, result.pooled, result.recipe.offered(result.data)
    spread = "Variation between them was not estimated."
    if np.isfinite(pooled.i2):
        spread = f"I² = {pooled.i2:.0f}%, and τ² = {pooled.tau2:.3f} on the logit scale."
    missing = offered.isna().to_numpy()
    training = sorted(len(fold.train) for fold in result.plan.folds)
    sizes = " to ".join(dict.fromkeys(f"{size:,}" for size in (training[0], training[-1])))
    return {
        "7": "Chapter 01 lists what was changed or dropped after loading.",
        "9a": f"{offered.shape[1]:,} candidates; a fold used up to "
        f"{words.count(result.noted('features')[-1], 'column')}.",
        "10": f"{inventory.sample(data)}.",
        "11": f"{missing.sum():,} of the candidates' {missing.size:,} values are missing.",
        "12a": f"Tested by {words.protocol(result, cohort)}.",
        "12b": methods.preprocessing(result),
        "12c": methods.model(result),
        "12d, 23b": f"{words.count(len(data.cohorts), cohort)}. {spread}",
        "12e": "AUC, the accuracy of the calls and the Brier score."
        + " Calibration and net benefit." * data.binary,
        "12f, 24": "None: no held-out outcome changed the model.",
        "12g": "Each row was scored by the model of the fold that held it out.",
        "13": f"{methods.weighting(result.recipe, cohort)} {methods.calibration(result)}",
        "15": methods.threshold(result),
        "16, 20c": f"Chapter 02 compares the predictors between {words.plural(cohort)}.",
        "18f": "The parameter file, and the versions under Provenance.",
        "20a": f"{data.flow[0][1]:,} rows read and {len(data):,} analysed; see chapter 01.",
        "20b": "Table 1, by class.",
        "21": f"{sizes} training rows in a fold. Chapter 03 counts each test fold's classes.",
        "22": "Chapter 08 saves a task's model, as does “crosscohort evaluate --save-model”.",
        "23a": f"AUC {result.headline}."
        + f" Subgroups by {words.joined(subgroups)}." * bool(subgroups),
    }
