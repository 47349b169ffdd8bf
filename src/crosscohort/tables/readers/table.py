"""A table with a row per sample, and any blocks of features joined to it by id."""

from dataclasses import replace
from fnmatch import filter as matching

import pandas as pd

from crosscohort.errors import UserError, listing, unknown
from crosscohort.tables.formats.grid import ROW_NAMES, Form
from crosscohort.tables.frames import read_frame, tidy_frame
from crosscohort.tables.joining import join_features, open_features, with_first_typed
from crosscohort.tables.labels import match_columns
from crosscohort.tables.table import Context, Table


class Block(Form):
    path: str | None = None
    """The block's own file. Without one, `columns` names columns of the main table."""
    id: str | None = None
    """Its column of sample ids. By default, wherever the main table's ids are found."""
    columns: tuple[str, ...] = ()
    """Names, or patterns such as `g__*`. By default, every column of its file but the id."""


class Options(Form):
    path: str
    """The table: CSV, TSV, Excel, Parquet, R, SAS, Stata, SPSS, or a tool's own output."""
    id: str | None = None
    """The column of sample ids by which blocks are joined. By default, the first that matches."""
    blocks: dict[str, Block] = {}
    """Named sets of predictors. If there are any, no other column is a predictor by default."""


def read(options: Options, context: Context) -> Table:
    path = context.path(options.path)
    joins = any(block.path for block in options.blocks.values())
    text = {*context.text, *filter(None, [options.id])}
    ids, known = joins and not options.id, context.known
    frame = read_frame(path, text=text, numeric=(), form=options, ids=ids, known=known)
    id_column = match_columns([options.id], frame.columns).get(options.id) if options.id else None
    if options.id and not id_column:
        if frame.columns[0] != ROW_NAMES:
            raise unknown(f"id column in {path.name},", options.id, frame.columns)
        frame = frame.rename(columns={ROW_NAMES: (id_column := options.id)})
    table = _with_forms(Table.of(frame), options, path.name if joins else None)
    for name, block in options.blocks.items():
        if block.path:
            table = _join(table, id_column, name, options, context)
        else:
            table = _mark(table, name, block)
    if options.blocks:
        table = table.note("Columns outside the blocks are not predictors, unless listed as such.")
    return table


def _with_forms(table: Table, file: Form, source: str | None) -> Table:
    """A saved model reads new tables as each of these columns was read."""
    commas = any("comma was read as the decimal mark" in note for note in table.notes)
    form = Form(sentinels=file.sentinels, decimal=file.decimal or ("," if commas else None))
    table.attachments["forms"] = dict.fromkeys(table.frame.columns, form)
    notes = tuple(f"{source}: {note}" if source else note for note in table.notes)
    return replace(table, notes=notes)


def _mark(table: Table, name: str, block: Block) -> Table:
    """Make a block of some of the main table's columns."""
    if idle := block.model_fields_set - {"columns", "sentinels", "categorical", "path"}:
        raise UserError(f"The block {name!r} has no `path`, so it cannot set {listing(idle)}.")
    if not block.columns:
        raise UserError(f"The block {name!r} needs a `path` or `columns`.")
    columns = _select(block.columns, list(table.frame.columns), name)
    table = replace(table, blocks=table.blocks | {name: columns})
    if not (block.sentinels or block.categorical):
        return table
    before = table.attachments["problems"]
    forms = table.attachments["forms"]
    whole = forms[columns[0]]
    form = block.replace(sentinels=[*whole.sentinels, *block.sentinels], decimal=whole.decimal)
    typed = tidy_frame(table.frame[columns], numeric=(), form=form)
    read = Table.of(typed)
    notes, after = read.notes, read.attachments["problems"]
    problems = {key: why for key, why in before.items() if key not in columns or key in after}
    typed.index = table.frame.index
    frame = pd.concat([table.frame.drop(columns=columns), typed], axis=1)[table.frame.columns]
    attachments = {"problems": after | problems, "forms": forms | dict.fromkeys(columns, form)}
    return replace(table, frame=frame, attachments=table.attachments | attachments).note(*notes)


def _join(
    table: Table, id_column: str | None, name: str, options: Options, context: Context
) -> Table:
    block, main = options.blocks[name], context.path(options.path)
    path = context.path(str(block.path))
    features = join_features(
        open_features(path, table.frame, id_column, block, skip=main),
        path.name,
        table.frame,
        block,
        column=id_column,
        own_column=block.id,
        text=context.text,
        known=context.known,
    )
    if id_column is None:
        frame = with_first_typed(table.frame, features.match, options, context.text)
        table = replace(table, frame=frame)
    other = _with_forms(Table.of(features.frame), block, path.name)
    available = list(other.frame.columns)
    columns = _select(block.columns, available, name) if block.columns else available
    if lost := len(table.frame) - len(other.frame):
        table = table.keep(features.match.rows >= 0, f"Also in the block {name}")
    left, right, unused = table.frame, other.frame[columns], features.unmatched
    outcome = f"Ids without a match: {lost:,} of the table's and {unused:,} of the block's."
    notes = [
        *other.notes,
        f"The block {name!r} was joined by {features.match.by!r}. "
        + (outcome if lost or unused else f"All {len(left):,} ids match."),
    ]
    clashes = [column for column in columns if column in left]
    if copies := [column for column in clashes if left[column].equals(right[column])]:
        right = right.drop(columns=copies)
        notes.append(f"Left out of the block {name!r}, as copies of columns: {listing(copies)}.")
    if renamed := {column: f"{name}: {column}" for column in clashes if column in right}:
        right = right.rename(columns=renamed)
        notes.append(f"Columns whose names were taken are now {listing(renamed.values())}.")
    problems = {
        renamed.get(key, key): why
        for key, why in other.attachments["problems"].items()
        if key in columns
    }
    forms = {renamed.get(key, key): form for key, form in other.attachments["forms"].items()}
    return replace(
        table,
        frame=pd.concat([left, right], axis=1),
        blocks=table.blocks | {name: list(right.columns)},
        attachments=table.attachments
        | {
            "skipped": table.attachments["skipped"] + other.attachments["skipped"],
            "problems": problems | table.attachments["problems"],
            "forms": forms | table.attachments["forms"],
        },
    ).note(*notes)


def _select(patterns: tuple[str, ...], available: list[str], block: str) -> list[str]:
    named, chosen = match_columns(patterns, available), []
    for pattern in patterns:
        if not (found := [named[pattern]] if pattern in named else matching(available, pattern)):
            raise unknown(f"column of the block {block!r},", pattern, available)
        chosen += found
    return list(dict.fromkeys(chosen))
