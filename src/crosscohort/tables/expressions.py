"""Arithmetic on a row's columns. It is written as in Python, but never run as Python."""

import ast
import re
import warnings
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.errors import UserError, listing, unknown
from crosscohort.tables.labels import label_key, label_text

MOST_CHARACTERS = 20_000
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_OF_ONE = {"abs": np.abs, "exp": np.exp, "log": np.log, "log10": np.log10, "sqrt": np.sqrt}
_OF_SEVERAL = {"min": np.minimum, "max": np.maximum}
_QUOTED = re.compile(r"""(`[^`]*`|"[^"]*"|'[^']*')""")
_AS_PYTHON = str.maketrans({"^": "**", "\u2212": "-", "\u00d7": "*", "#": "?"})

Step = Callable[[dict[str, pd.Series]], Any]


class Expression:
    """A formula such as ``min(TMB, 50) / `body mass` ^ 2 + lookup(sex, {F: 0.2}, 0)``.

    A row's result is missing if any value that it uses is, or if it is not finite.
    """

    def __init__(self, text: str) -> None:
        self.columns: list[str] = []
        self.levels: dict[str, list[str]] = {}
        """For each column in a `lookup`, the values that are named."""
        if len(text) > MOST_CHARACTERS:
            raise UserError(f"A formula may have up to {MOST_CHARACTERS:,} characters.")
        parts = _QUOTED.split(" ".join(text.split()))
        parts[::2] = [part.translate(_AS_PYTHON) for part in parts[::2]]
        parts[1::2] = [repr(part[1:-1]) for part in parts[1::2]]
        try:
            with warnings.catch_warnings(action="error"):
                self._compute = self._step(ast.parse("".join(parts), mode="eval").body)
        except SyntaxError:
            raise UserError(
                f"{text[:80]!r} is not a formula. Write `*` between factors, and put quotes "
                "around a name that has spaces or punctuation."
            ) from None
        except (RecursionError, MemoryError, OverflowError):
            raise UserError("The formula is too long or too deep: derive it in parts.") from None

    def evaluate(self, columns: dict[str, pd.Series], rows: int) -> np.ndarray:
        """`columns` has an entry for each name in `self.columns`."""
        with np.errstate(all="ignore"):
            values = np.broadcast_to(self._compute(columns), rows)
        return np.where(np.isfinite(values), values, np.nan)

    def _step(self, node: ast.expr) -> Step:
        match node:
            case ast.Constant(value=int() | float() as number):
                value = float(number)
                return lambda _: value
            case ast.Name() | ast.Constant(value=str()):
                name = self._column(node)
                return lambda columns: _numbers(columns[name])
            case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
                return self._applied(_OPERATORS[type(operator)], [operand])
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if (
                type(operator) in _OPERATORS
            ):
                return self._applied(_OPERATORS[type(operator)], [left, right])
            case ast.Call(ast.Name(function), arguments, []):
                return self._call(function, arguments)
        raise UserError(
            f"A formula cannot hold {ast.unparse(node)[:60]!r}. It takes numbers, columns, "
            f"+ - * / ^, comparisons and {', '.join([*_OF_SEVERAL, *_OF_ONE])} and lookup."
        )

    def _call(self, function: str, arguments: list[ast.expr]) -> Step:
        if function == "lookup":
            return self._lookup(arguments)
        if function in _OF_ONE and len(arguments) == 1:
            return self._applied(_OF_ONE[function], arguments)
        if function in _OF_SEVERAL and len(arguments) > 1:
            return self._applied(lambda *values: reduce(_OF_SEVERAL[function], values), arguments)
        if function in _OF_ONE or function in _OF_SEVERAL:
            takes = "one value" if function in _OF_ONE else "two values or more"
            raise UserError(f"`{function}` takes {takes}.")
        raise unknown("function", function, [*_OF_SEVERAL, *_OF_ONE, "lookup"])

    def _applied(self, function: Callable[..., Any], arguments: list[ast.expr]) -> Step:
        steps = [self._step(argument) for argument in arguments]

        def compute(columns: dict[str, pd.Series]) -> np.ndarray:
            values = [step(columns) for step in steps]
            # A comparison with a missing value, or its zeroth power, would give a number.
            missing = reduce(np.logical_or, map(np.isnan, values))
            return np.where(missing, np.nan, function(*values))

        return compute

    def _lookup(self, arguments: list[ast.expr]) -> Step:
        match arguments:
            case [ast.Name() | ast.Constant() as column, ast.Dict(keys, values), *rest] if len(
                rest
            ) < 2 and all(keys):
                name, levels = self._column(column), [_label(key) for key in keys if key]
            case _:
                raise UserError("Write a lookup as lookup(COLUMN, {LEVEL: VALUE, ...}, OTHERWISE).")
        steps = dict(zip(map(value_key, levels), map(self._step, values), strict=True))
        if len(steps) < len(levels):
            raise UserError(f"The lookup of {name!r} lists a level twice.")
        otherwise = self._step(rest[0]) if rest else lambda _: np.nan
        self.levels.setdefault(name, []).extend(levels)

        def compute(columns: dict[str, pd.Series]) -> np.ndarray:
            held = value_keys(columns[name])
            result = np.where(held.isna(), np.nan, otherwise(columns))
            for level, step in steps.items():
                result = np.where(held == level, step(columns), result)
            return result

        return compute

    def _column(self, node: ast.expr) -> str:
        if (name := _label(node)) not in self.columns:
            self.columns.append(name)
        return name


def value_key(value: object) -> str:
    """What all spellings of a value share: `1`, `01` and `1.0`, or `Male` and `male `."""
    try:
        return label_key(float(str(value)))
    except ValueError:
        return label_key(value)


def value_keys(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column)
    return pd.Series(np.array([*map(value_key, values), None], object)[codes], column.index, object)


def _label(node: ast.expr) -> str:
    return label_text(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)


def _numbers(column: pd.Series) -> np.ndarray:
    values = column if column.dtype.kind in "fiub" else column.astype(object)
    numbers = pd.to_numeric(values, errors="coerce")
    if len(words := column[numbers.isna() & column.notna()]) or column.dtype.kind in "mM":
        raise UserError(
            f"{column.name!r} holds {listing(words.unique(), 3) or 'dates'}, where arithmetic "
            "needs numbers. Use `lookup` for categories, or `sentinels` for missing-value codes."
        )
    return numbers.to_numpy(float, na_value=np.nan)
