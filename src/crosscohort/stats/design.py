"""The design of a comparison between two groups, and how alike the groups are."""

import numpy as np
import pandas as pd
from scipy import stats

from crosscohort.errors import UserError, listing

# Looser than R's 1e-7, so that fractions which sum to 1 are caught after rounding too.
COLLINEAR = 1e-3


def design_matrix(covariates: pd.DataFrame, group: pd.Series) -> np.ndarray:
    """An intercept, the covariates (numbers or categoricals) and, last, the 0/1 group."""
    columns, owners = [], []
    for name, values in covariates.items():
        if values.nunique() < 2:
            raise UserError(
                f"The design is rank-deficient: {name!r} is constant across these samples. "
                "Leave it out."
            )
        if isinstance(values.dtype, pd.CategoricalDtype):
            coded = [values == level for level in values.unique()[1:]]
        else:
            coded = [(values - values.mean()) / values.std()]
        columns += coded
        owners += [name] * len(coded)
    columns, owners = [*columns, group], [*owners, group.name]
    if len(columns) + 1 >= len(group):
        widest = max(owners, key=owners.count)
        raise UserError(
            f"The design is rank-deficient: {len(columns) + 1} terms leave nothing to estimate "
            f"the variance from in {len(group)} samples ({widest!r} takes {owners.count(widest)})."
        )
    terms = np.column_stack(columns).astype(float)
    _check_rank(terms, owners)
    return np.column_stack([np.ones(len(terms)), terms])


def _check_rank(terms: np.ndarray, owners: list) -> None:
    scaled = stats.zscore(terms) / np.sqrt(len(terms))
    left = np.abs(np.diag(np.linalg.qr(scaled, mode="r")))
    if (left < COLLINEAR).any():
        at = int(np.argmax(left < COLLINEAR))
        weights = np.linalg.lstsq(scaled[:, :at], scaled[:, at])[0]
        causes = dict.fromkeys(owners[i] for i in np.flatnonzero(np.abs(weights) > COLLINEAR))
        causes.pop(owners[at], None)
        advice = (
            "The groups cannot be told apart from these covariates."
            if at == len(owners) - 1
            else "Leave one of them out."
        )
        raise UserError(
            f"The design is rank-deficient: {owners[at]!r} is collinear with {listing(causes)}. "
            + advice
        )


def balance(columns: pd.DataFrame, positive: np.ndarray) -> pd.DataFrame:
    """Each column in both groups: its mean, or the share at its most uneven level.

    `difference` is standardised; `p` is from Welch's test, or a chi-square test over all levels.
    """
    rows = []
    for name, column in columns.items():
        values, inside = column.dropna(), positive[column.notna().to_numpy()]
        if values.nunique() < 2 or min(inside.sum(), (~inside).sum()) < 2:
            continue
        level = p = None
        if isinstance(values.dtype, pd.CategoricalDtype):
            counts = pd.crosstab(values.astype(str).to_numpy(), inside)
            p = stats.chi2_contingency(counts, correction=False).pvalue
            shares = counts / counts.sum()
            level = (shares[True] - shares[False]).abs().round(9).idxmax()
            values = (values.astype(str) == level).astype(float)
        one, zero = values[inside], values[~inside]
        with np.errstate(divide="ignore"):
            difference = (one.mean() - zero.mean()) / np.sqrt((one.var() + zero.var()) / 2)
            if p is None:
                summaries = [x for g in (one, zero) for x in (g.mean(), g.std(), len(g))]
                p = stats.ttest_ind_from_stats(*summaries, equal_var=False).pvalue
        rows.append((name, level, one.mean(), zero.mean(), difference, p))
    return pd.DataFrame(rows, columns=["column", "level", "mean_1", "mean_0", "difference", "p"])
