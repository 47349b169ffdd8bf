import numpy as np
import pytest

from crosscohort.datasets.simulate import simulate_features, simulate_samples
from crosscohort.engine.loop import Engine
from crosscohort.engine.plan import Split, make_plan
from crosscohort.models.recipe import Recipe
from crosscohort.saved import save_model
from crosscohort.tables.build import build_dataset
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

ROLES = Roles(outcome="label", positive="case", cohort="cohort", id="sample", exclude=["subject"])


@pytest.fixture(scope="session")
def frame():
    """Simulated: five measurements, one with gaps, and two kinds of category."""
    rng = np.random.default_rng(0)
    samples = simulate_samples(rng, ["control", "case"], cohorts=3, subjects=40)
    features = simulate_features(rng, samples, ["age", "body mass", "x1", "x2", "x3"], signal=1)
    features = (features + 10).round(3).assign(x3=lambda f: f["x3"].mask(f.index % 9 == 0))
    smoker, stage = rng.choice(["never", "current"], 120), rng.choice(["1", "2", "x"], 120)
    return samples.join(features).assign(smoker=smoker, stage=stage)


@pytest.fixture(scope="session")
def save(frame):
    """Fit and save a recipe. Returns the fitted model and the data that it saw."""

    def save(folder, recipe, table=None, roles=ROLES):
        table, engine = table or Table(frame, units={"age": "years"}), Engine(jobs=1, quick=True)
        data = build_dataset(table, roles)
        baseline = engine.cross_validate(data, Recipe(name="majority"), make_plan(data, Split(), 0))
        predictor = engine.fit(data, Recipe.parse(recipe))
        save_model(folder, predictor, baseline, table=table, roles=roles, simulated=True)
        return predictor, data

    return save


@pytest.fixture(scope="session")
def folder(save, tmp_path_factory):
    save(path := tmp_path_factory.mktemp("saved") / "model", "xgboost")
    return path
