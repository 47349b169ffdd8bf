"""Simulated survey participants: a latent resistance drives insulin and the routine panel."""

import numpy as np
import pandas as pd

from crosscohort.datasets.insulin.nhanes import cycle_name
from crosscohort.datasets.simulate import TWIN_SEED

# Median, spread on the log scale, and correlation with the latent resistance.
_MEASUREMENTS = {
    "BMI": (27.0, 0.2, 0.65),
    "waist": (95.0, 0.15, 0.65),
    "systolic_1": (120.0, 0.12, 0.2),
    "systolic_2": (119.0, 0.12, 0.2),
    "diastolic_1": (71.0, 0.14, 0.2),
    "diastolic_2": (70.0, 0.14, 0.2),
    "glucose": (98.0, 0.1, 0.5),
    "insulin": (9.5, 0.65, 0.85),
    "HbA1c": (5.4, 0.07, 0.3),
    "TG": (105.0, 0.5, 0.45),
    "cholesterol": (195.0, 0.18, 0.05),
    "HDL": (52.0, 0.26, -0.45),
    "LDL": (113.0, 0.28, 0.1),
    "AST": (23.0, 0.3, 0.1),
    "ALT": (22.0, 0.45, 0.35),
    "BUN": (13.0, 0.3, 0.0),
    "creatinine": (0.85, 0.22, 0.0),
    "uric_acid": (5.3, 0.24, 0.3),
}


def simulate_participants(rng: np.random.Generator, size: int) -> pd.DataFrame:
    """Harmonised columns, including some people whom each exclusion removes."""
    resistance = rng.normal(rng.normal(scale=0.15), size=size)
    frame = pd.DataFrame(
        {
            "age": rng.integers(16, 80, size).astype(float),
            "sex": rng.choice(["male", "female"], size),
            "no_diabetes": rng.random(size) > 0.06,
            "hours_fasted": rng.integers(7, 20, size).astype(float),
            "weight": rng.lognormal(10, 0.6, size),
            "stratum": rng.integers(1, 8, size).astype(float),
            "cluster": rng.integers(1, 3, size),
        }
    )
    frame["pregnant"] = ((frame["sex"] == "female") & (rng.random(size) < 0.04)).astype(float)
    for name, (median, spread, correlation) in _MEASUREMENTS.items():
        noise = np.sqrt(1 - correlation**2) * rng.normal(size=size)
        shift = rng.normal(scale=0.1)
        standardised = correlation * resistance + noise + shift
        frame[name] = (median * np.exp(spread * standardised)).round(2)
    return frame.assign(waist=frame["waist"].mask(rng.random(size) < 0.02))


def simulate_cycle(cycle: int) -> pd.DataFrame:
    rng = np.random.default_rng([TWIN_SEED, cycle])
    frame = simulate_participants(rng, 200)
    groups = ["White", "Hispanic", "Black", "Asian", "Other"]
    return frame.assign(
        id=[f"person-{cycle}-{row}" for row in frame.index],
        stratum=frame["stratum"] + 10 * cycle,
        ethnicity=rng.choice(groups, len(frame), p=[0.35, 0.25, 0.2, 0.1, 0.1]),
        survey="NHANES",
        cohort=f"Simulated {cycle_name(cycle)}",
    )
