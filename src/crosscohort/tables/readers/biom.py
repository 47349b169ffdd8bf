"""A BIOM table or a QIIME 2 feature table, with a sample sheet."""

from crosscohort.tables.lineages import Rank
from crosscohort.tables.table import Context, Table
from crosscohort.tables.taxa import ProfileOptions, read_taxa


class Options(ProfileOptions):
    ranks: list[Rank] = []
    """Sum to these ranks, a block for each. By default, block `features` holds the file's rows."""


def read(options: Options, context: Context) -> Table:
    return read_taxa(options, options.ranks, context)
