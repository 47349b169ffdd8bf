import numpy as np
import pandas as pd
import pytest

import crosscohort


@pytest.mark.parametrize("model", ["logistic", "blend"])
def test_depth_of_sequencing_is_not_learned(model):
    rng, status = np.random.default_rng(0), np.tile([0, 1], 90)
    shares = rng.dirichlet(np.full(30, 2.0), len(status))
    counts = [
        rng.multinomial(2000 + 4000 * one, row) for one, row in zip(status, shares, strict=True)
    ]
    frame = pd.DataFrame(counts).add_prefix("Otu").assign(status=status, site=np.arange(180) // 60)
    design = {"outcome": "status", "positive": 1, "cohort": "site", "jobs": 1}
    assert crosscohort.evaluate(frame, model=model, **design).headline.value < 0.65
    raw = {"name": "logistic", "relative": False}
    assert crosscohort.evaluate(frame, model=raw, **design).headline.value > 0.9
