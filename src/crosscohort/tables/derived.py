"""Features computed from a row's own measurements, so that a saved model can compute them too."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

Operation = Literal["square", "sqrt", "log10", "product", "ratio"]

_OPERATIONS: dict[Operation, tuple[str, Callable[..., np.ndarray]]] = {
    "square": ("{} squared", np.square),
    "sqrt": ("sqrt {}", np.sqrt),
    "log10": ("log10 {}", np.log10),
    "product": ("{} x {}", np.multiply),
    "ratio": ("{} / {}", np.divide),
}


class Formula(NamedTuple):
    operation: Operation
    inputs: tuple[str, ...]

    @property
    def name(self) -> str:
        return _OPERATIONS[self.operation][0].format(*self.inputs)


def expand(names: Sequence[str]) -> dict[str, Formula]:
    """Each measurement's square, root and logarithm, and each pair's product and ratio."""
    single: tuple[Operation, ...] = ("square", "sqrt", "log10")
    paired: tuple[Operation, ...] = ("product", "ratio")
    formulas = [Formula(operation, (name,)) for name in names for operation in single]
    formulas += [
        Formula(operation, pair) for pair in combinations(names, 2) for operation in paired
    ]
    return {formula.name: formula for formula in formulas}


def with_derived(frame: pd.DataFrame, formulas: Mapping[str, Formula]) -> pd.DataFrame:
    """Add a column per formula. A value with no finite result, such as log 0, is missing."""
    inputs = {name for formula in formulas.values() for name in formula.inputs}
    measured = {name: frame[name].to_numpy(dtype=float) for name in inputs}
    values = np.empty((len(formulas), len(frame)))
    with np.errstate(all="ignore"):
        for row, (operation, names) in zip(values, formulas.values(), strict=True):
            _OPERATIONS[operation][1](*(measured[name] for name in names), out=row)
    values[~np.isfinite(values)] = np.nan
    derived = pd.DataFrame(values.T, columns=list(formulas), index=frame.index, copy=False)
    return pd.concat([frame, derived], axis=1)
