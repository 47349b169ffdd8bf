import numpy as np
import pandas as pd
import pytest

import crosscohort as cc
from tests.notebook import run_notebook


def test_the_model_in_the_cell_is_measured_compared_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"]).assign(site=[*"xyz"] * 200)
    frame["level"] = frame["a"] + frame["b"] ** 2 / np.sqrt(2) + rng.normal(size=600)
    frame.to_csv(tmp_path / "table.csv", index=False)
    study = {"name": "mine", "data": {"path": "table.csv"}, "cohort": "site", "outcome": "level"}
    study |= {"continuous": True, "model": "lightgbm", "regression": {"blocks": ["a"]}}
    edit = "task.model, task.cv", "cc.CohortRegressor('polynomial'), task.cv"
    page = run_notebook("10_continuous_outcome", study, tmp_path, edit)
    assert page.facts["regression_r2"] == pytest.approx(2 / 3, abs=0.06)
    assert page.facts["regression_gain_over_linear"] == pytest.approx(1 / 3, abs=0.08)
    assert page.gains["a"][page.held_out.title].high < 0
    assert cc.load_model(tmp_path / "runs/mine/models/main").manifest.model == page.held_out.title
