"""Cox regression against statsmodels, without a penalty: its penalised fit is slower still."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from statsmodels.duration.hazard_regression import PHReg

from benchmarks.race import Race
from crosscohort.models.survival import Cox
from crosscohort.stats.survival import follow_up


def races(scratch: Path, small: bool) -> Iterator[Race]:
    rng, rows, columns = np.random.default_rng(0), 1_000 if small else 10_000, 30
    X, cohorts = rng.normal(size=(rows, columns)), rng.integers(5, size=rows)
    death, lost = rng.exponential(np.exp(-X[:, :5].mean(axis=1))), rng.exponential(2, rows)
    y = follow_up(np.minimum(death, lost), death <= lost)

    def check(ours: np.ndarray, theirs: np.ndarray) -> str:
        assert (gap := np.abs(ours - theirs).max()) < 1e-6, gap
        return f"coefficients within {gap:.0e}"

    yield Race(
        f"{rows:,} rows x {columns} predictors in 5 cohorts, simulated",
        "statsmodels PHReg",
        lambda: Cox(alpha=0).fit(X, y, cohorts=cohorts).coef_,
        lambda: PHReg(y["time"], X, y["event"], strata=cohorts).fit().params,
        check,
    )
