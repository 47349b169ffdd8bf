"""Where a decision curve shows a model to be useful."""

import pandas as pd

# A net benefit under this share of the cases is no gain.
LEAST_GAIN = 0.01


def useful_runs(gain: pd.Series, prevalence: float) -> list[pd.Index]:
    """Each unbroken run of thresholds with a `gain` over the better of the two fixed policies."""
    better = gain > LEAST_GAIN * prevalence
    return list(gain.index[better].groupby((~better).cumsum()[better].to_numpy()).values())
