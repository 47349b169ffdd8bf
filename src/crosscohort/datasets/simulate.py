"""Building blocks of the simulated twins: cohort shift, repeated subjects, a planted signal."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

TWIN_SEED = 0


def simulate_samples(
    rng: np.random.Generator,
    classes: Sequence[str],
    *,
    cohorts: int = 5,
    subjects: int = 50,
    visits: int = 1,
) -> pd.DataFrame:
    """Columns `cohort`, `subject`, `sample` and `label`; class shares differ between cohorts."""
    shares = rng.dirichlet(np.full(len(classes), 12.0), size=cohorts)
    labels = np.concatenate([rng.choice(classes, size=subjects, p=share) for share in shares])
    people = np.repeat(np.arange(cohorts * subjects), visits)
    return pd.DataFrame(
        {
            "cohort": [f"Simulated {person // subjects + 1}" for person in people],
            "subject": [f"person-{person}" for person in people],
            "sample": [f"sample-{row}" for row in range(len(people))],
            "label": labels[people],
        }
    )


def simulate_features(
    rng: np.random.Generator,
    samples: pd.DataFrame,
    names: Sequence[str],
    *,
    signal: float = 0.5,
    informative: int = 6,
    shift: float = 0.5,
) -> pd.DataFrame:
    """Gaussian features. The first `informative` carry the label; all carry cohort and subject."""

    def effect(column: str) -> np.ndarray:
        codes, levels = pd.factorize(samples[column])
        return rng.normal(size=(len(levels), len(names)))[codes]

    planted = np.arange(len(names)) < informative
    values = 0.7 * rng.normal(size=(len(samples), len(names))) + 0.7 * effect("subject")
    values += shift * effect("cohort") + signal * planted * effect("label")
    return pd.DataFrame(values, columns=list(names), index=samples.index)


def as_abundances(features: pd.DataFrame) -> pd.DataFrame:
    """Turn Gaussian features into sparse, skewed fractions that sum to 1 in each row."""
    amounts = np.exp(1.5 * features).where(features > -0.5, 0.0)
    return amounts.div(amounts.sum(axis=1), axis=0).fillna(0.0)
