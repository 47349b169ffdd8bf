"""A table with a row per sample, and any blocks of features joined to it by id."""

from dataclasses import replace
from fnmatch import filter as matching

import pandas as pd

from crosscohort.errors import UserError, listing, unknown
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import read_frame, tidy_frame
from crosscohort.tables.labels import label_key, match_columns
from crosscohort.tables.table import Context, Table


class Block(Form):
    path: str | None = None
    """The block's own file. Without one, `columns` names columns of the main table."""
    id: str | None = None
    """Its column of sample ids. By default, the one named as in the main table, or its first."""
    columns: tuple[str, ...] = ()
    """Names, or patterns such as `g__*`. By default, every column of its file but the id."""


class Options(Form):
    path: str
    """The table: CSV, TSV (also gzipped), Excel, Parquet, SAS, Stata or SPSS."""
    id: str | None = None
    """The column of sample ids by which blocks are joined. By default, the first."""
    blocks: dict[str, Block] = {}
    """Named sets of predictors. If there are any, no other column is a predictor by default."""


def read(options: Options, context: Context) -> Table:
    joins = any(block.path for block in options.blocks.values())
    table, id_column = _read_file(options, context, options.id, needs_id=joins)
    for name, block in options.blocks.items():
        if block.path:
            table = _join(table, id_column, name, block, context)
        else:
            table = _mark(table, name, block)
    if options.blocks:
        table = table.note("Columns outside the blocks are not predictors, unless listed as such.")
    return table


def _read_file(
    file: Options | Block, context: Context, id_name: str | None, needs_id: bool
) -> tuple[Table, str]:
    """Read one file, with its ids as text, and say which column holds them."""
    path = context.path(str(file.path))
    text = {*context.text, *filter(None, [id_name])}
    frame = read_frame(path, text=text, numeric=(), form=file)
    found = match_columns([id_name], frame.columns).get(id_name) if id_name else None
    if file.id and not found:
        if not file.transpose:
            raise unknown(f"id column in {path.name},", file.id, frame.columns)
        frame = frame.rename(columns={frame.columns[0]: file.id})
    elif needs_id and not found and pd.api.types.is_numeric_dtype(frame.iloc[:, 0]):
        frame = read_frame(path, text={*text, frame.columns[0]}, numeric=(), form=file)
    table = Table.of(frame)
    # A saved model reads new tables as each of these columns was read.
    commas = any("comma was read as the decimal mark" in note for note in table.notes)
    form = Form(sentinels=file.sentinels, decimal=file.decimal or ("," if commas else None))
    table.attachments["forms"] = dict.fromkeys(frame.columns, form)
    if needs_id:
        table = replace(table, notes=tuple(f"{path.name}: {note}" for note in table.notes))
    return table, found or frame.columns[0]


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
    notes, after = typed.attrs.pop("notes"), typed.attrs.pop("problems")
    problems = {key: why for key, why in before.items() if key not in columns or key in after}
    typed.index = table.frame.index
    frame = pd.concat([table.frame.drop(columns=columns), typed], axis=1)[table.frame.columns]
    attachments = {"problems": after | problems, "forms": forms | dict.fromkeys(columns, form)}
    return replace(table, frame=frame, attachments=attachments).note(*notes)


def _join(table: Table, id_column: str, name: str, block: Block, context: Context) -> Table:
    other, its_id = _read_file(block, context, block.id or id_column, needs_id=True)
    ours = _ids(table.frame[id_column], "the main table")
    theirs = _ids(other.frame[its_id], f"the block {name!r}")
    rows = theirs.get_indexer(ours)
    in_both = rows >= 0
    if not in_both.any():
        raise UserError(
            f"The block {name!r} shares no id with the main table: its column {its_id!r} has "
            f"{listing(other.frame[its_id], 3)}, where {id_column!r} has "
            f"{listing(table.frame[id_column], 3)}. "
            "Check `id`, and set `transpose: true` if its samples are in columns."
        )
    available = [column for column in other.frame.columns if column != its_id]
    columns = _select(block.columns, available, name) if block.columns else available
    if not in_both.all():
        table = table.keep(in_both, f"Also in the block {name}")
    left = table.frame
    right = other.frame[columns].iloc[rows[in_both]].set_axis(left.index)
    lost, unused = len(ours) - len(left), len(theirs) - len(left)
    outcome = f"Ids without a match: {lost:,} of the table's and {unused:,} of the block's."
    notes = [
        *other.notes,
        f"The block {name!r} was joined by {id_column!r}. "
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
    forms = dict.fromkeys(right.columns, other.attachments["forms"][its_id])
    return replace(
        table,
        frame=pd.concat([left, right], axis=1),
        blocks=table.blocks | {name: list(right.columns)},
        attachments={
            "problems": problems | table.attachments["problems"],
            "forms": forms | table.attachments["forms"],
        },
    ).note(*notes)


def _ids(ids: pd.Series, where: str) -> pd.Index:
    """Ids to join by: free of case and spacing, unless only those tell two apart."""
    if ids.isna().any():
        raise UserError(f"{ids.isna().sum():,} rows of {where} have no id in {ids.name!r}.")
    if ids.duplicated().any():
        raise UserError(
            f"Ids repeat in the column {ids.name!r} of {where}: "
            f"{listing(ids[ids.duplicated()].unique(), 3)}. A join needs one row per id."
        )
    keys = ids.map(label_key)
    return pd.Index(keys.mask(keys.duplicated(keep=False), ids))


def _select(patterns: tuple[str, ...], available: list[str], block: str) -> list[str]:
    named, chosen = match_columns(patterns, available), []
    for pattern in patterns:
        if not (found := [named[pattern]] if pattern in named else matching(available, pattern)):
            raise unknown(f"column of the block {block!r},", pattern, available)
        chosen += found
    return list(dict.fromkeys(chosen))
