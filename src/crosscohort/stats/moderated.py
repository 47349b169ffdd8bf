"""A linear model for each row of a matrix, with limma's empirical-Bayes moderated t-test.

`fit_rows` treats each row alone, so it can take a matrix in blocks. `moderate` needs them all.
The last column of the design is the one tested.
"""

import numpy as np
import pandas as pd
from scipy import linalg, optimize, special

from crosscohort.errors import UserError
from crosscohort.stats.multiple_testing import benjamini_hochberg
from crosscohort.stats.rowwise import by_rows

RANK_TOLERANCE = 1e-7  # As in R's lm.fit.
WELL_CONDITIONED = 1e-6
BATCH_CELLS = 1 << 21
COLUMNS = ["effect", "unscaled_sd", "variance", "df"]


def fit_rows(values: np.ndarray, design: np.ndarray, *, jobs: int = 1) -> pd.DataFrame:
    """Least squares on each row's observed values, for a design of full rank."""
    basis, triangle = np.linalg.qr(design)
    sums = by_rows(lambda rows: _project(rows, basis), values, jobs)
    scores, total = sums[:, :-1], sums[:, -1]
    residual = total - np.vecdot(scores, scores)
    fits = np.empty((len(values), 4))
    fits[:, 0], fits[:, 1], fits[:, 2] = scores[:, -1], 1.0, residual
    fits[:, 3] = len(basis) - basis.shape[1]
    if len(gappy := np.flatnonzero(np.isnan(total))):
        fits[gappy] = _fit_with_gaps(values[gappy], basis)
    fits[:, :2] /= triangle[-1, -1], abs(triangle[-1, -1])
    fits[:, 2] = np.maximum(fits[:, 2], 0) / np.where(fits[:, 3] > 0, fits[:, 3], np.nan)
    return pd.DataFrame(fits, columns=COLUMNS)


def _project(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each row's coordinates in the basis, then its sum of squares."""
    return np.column_stack([rows @ basis, np.vecdot(rows, rows)])


def _fit_with_gaps(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Take the missing samples out of the normal equations, for rows with as many gaps at once."""
    missing = np.isnan(values)
    counts, (samples, terms) = missing.sum(axis=1), basis.shape
    sums = by_rows(lambda rows: _project(np.where(np.isnan(rows), 0.0, rows), basis), values)
    fits = np.empty((len(values), 4))
    for count in np.unique(counts):
        alike = np.flatnonzero(counts == count)
        step = max(1, BATCH_CELLS // (max(count, terms) * terms))
        for rows in np.split(alike, range(step, len(alike), step)):
            lost = basis[np.flatnonzero(missing[rows]).reshape(len(rows), count) % samples]
            gram = np.eye(terms) - lost.mT @ lost
            # No eigenvalue exceeds 1, so the determinant bounds the smallest from below.
            safe = np.linalg.det(gram) > WELL_CONDITIONED
            for row in rows[~safe]:
                fits[row] = _fit_one(values[row, ~missing[row]], basis[~missing[row]])
            rows, inverse = rows[safe], np.linalg.inv(gram[safe])
            scores = sums[rows, :-1]
            solved = (inverse @ scores[..., None])[..., 0]
            fits[rows, 0], fits[rows, 1] = solved[:, -1], np.sqrt(inverse[:, -1, -1])
            fits[rows, 2] = sums[rows, -1] - np.vecdot(solved, scores)
            fits[rows, 3] = samples - count - terms
    return fits


def _fit_one(values: np.ndarray, design: np.ndarray) -> tuple[float, float, float, float]:
    """A row whose gaps may leave the design without full rank."""
    if not len(values):
        return np.nan, np.nan, np.nan, 0
    others = linalg.orth(design[:, :-1], rcond=RANK_TOLERANCE)
    tested, values = (column - others @ (column @ others) for column in (design[:, -1], values))
    df, length = len(values) - others.shape[1], np.linalg.norm(tested)
    if length < RANK_TOLERANCE:
        return np.nan, np.nan, values @ values, df
    effect = tested @ values / length**2
    return effect, 1 / length, np.sum((values - effect * tested) ** 2), df - 1


def variance_prior(variance: np.ndarray, df: np.ndarray) -> tuple[float, float]:
    """The scale and degrees of freedom of the rows' true variances, by moments of their logs."""
    variance, half = variance[df > 0], df[df > 0] / 2
    if not len(variance):
        raise UserError("No probe has more usable readings than the model has terms.")
    if len(variance) == 1:
        return variance[0], 0.0
    variance = np.maximum(variance, 1e-5 * (np.median(variance) or 1))
    kind, half = pd.factorize(half)
    logs = np.log(variance) - (special.digamma(half) - np.log(half))[kind]
    excess = logs.var(ddof=1) - special.polygamma(1, half)[kind].mean()
    if excess <= 0:
        return variance.mean(), np.inf
    # trigamma(x) lies between 1/x and 1/x + 1/x**2, which brackets its inverse.
    prior = optimize.brentq(
        lambda x: special.polygamma(1, x) - excess, 0.5 / excess, 2 / excess + 2
    )
    return np.exp(logs.mean() + special.digamma(prior) - np.log(prior)), 2 * prior


def moderate(fits: pd.DataFrame) -> pd.DataFrame:
    """limma's moderated t-test: shrink each row's variance towards the others', then test.

    Parameters
    ----------
    fits : DataFrame
        Least squares for each row, such as one of a methylation scan's `fits`.

    Returns
    -------
    DataFrame
        The `effect`, `t`, `p`, the Benjamini-Hochberg `q`, and a 95% interval (`low`, `high`).

    Examples
    --------
    >>> moderate(scanned.fits["adjusted"]).nsmallest(10, "p")
    """
    effect, unscaled, variance, df = (fits[name].to_numpy() for name in COLUMNS)
    scale, prior_df = variance_prior(variance, df)
    with np.errstate(divide="ignore", invalid="ignore"):
        weight = df / (df + prior_df)
        error = unscaled * np.sqrt(weight * np.nan_to_num(variance) + (1 - weight) * scale)
        t = effect / error
    total_df = np.minimum(df + prior_df, df.sum())
    kind, distinct = pd.factorize(total_df)
    margin = special.stdtrit(distinct, 0.975)[kind] * error
    p = 2 * special.stdtr(total_df, -np.abs(t))
    columns = {"effect": effect, "t": t, "p": p, "q": benjamini_hochberg(p)}
    return pd.DataFrame(columns | {"low": effect - margin, "high": effect + margin}, fits.index)
