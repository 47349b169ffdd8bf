"""A table with a row per sample."""

from crosscohort.data.frames import read_frame
from crosscohort.data.table import Context, Table
from crosscohort.settings import Settings


class Options(Settings):
    path: str
    """The table."""


def read(options: Options, context: Context) -> Table:
    frame = read_frame(context.path(options.path), text=context.text)
    return Table(frame, notes=tuple(frame.attrs.get("notes", ())))
