"""Harrell's C against lifelines. Our side also computes the variance."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.race import PeerMissing, Race
from crosscohort.stats.survival import concordance, follow_up


def races(scratch: Path, small: bool) -> Iterator[Race]:
    try:
        from lifelines.utils import concordance_index
    except ImportError:
        # It pins pandas below 3, which its C-index does not need.
        raise PeerMissing(
            "lifelines is not installed: pip install autograd autograd-gamma formulaic, then "
            "pip install --no-deps lifelines"
        ) from None
    rng, rows = np.random.default_rng(0), 5_000 if small else 100_000
    risk = rng.normal(size=rows)
    death, lost = rng.exponential(400 * np.exp(-risk)), rng.uniform(0, 2000, rows)
    outcome = follow_up(np.ceil(np.minimum(death, lost)), death <= lost)

    def check(ours: float, theirs: float) -> str:
        assert abs(ours - theirs) < 1e-9, (ours, theirs)
        return f"C-indices within {abs(ours - theirs):.0e}"

    yield Race(
        f"{rows:,} rows with times in whole days, simulated",
        "lifelines.utils.concordance_index",
        lambda: concordance(outcome, risk).value,
        lambda: concordance_index(outcome["time"], -risk, outcome["event"]),
        check,
    )
