import numpy as np
import pandas as pd
import pytest

import crosscohort
from crosscohort.saved.applicability import _centres


def people(seed, count=300):
    """Simulated: `a` and `b` go together and decide the outcome, and `noise` does not."""
    rng = np.random.default_rng(seed)
    a, noise = rng.normal(size=(2, count))
    b = a + 0.2 * rng.normal(size=count)
    sick = (a + b + rng.logistic(size=count) > 0).astype(int)
    site = rng.choice(list("xyz"), count)
    return pd.DataFrame({"a": a, "b": b, "noise": noise, "sick": sick, "site": site})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    roles = {"outcome": "sick", "positive": 1, "cohort": "site"}
    folder = tmp_path_factory.mktemp("area") / "model"
    crosscohort.evaluate(people(0), **roles, model="logistic", jobs=1).save(folder)
    return crosscohort.load_model(folder)


def test_rows_like_the_held_out_ones_are_seldom_flagged(model):
    assert 0.88 < model.score(people(1, 2000), reasons=0).table["applicable"].mean() < 0.995


def test_a_new_combination_of_usual_values_is_flagged_if_the_model_relies_on_them(model):
    rows = pd.DataFrame({"a": [1.5, 1.5, 0, None], "b": [1.5, -1.5, 0, None]})
    scores = model.score(rows.assign(noise=[0, 0, 2.5, None]))
    assert scores.table["applicable"].tolist() == [True, False, True, pd.NA]
    assert "area of applicability: 1 of 4" in str(scores.notes)


def test_no_centre_is_fewer_than_five_peoples():
    points = np.vstack([np.random.default_rng(0).normal(size=(100, 2)), np.full((8, 2), 50)])
    assert _centres(points, np.arange(108)).max() == 50
    assert _centres(points, np.minimum(np.arange(108), 103)).max() < 5
