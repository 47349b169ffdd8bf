"""Columns of any kind put on one scale, with no setting to choose."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from crosscohort.errors import listing
from crosscohort.tables.abundance import abundance_columns

LEAST_PREVALENCE, FEWEST_COMMON_TAXA = 0.05, 10
# Whole numbers that never pass this are flags, scores or genotypes, and not counts of reads.
HIGHEST_SCORE = 9
PSEUDOCOUNT = 1e-5
SKEWED = 1.0
MOST_DEVIATIONS = 4
# A sample of this size shows what kind a column is.
JUDGED_CELLS, FEWEST_JUDGED_ROWS = 2_000_000, 100


def sample(rows: int, most: int) -> np.ndarray | slice:
    """Every row, or the same random `most` of them on every call."""
    return (
        np.sort(np.random.RandomState(0).permutation(rows)[:most]) if rows > most else slice(None)
    )


class Standardiser(BaseEstimator):
    """Take logarithms of abundances and skewed amounts, standardise, clip, and fill gaps with 0.

    Abundances become fractions of their row first, and a rare taxon becomes 0 throughout. The
    output has a column for each input column.
    """

    def __init__(self, *, abundances: bool = True) -> None:
        self.abundances = abundances

    def fit_transform(self, X: np.ndarray, names: Sequence[str] | None = None) -> np.ndarray:
        self._judge(X, names)
        Z = self._logged(X)
        gaps = np.isnan(Z)
        np.copyto(Z, 0, where=gaps)
        present = np.maximum(len(Z) - gaps.sum(axis=0), 1)
        self.means_ = (Z.sum(axis=0, dtype=float) / present).astype(np.float32)
        Z -= self.means_
        np.copyto(Z, 0, where=gaps)
        deviations = np.sqrt(np.einsum("ij,ij->j", Z, Z, dtype=float) / present)
        used = deviations > 0
        if self.taxa_.any():
            common = self.taxa_ & ((X > 0).mean(axis=0) >= LEAST_PREVALENCE)
            if common.sum() >= FEWEST_COMMON_TAXA:
                used &= common | ~self.taxa_
        self.scales_ = np.divide(1, deviations, np.zeros_like(self.means_), where=used)
        return self._scaled(Z)

    def transform(self, X: np.ndarray) -> np.ndarray:
        Z = self._logged(X)
        Z -= self.means_
        np.copyto(Z, 0, where=np.isnan(Z))
        return self._scaled(Z)

    def _judge(self, X: np.ndarray, names: Sequence[str] | None) -> None:
        labels = pd.Index([f"x{at}" for at in range(X.shape[1])] if names is None else names)
        amounts = np.flatnonzero(np.fmin.reduce(X) >= 0)
        rows = sample(len(X), max(JUDGED_CELLS // X.shape[1], FEWEST_JUDGED_ROWS))
        frame = pd.DataFrame(X[rows][:, amounts], columns=labels[amounts], dtype=float)
        self.taxa_ = np.zeros(X.shape[1], dtype=bool)
        if self.abundances and len(amounts):
            values = frame.to_numpy()[:, taxa := frame.columns.isin(abundance_columns(frame))]
            if (values > HIGHEST_SCORE).any() or (values % 1 > 0).any():
                self.taxa_[amounts] = taxa
        self.notes_ = [_recognised(labels[~self.taxa_])] if self.taxa_.any() else []

        # What is added before the logarithm, in the columns that take one.
        self.offsets_ = np.zeros(X.shape[1], dtype=np.float32)
        self.offsets_[amounts] = np.where(frame.skew() > SKEWED, frame.mean() / 10, 0)
        # Among many thousands of genes, the usual pseudocount would exceed most fractions.
        self.offsets_[self.taxa_] = min(PSEUDOCOUNT, 0.01 / max(self.taxa_.sum(), 1))

    def _logged(self, X: np.ndarray) -> np.ndarray:
        Z, logged = np.array(X, dtype=np.float32, order="F"), self.offsets_ > 0
        if not logged.any():
            return Z
        np.maximum(Z, 0, out=Z, where=logged)
        if self.taxa_.any():
            totals = Z.sum(axis=1, dtype=float, where=self.taxa_ & (Z > 0), keepdims=True)
            np.divide(Z, np.where(totals > 0, totals, 1), out=Z, where=self.taxa_)
        Z += self.offsets_
        return np.log(Z, out=Z, where=logged)

    def _scaled(self, Z: np.ndarray) -> np.ndarray:
        Z *= self.scales_
        return Z.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=Z)


def _recognised(others: pd.Index) -> str:
    which = f"All predictors but {listing(others)}" if len(others) else "The predictors"
    return (
        f"{which} were recognised as abundances, so the model uses the logarithm of each one's "
        "fraction of its row, and leaves out the rarest."
    )
