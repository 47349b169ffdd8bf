"""Several sheets or files, one under another, converted to common names, codes and units.

This is a reader that wraps the others. It serves any `data` mapping with a list of sheets or
paths, or with one of the keys of `Stack`.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import filter as matching
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from crosscohort.errors import UserError, listing, unknown
from crosscohort.settings import Settings
from crosscohort.tables.abundance import abundance_columns
from crosscohort.tables.conversion import Conversion
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.labels import label_text, match_columns
from crosscohort.tables.readers import reader
from crosscohort.tables.table import Context, Table

SOURCE = "source"
"""The column that names each row's sheet or file."""


class Stack(Conversion):
    stack: dict[str, dict[str, Any]] = {}
    """Tables to put one under another, by the name that their rows get in the column `source`.
    Each takes any key of `data`. A list under `path` or `sheet` is short for this."""


class Part(NamedTuple):
    module: ModuleType
    options: Any
    conversion: Conversion


class Options(NamedTuple):
    parts: dict[str, Part]
    """By name. A table that is only converted is one part, with an empty name."""
    conversion: Conversion


def applies(data: dict[str, Any]) -> bool:
    return is_stacked(data) or any(key in data for key in Stack.model_fields)


def is_stacked(data: dict[str, Any]) -> bool:
    sheets = isinstance(data.get("sheet"), list) or "*" in str(data.get("sheet"))
    files = data.get("reader", "table") == "table" and isinstance(data.get("path"), list)
    return bool(data.get("stack") or sheets or files)


def parse(data: dict[str, Any]) -> Options:
    own, shared = _split(data, Stack)
    listed = own.stack or ({} if not is_stacked(data) else _listed(shared))
    parts = {}
    for name, keys in (listed or {"": {}}).items():
        where = f"data.stack.{name}" if own.stack else "data"
        conversion, options = _split(shared | keys, Conversion, where)
        module = reader(str(options.pop("reader", "table")))
        parts[name] = Part(module, module.Options.parse(options, where), conversion)
    return Options(parts, own)


def _split(data: dict[str, Any], kind: type[Settings], where: str = "data") -> tuple[Any, dict]:
    own = {key: value for key, value in data.items() if key in kind.model_fields}
    return kind.parse(own, where), {key: data[key] for key in data if key not in own}


def _listed(data: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Sheets go by their names, and files by theirs, with the folder if that is needed."""
    key = "path" if isinstance(data.get("path"), list) else "sheet"
    values = [str(one) for one in (data[key] if isinstance(data[key], list) else [data[key]])]
    if key == "path" and isinstance(data.get("sheet"), list):
        raise UserError("List several files or several sheets, not both; `stack` can mix them.")
    short = [Path(one.removesuffix(".gz")).stem for one in values]
    in_folder = ["/".join(Path(one).parts[-2:]) for one in values]
    for names in (short, in_folder) if key == "path" else (values,):
        if 0 < len(set(names)) == len(values):
            return {name: {key: value} for name, value in zip(names, values, strict=True)}
    raise UserError(f"The {key}s to stack need different names, but are [{listing(values)}].")


def public_files(options: Options) -> list[str]:
    twinned = [part for part in options.parts.values() if hasattr(part.module, "simulate")]
    return [file for part in twinned for file in part.module.public_files(part.options)]


def simulate(options: Options) -> Table:
    return _joined(options, lambda part: part.module.simulate(part.options))


def read(options: Options, context: Context) -> Table:
    def read_part(part: Part) -> Table:
        text = context.text | options.conversion.old_names(context.text)
        text |= part.conversion.old_names(text)
        return part.module.read(part.options, replace(context, text=text))

    return _joined(options._replace(parts=dict(_sheets(options.parts, context))), read_part)


def _sheets(parts: dict[str, Part], context: Context) -> Iterator[tuple[str, Part]]:
    """A part whose sheet is a pattern, such as `MSK*`, stands for each sheet that matches."""
    for name, part in parts.items():
        if "*" not in (pattern := getattr(part.options, "sheet", None) or ""):
            yield name, part
            continue
        try:
            with CalamineWorkbook.from_path(path := context.path(part.options.path)) as book:
                sheets = book.sheet_names
        except CalamineError:
            raise UserError(f"`sheet` is set, but {path.name} is not a workbook.") from None
        if not (matched := matching(sheets, pattern)):
            raise unknown("sheet", pattern, sheets)
        for sheet in matched:
            one = part._replace(options=part.options.replace(sheet=sheet))
            yield sheet if name == pattern else f"{name}: {sheet}", one


def _joined(options: Options, read_part: Callable[[Part], Table]) -> Table:
    tables = {}
    for name, part in options.parts.items():
        try:
            tables[name] = part.conversion.apply(read_part(part))
        except UserError as error:
            raise (type(error)(f"In {name!r}: {error}") if name else error) from None
    if list(tables) == [""]:
        return options.conversion.apply(tables[""])
    # Each table may have another name for one column, so they are renamed before they are stacked.
    rename, unused = options.conversion.rename, set(options.conversion.rename)
    for name, table in tables.items():
        present = match_columns(rename, table.frame.columns)
        tables[name] = Conversion(rename={old: rename[old] for old in present}).apply(table)
        unused -= set(present)
    whole = stacked(tables)
    if unused:
        raise unknown("column in `rename`,", min(unused), whole.frame.columns)
    return options.conversion.apply(whole, already_renamed=True)


def stacked(tables: dict[str, Table]) -> Table:
    """Columns are matched by name, whatever their case or spacing. Rows are numbered on."""
    columns: dict[str, None] = {}
    tables = dict(tables)
    for name, table in tables.items():
        spelt = match_columns(table.frame.columns, columns)
        rename = {own: usual for own, usual in spelt.items() if own != usual}
        tables[name] = table = Conversion(rename=rename).apply(table)
        columns |= dict.fromkeys(table.frame.columns)
        if match_columns([SOURCE], table.frame.columns):
            raise UserError(
                f"Stacking adds a column {SOURCE!r}, and {name!r} has one. Give it another name "
                "with `rename` (--rename)."
            )
    frames, notes = _with_undetected_taxa({name: one.frame for name, one in tables.items()})
    sizes = [frame.index.max() + 1 for frame in frames.values()]
    starts = accumulate(sizes, initial=0)
    parts = [
        frame.assign(**{SOURCE: name}).set_axis(frame.index + start)
        for (name, frame), start in zip(frames.items(), starts, strict=False)
    ]
    frame = pd.concat(parts)[[SOURCE, *columns]]
    mixed = _numbers_and_words(frames)
    for name in mixed:
        frame[name] = frame[name].map(label_text, na_action="ignore")
    notes.insert(0, f"Stacked {listing(tables, 30)}. The column {SOURCE!r} names each row's.")
    if partial := [one for one in columns if not all(one in part for part in frames.values())]:
        notes.append(f"Missing throughout the tables that lack them: {listing(partial, 30)}.")
    problems = mixed
    forms: dict[str, Form] = {}
    units: dict[str, str] = {}
    blocks: dict[str, list[str]] = {}
    for name, table in reversed(tables.items()):
        found = table.attachments.get("problems", {})
        problems = problems | {column: f"In {name!r}: {why}" for column, why in found.items()}
        forms |= table.attachments.get("forms", {})
        units |= table.units
        for key, block in table.blocks.items():
            blocks[key] = list(dict.fromkeys([*block, *blocks.get(key, [])]))
    for name, table in tables.items():
        # The first note already names the sheets.
        notes += [f"{name}: {note}" for note in table.notes if note != f"Read the sheet {name!r}."]
    read = sum(one.flow[0][1] if one.flow else len(one.frame) for one in tables.values())
    flow = (("Rows read", read), ("Kept by the readers", len(frame))) if read > len(frame) else ()
    formulas = next(iter(tables.values())).attachments.get("formulas", {})
    attachments = {"problems": problems, "forms": forms, "formulas": formulas, "stacked": SOURCE}
    return Table(frame, blocks, flow, tuple(notes), units, attachments)


def _with_undetected_taxa(
    frames: dict[str, pd.DataFrame],
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """A profiler leaves out the taxa that it does not find, so those are zero and not missing."""
    taxa = {name: abundance_columns(frame) for name, frame in frames.items()}
    profiled = {name: frame for name, frame in frames.items() if taxa[name]}
    every = pd.Index([column for name in profiled for column in taxa[name]]).unique()
    lacking = {name: every.difference(one.columns, sort=False) for name, one in profiled.items()}
    filled = {
        name: frames[name].reindex(columns=frames[name].columns.append(columns), fill_value=0.0)
        for name, columns in lacking.items()
    }
    counts = [f"{len(columns):,} in {name!r}" for name, columns in lacking.items() if len(columns)]
    notes = [f"Taxa that a table lacks are zero there: {', '.join(counts)}."] if counts else []
    return frames | filled, notes


def _numbers_and_words(frames: dict[str, pd.DataFrame]) -> dict[str, str]:
    """The problem with each column that is numbers in one table and words in another."""
    numbers: dict[str, str] = {}
    words: dict[str, str] = {}
    for name, frame in frames.items():
        filled = frame.dropna(axis=1, how="all")
        numeric = filled.select_dtypes("number").columns
        numbers |= dict.fromkeys(numeric, name)
        words |= dict.fromkeys(filled.columns.difference(numeric), name)
    return {
        column: f"{column!r} holds numbers in {numbers[column]!r} and words in {words[column]!r}. "
        "Give it one coding with `recode` (--recode)."
        for column in words
        if column in numbers
    }
