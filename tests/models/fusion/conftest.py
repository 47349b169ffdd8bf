from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frozen():
    """Read one of the tables that frozen/freeze.R wrote."""
    return lambda name, **options: pd.read_csv(
        Path(__file__).parent / "frozen" / f"{name}.csv", **options
    )


@pytest.fixture
def assert_same_up_to_sign():
    def check(ours, theirs):
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        signs = np.sign((ours * theirs).sum(axis=0))
        np.testing.assert_allclose(ours * signs, theirs, atol=1e-8, rtol=0)

    return check


@pytest.fixture
def planted():
    """Blocks a and b carry the class in their first two columns; c is noise."""

    def make(rows=200, seed=0, prevalence=0.5):
        rng = np.random.default_rng(seed)
        y = (rng.random(rows) < prevalence).astype(int)
        blocks = {name: [f"{name}{at}" for at in range(8)] for name in "abc"}
        X = pd.DataFrame(rng.normal(size=(rows, 24)), columns=sum(blocks.values(), []))
        X[["a0", "a1", "b0", "b1"]] += y[:, None]
        return X, y, blocks

    return make
