"""Welch and Mann-Whitney tests and a fold change for each row of a matrix, from one sort."""

import numba
import numpy as np
import pandas as pd
from scipy import special, stats

from crosscohort.stats.rowwise import by_rows

EXACT_UP_TO = 8  # SciPy's rule: the exact distribution for a group this small, without ties.
COLUMNS = [
    *(f"{name}_{group}" for group in "01" for name in ("n", "mean", "variance", "median")),
    "u",
    "ties",
]
MOST_MOVES = 20  # For each value, beyond which a full sort is quicker than insertion.
_INFINITE_KEY = np.array(np.inf).view(np.uint64) << np.uint64(1)


def compare_groups(values: np.ndarray, positive: np.ndarray, *, jobs: int = 1) -> pd.DataFrame:
    """Summaries, and two-sided tests of the `positive` columns (1) against the others (0).

    `values` must not be negative; NaN is missing.
    """
    labels = np.asarray(positive, dtype=np.uint64)

    order = np.argsort(labels, kind="stable").astype(np.uint32)
    index_bits = max(len(order) - 1, 1).bit_length()

    def summarise(rows: np.ndarray) -> np.ndarray:
        # Without AVX-512, NumPy sorts 32-bit keys twice as fast as 64-bit ones.
        coarse = _coarse_keys(rows, order, index_bits)
        coarse.sort()
        return _summarise_sorted(_exact_keys(rows, coarse, order, labels, index_bits))

    values = np.ascontiguousarray(values, dtype=np.float64)
    table = dict(zip(COLUMNS, by_rows(summarise, values, jobs).T, strict=True))
    with np.errstate(divide="ignore", invalid="ignore"):
        table["mann_whitney_p"] = _mann_whitney(table, values, labels == 1)
        table["welch_p"] = stats.ttest_ind_from_stats(
            *(table["mean_1"], np.sqrt(table["variance_1"]), table["n_1"]),
            *(table["mean_0"], np.sqrt(table["variance_0"]), table["n_0"]),
            equal_var=False,
        ).pvalue
        table["log2_fold_change"] = np.log2(table["median_1"] / table["median_0"])
    del table["ties"], table["variance_0"], table["variance_1"]
    return pd.DataFrame(table)


def _mann_whitney(table: dict, values: np.ndarray, positive: np.ndarray) -> np.ndarray:
    n_0, n_1, u, ties = (table[name] for name in ("n_0", "n_1", "u", "ties"))
    n, pairs = n_0 + n_1, n_0 * n_1
    spread = np.sqrt(pairs / 12 * (n + 1 - ties / (n * (n - 1))))
    p = np.minimum(2 * special.ndtr((0.5 - np.abs(u - pairs / 2)) / spread), 1)
    p[pairs == 0] = np.nan
    exact = np.flatnonzero((np.minimum(n_0, n_1) <= EXACT_UP_TO) & (ties == 0) & (pairs > 0))
    # Rows with the same sizes and U share a p-value, so SciPy sees one row of each kind.
    kinds = np.column_stack([n_0[exact], n_1[exact], u[exact]])
    _, first, kind = np.unique(kinds, axis=0, return_index=True, return_inverse=True)
    answers = [
        stats.mannwhitneyu(row[positive], row[~positive], method="exact", nan_policy="omit").pvalue
        for row in values[exact[first]]
    ]
    p[exact] = np.array(answers)[kind.ravel()]
    return p


@numba.njit(nogil=True, cache=True)
def _coarse_keys(rows: np.ndarray, order: np.ndarray, index_bits: int) -> np.ndarray:
    """Each value's place in its row's range in the high bits, and in `order` in the low ones."""
    keys, top = np.empty(rows.shape, np.uint32), float((1 << (32 - index_bits)) - 1)
    for row in range(len(rows)):
        values, highest = rows[row], 1.0
        for value in values:
            if value > highest:
                highest = value
        scale = (top - 1) / highest
        for at in range(len(order)):
            level = values[order[at]] * scale
            keys[row, at] = (np.int64(level if level < top else top) << index_bits) | at
    return keys


@numba.njit(nogil=True, cache=True)
def _exact_keys(
    rows: np.ndarray, coarse: np.ndarray, order: np.ndarray, labels: np.ndarray, index_bits: int
) -> np.ndarray:
    """Each row in order. Non-negative floats sort as their bits do, and the label takes the
    place of the sign bit. Values that shared a coarse key are put right by insertion."""
    keys, bits = np.empty(rows.shape, np.uint64), rows.view(np.uint64)
    mask = np.uint32((1 << index_bits) - 1)
    for row in range(len(rows)):
        out, moves = keys[row], 0
        for at in range(len(order)):
            column = order[coarse[row, at] & mask]
            out[at] = (bits[row, column] << np.uint64(1)) | labels[column]
        for at in range(1, len(out)):
            if out[at] < out[at - 1]:
                key, place = out[at], at
                while place and out[place - 1] > key:
                    out[place] = out[place - 1]
                    place -= 1
                out[place] = key
                moves += at - place
                if moves > MOST_MOVES * len(out):
                    out.sort()
                    break
    return keys


@numba.njit(nogil=True, cache=True)
def _summarise_sorted(keys: np.ndarray) -> np.ndarray:
    """`COLUMNS` for each row. Among tied values, group 0 comes first; NaN comes last."""
    one = np.uint64(1)
    summary = np.empty((len(keys), 10))
    bits_0, bits_1 = np.empty(keys.shape[1], np.uint64), np.empty(keys.shape[1], np.uint64)
    for row in range(len(keys)):
        n_0 = n_1 = run = below = twice_u = ties = np.uint64(0)
        previous = _INFINITE_KEY
        for key in keys[row, : np.searchsorted(keys[row], _INFINITE_KEY)]:
            bits, label = key >> one, key & one
            # Masks rather than branches: neither labels nor ties can be predicted.
            tied = np.uint64(0) - np.uint64(bits == previous)
            run = (run & tied) + one
            below = (below & tied) | (n_0 & ~tied)
            twice_u += label * (below + n_0)
            ties += run * (run - one)
            bits_0[n_0] = bits_1[n_1] = previous = bits
            n_0 += one - label
            n_1 += label
        _describe(bits_0[:n_0].view(np.float64), summary[row, :4])
        _describe(bits_1[:n_1].view(np.float64), summary[row, 4:8])
        summary[row, 8], summary[row, 9] = twice_u / 2, 3.0 * ties
    return summary


@numba.njit(nogil=True, cache=True, fastmath={"reassoc"}, error_model="numpy")
def _describe(ordered: np.ndarray, out: np.ndarray) -> None:
    n = len(ordered)
    median = (ordered[(n - 1) // 2] + ordered[n // 2]) / 2 if n else np.nan
    total = squares = 0.0
    for index in range(n):
        total += ordered[index] - median
        squares += (ordered[index] - median) ** 2
    out[0], out[1] = n, median + total / n
    out[2], out[3] = (squares - total * total / n) / (n - 1), median
