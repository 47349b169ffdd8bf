"""Another laboratory's names, codes and units, turned into one's own, row by row."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from math import isnan, nan
from typing import Any, Self

import pandas as pd
from pydantic import field_validator

from crosscohort.errors import UserError, listing, unknown
from crosscohort.settings import Settings
from crosscohort.tables.expressions import Expression, value_key, value_keys
from crosscohort.tables.formats.numbers import parse_number
from crosscohort.tables.frames import tidy_frame
from crosscohort.tables.labels import label_text, match_columns
from crosscohort.tables.table import Table

_WRITTEN = {
    "rename": (r"(.+)=(.+)", "Glu=glucose"),
    "recode": (r"([^:]+):([^=]+=[^,=]*(?:,[^=]+=[^,=]*)*)", "sex:1=M,2=F"),
    "derive": (r"([^=]+)=(.+)", "glucose=glucose*18"),
}


class Conversion(Settings):
    """`rename`, then `recode`, then `derive`. Each uses the names that the one before left."""

    rename: dict[str, str] = {}
    """New names for columns: `{Glu: glucose}`."""
    recode: dict[str, dict[str, str | None]] = {}
    """New values in columns: `{sex: {1: M, 2: F, 9: null}}`. Other values stay as they are."""
    derive: dict[str, str] = {}
    """Columns to compute, in order: `{glucose: glucose * 18, bmi: weight / height ^ 2}`."""

    @field_validator("recode", mode="before")
    @classmethod
    def _check_values(cls, recode: Any) -> Any:
        for name, codes in recode.items() if isinstance(recode, dict) else ():
            if not isinstance(codes, dict):
                raise UserError(f"Give {name!r} a mapping from old values to new: {{1: M, 2: F}}.")
            if any(isinstance(value, bool) for value in [*codes, *codes.values()]):
                raise UserError(f'Under {name!r}, put quotes around "yes", "no", "True" and so on.')
            meanings = {(value_key(old), str(new)) for old, new in codes.items()}
            if len(meanings) > len(set(map(value_key, codes))):
                raise UserError(f"Under {name!r}, two spellings of a value get different values.")
        return recode

    @field_validator("derive")
    @classmethod
    def _check_formulas(cls, derive: dict[str, str]) -> dict[str, str]:
        for text in derive.values():
            Expression(text)
        return derive

    @classmethod
    def from_text(
        cls,
        rename: Iterable[str] | None,
        recode: Iterable[str] | None,
        derive: Iterable[str] | None,
    ) -> Self:
        """From options written as `Glu=glucose`, `sex:1=M,2=F` and `glucose=glucose*18`."""
        steps: dict[str, dict[str, Any]] = {"rename": {}, "recode": {}, "derive": {}}
        for key, texts in zip(steps, (rename, recode, derive), strict=True):
            for text in texts or ():
                pattern, example = _WRITTEN[key]
                if not (found := re.fullmatch(pattern, text, re.DOTALL)):
                    raise UserError(f"Write `{key}` like {example!r}, not {text[:80]!r}.")
                name, value = (part.strip() for part in found.groups())
                if key == "recode":
                    pairs = re.findall(r"([^=]+)=([^,]*),?", value)
                    codes = {old.strip(): new.strip() or None for old, new in pairs}
                    steps[key].setdefault(name, {}).update(codes)
                elif steps[key].setdefault(name, value) != value:
                    raise UserError(f"`{key}` is given twice for {name!r}.")
        return cls.parse({key: step for key, step in steps.items() if step})

    def old_names(self, names: Collection[str]) -> set[str]:
        """What the file calls these columns, if they are renamed."""
        found = match_columns(names, self.rename.values()).values()
        return {old for old, new in self.rename.items() if new in found}

    def apply(self, table: Table, *, already_renamed: bool = False) -> Table:
        """The converted table, with a note for each step.

        For a saved model to repeat them, the attachment `conversion` holds the steps with the
        table's own spelling of each name, and `unconverted` the columns that they overwrote.
        """
        if not (self.rename or self.recode or self.derive):
            return table
        table = renamed = table if already_renamed else _renamed(table, self.rename)
        recode = {_found(name, table, "recode"): codes for name, codes in self.recode.items()}
        for name, codes in recode.items():
            table = _recoded(table, name, codes)
        derive = {}
        for name, text in self.derive.items():
            name = match_columns([name], table.frame.columns).get(name, name)
            table, derive[name] = _derived(table, name, Expression(text)), text
        overwritten = [name for name in recode | derive if name in renamed.frame]
        computed = table.attachments.get("formulas", {})
        fixed = {*computed, *(name for formula in computed.values() for name in formula.inputs)}
        if clashing := fixed.intersection([*overwritten, *self.rename]):
            raise UserError(
                f"The reader computes predictors from {listing(sorted(clashing))}, so they cannot "
                "be changed afterwards. Derive a column of another name."
            )
        kept = {
            "recoded_words": [
                name
                for name in recode
                if name in renamed.attachments.get("problems", {})
                and table.frame[name].dtype.kind in "fi"
            ],
            "conversion": Conversion(rename=self.rename, recode=recode, derive=derive),
            "unconverted": renamed.frame[overwritten].reset_index(drop=True),
            "unconverted_units": renamed.units,
        }
        return replace(table, attachments=table.attachments | kept)

    def needed_for(self, names: Iterable[str], columns: Collection[str]) -> tuple[Self, list[str]]:
        """Only the steps that make these of a table's columns, and the columns they start from."""
        needed, derive = dict.fromkeys(names), {}
        for name, text in reversed(self.derive.items()):
            if name in needed:
                del needed[name]
                needed |= dict.fromkeys(match_columns(Expression(text).columns, columns).values())
                derive[name] = text
        steps = {
            "rename": {old: new for old, new in self.rename.items() if new in needed},
            "recode": {name: codes for name, codes in self.recode.items() if name in needed},
            "derive": dict(reversed(derive.items())),
        }
        return self.model_copy(update=steps), list(needed)

    def levels(self) -> list[tuple[str, list[str]]]:
        """Each column whose values are spelt out in a step, with those values."""
        lookups = (Expression(text).levels.items() for text in self.derive.values())
        recoded = [(name, list(codes)) for name, codes in self.recode.items()]
        return recoded + [entry for lookup in lookups for entry in lookup]


def unconverted(table: Table) -> pd.DataFrame:
    """The table's frame, with the columns that `recode` or `derive` overwrote as they were read."""
    before = table.attachments.get("unconverted", pd.DataFrame())
    return table.frame.assign(**{name: before[name].set_axis(table.frame.index) for name in before})


def recoded(column: pd.Series, codes: dict[str, str | None]) -> pd.Series:
    """The column as text, with the listed values replaced."""
    keys, new = value_keys(column), {value_key(old): value for old, value in codes.items()}
    text = column.astype(object).map(label_text, na_action="ignore").astype(object)
    return text.mask(keys.isin(list(new)), keys.map(new))


def as_number(value: object, marks: str = ".,") -> float:
    """A cell as the reader would take it, by the first decimal mark that fits; else NaN."""
    numbers = (parse_number(str(value), mark)[0] for mark in marks)
    return next((number for number in numbers if not isnan(number)), nan)


def _found(name: str, table: Table, step: str) -> str:
    if not (found := match_columns([name], table.frame.columns)):
        raise unknown(f"column in `{step}`,", name, table.frame.columns)
    return found[name]


def _renamed(table: Table, rename: dict[str, str]) -> Table:
    if not (names := {_found(old, table, "rename"): new for old, new in rename.items()}):
        return table
    frame = table.frame.rename(columns=names)
    if len(twice := frame.columns[frame.columns.duplicated()]):
        raise UserError(f"After `rename`, two columns are called {listing(twice)}. Rename both.")

    def rekeyed(by_column: dict[str, Any]) -> dict[str, Any]:
        return {names.get(name, name): value for name, value in by_column.items()}

    kept = {key: rekeyed(table.attachments.get(key, {})) for key in ("forms", "problems")}
    return replace(
        table,
        frame=frame,
        blocks={key: list(rekeyed(dict.fromkeys(block))) for key, block in table.blocks.items()},
        units=rekeyed(table.units),
        attachments=table.attachments | kept,
    ).note(f"Renamed {listing(names)} as {listing(names.values())}.")


def _recoded(table: Table, name: str, codes: dict[str, str | None]) -> Table:
    column = table.frame[name]
    listed = value_keys(column).isin(list(map(value_key, codes)))
    typed = tidy_frame(recoded(column, codes).to_frame(), numeric=())
    note = f"Recoded {listed.sum():,} values of {name!r}."
    if left := (column.notna() & ~listed).sum():
        note += f" The other {left:,} are not listed under `recode`, and stay as they were."
    problems = dict.fromkeys(
        [name] if typed.attrs["problems"] else [],
        f"After `recode`, {name!r} holds both numbers and words. List every value.",
    )
    return _with_column(table, name, typed.iloc[:, 0].to_numpy(), problems).note(note)


def _derived(table: Table, name: str, formula: Expression) -> Table:
    columns = {one: table.frame[_found(one, table, "derive")] for one in formula.columns}
    try:
        values = formula.evaluate(columns, len(table.frame))
    except UserError as error:
        raise UserError(f"Cannot derive {name!r}: {error}") from None
    note = f"Derived {name!r} from {listing(columns) or 'no column'}."
    if gaps := pd.isna(values).sum():
        note += f" It cannot be computed in {gaps:,} of {len(values):,} rows, and is missing there."
    return _with_column(table, name, values, {}).note(note)


def _with_column(table: Table, name: str, values: Any, problems: dict[str, str]) -> Table:
    others = {key: why for key, why in table.attachments.get("problems", {}).items() if key != name}
    return replace(
        table,
        frame=table.frame.assign(**{name: values}),
        units={key: unit for key, unit in table.units.items() if key != name},
        attachments=table.attachments | {"problems": others | problems},
    )
