"""TRIPOD+AI items: the evidence that a run can give, and the gaps that an author must fill."""

import numpy as np
import pandas as pd

from crosscohort.report import methods, words
from crosscohort.validation.held_out import HeldOut

_AUTHOR_ONLY = {
    "1-4": "Title, abstract, background and objectives",
    "5-6": "Sources of data, dates, setting and eligibility",
    "8": "Definition and assessment of the outcome",
    "9b-c": "Definition and measurement of the predictors",
    "14": "Fairness",
    "17": "Ethical approval",
    "18a-e": "Funding, interests, protocol, registration and data sharing",
    "19": "Patient and public involvement",
    "25-27": "Interpretation, limitations and use in practice",
}


def tripod(result: HeldOut, cohort: str, subgroups: list[str]) -> pd.DataFrame:
    data, recipe, pooled = result.data, result.recipe, result.pooled
    training = [len(fold.train) for fold in result.plan.folds]
    sizes, kept = np.bincount(data.cohort_codes), result.noted("features")
    spread = "Not estimated: see the folds in chapter 03."
    if np.isfinite(pooled.i2):
        spread = f"I² = {pooled.i2:.0f}%, and τ² = {pooled.tau2:.3f} on the logit scale."
    model = methods.model(result)
    groups = f"Subgroups by {words.joined(subgroups)} are above." if subgroups else ""
    missing = int(data.features.isna().to_numpy().sum())
    items = [
        (
            "7",
            "Data preparation",
            f"{words.count(len(data.notes), 'note')} in chapter 01.",
            "What was done before loading",
        ),
        (
            "9a",
            "Choice of predictors",
            f"{data.tabular.shape[1]:,} candidates; a fold used up to {kept[-1]:,} columns.",
            "Why these candidates",
        ),
        ("10", "Sample size", f"{methods.sample(result, cohort)}.", "Why that is enough"),
        (
            "11",
            "Missing data",
            f"{missing:,} predictor values are missing." + " Folds fill them." * bool(missing),
            "Why they are missing",
        ),
        ("12a", "Partitions", f"Tested by {words.protocol(result, cohort)}.", None),
        ("12b", "Handling of predictors", f"Within folds: {methods.preprocessing(recipe)}.", None),
        (
            "12c",
            "Model and tuning",
            f"{model[0].upper()}{model[1:]}.",
            "Why this model, and any others tried",
        ),
        (
            "12d, 23b",
            "Variation between clusters",
            f"{methods.pooling(result, cohort)} {spread}",
            None,
        ),
        ("12e", "Measures", f"{words.joined(result.metrics)}.", "Why these measures"),
        (
            "12f, 24",
            "Updating",
            f"{methods.calibration(result)} Held-out rows updated nothing.",
            None,
        ),
        (
            "12g",
            "How predictions were made",
            "Each by the model of the fold that held its row out.",
            None,
        ),
        ("13", "Class imbalance", methods.weighting(recipe), "Why"),
        ("15", "Output and threshold", methods.threshold(result), "Why this threshold"),
        (
            "16, 20c",
            "Training against evaluation data",
            f"Sizes run from {sizes.min():,} to {sizes.max():,} rows; see chapter 02.",
            "Differences in setting and eligibility",
        ),
        (
            "18f",
            "Code",
            "The provenance table, with the parameter file.",
            "Where they are deposited",
        ),
        (
            "20a",
            "Flow of participants",
            f"{data.flow[0][1]:,} rows read and {len(data):,} analysed.",
            "The flow before loading",
        ),
        (
            "20b",
            "Characteristics",
            "Table 1, by class.",
            "Dates and demographics that are not predictors",
        ),
        (
            "21",
            "Numbers in each analysis",
            f"{min(training):,} to {max(training):,} training rows; see chapter 03's folds.",
            None,
        ),
        (
            "22",
            "The model itself",
            "Not saved by a run; `crosscohort evaluate --save-model` saves one.",
            "Where it can be had",
        ),
        (
            "23a",
            "Performance",
            f"AUC {result.headline}. {groups}".strip(),
            None if subgroups else "Subgroups: none was declared",
        ),
    ]
    items += [(number, topic, "", "All of it") for number, topic in _AUTHOR_ONLY.items()]
    table = pd.DataFrame(
        items, columns=["Item", "Topic", "Evidence from this run", "Author to add"]
    )
    order = table["Item"].str.extract(r"(\d+)")[0].astype(int)
    return table.iloc[np.argsort(order, kind="stable")]
