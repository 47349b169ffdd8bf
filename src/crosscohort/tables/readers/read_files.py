"""A sample sheet that names a FASTA or FASTQ file for each run."""

from crosscohort.errors import UserError, listing, unknown
from crosscohort.tables.formats.grid import SheetForm
from crosscohort.tables.frames import read_frame
from crosscohort.tables.labels import match_columns
from crosscohort.tables.sequences.read_files import Sampling, with_read_files
from crosscohort.tables.table import Context, Table


class Options(SheetForm, Sampling):
    path: str
    """The sample sheet, with a row per run."""
    file_column: str = "file"
    """Its column of file names. For paired reads, name the forward file."""
    folder: str | None = None
    """Where the files are. By default, names are relative to the sheet."""


def read(options: Options, context: Context) -> Table:
    path = context.path(options.path)
    sheet = read_frame(
        path, text={*context.text, options.file_column}, numeric=(), form=options.form
    )
    column = match_columns([options.file_column], sheet.columns).get(options.file_column)
    if column is None:
        raise unknown("`file_column`", options.file_column, sheet.columns)
    table = Table.of(sheet).keep(sheet[column].notna(), "With a file of reads")
    if table.frame.empty:
        raise UserError(f"{path.name} names no file under {column!r}.")
    folder = context.locate(options.folder) if options.folder else path.parent
    paths = [context.path((folder / name).absolute()) for name in table.frame[column]]
    if (repeated := table.frame[column][table.frame[column].duplicated()]).size:
        raise UserError(f"{path.name} gives more than one run the file {listing(repeated, 3)}.")
    return with_read_files(table, paths, options, context)
