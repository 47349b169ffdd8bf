"""Small simulated tables for tests."""

import numpy as np
import pandas as pd

from crosscohort.datasets.simulate import simulate_features, simulate_samples
from crosscohort.parameters import Parameters
from crosscohort.study import Study
from crosscohort.tables.build import build_dataset
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

ROLES = {"outcome": "label", "cohort": "cohort", "subject": "subject", "id": "sample"}
NAMES = [f"x{at}" for at in range(8)]


def cohort_frame(seed=0, classes=("control", "case"), names=NAMES, signal=0.8, **sizes):
    """With a categorical column and some gaps."""
    rng = np.random.default_rng(seed)
    samples = simulate_samples(rng, classes, **{"cohorts": 4, "subjects": 30} | sizes)
    features = simulate_features(rng, samples, names, signal=signal)
    features = features.mask(rng.random(features.shape) < 0.03)
    samples["sex"] = rng.choice(["F", "M"], len(samples))
    return pd.concat([samples, features], axis=1)


def dataset(frame=None, **roles):
    target = {} if {"classes", "continuous"} & set(roles) else {"positive": "case"}
    frame = cohort_frame() if frame is None else frame
    return build_dataset(Table(frame), Roles.parse(ROLES | target | roles))


def study_of(frame, output, **keys):
    mapping = ROLES | {"positive": "case"} | keys
    return Study(Parameters.parse({"study": mapping, "output": output, "jobs": 1}), frame)
