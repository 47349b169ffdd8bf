"""Profiles from MetaPhlAn, Kraken or Bracken, merged or one per file, with a sample sheet."""

from crosscohort.tables.lineages import Rank
from crosscohort.tables.table import Context, Table
from crosscohort.tables.taxa import ProfileOptions, read_taxa


class Options(ProfileOptions):
    ranks: list[Rank] = ["species"]
    """The ranks to read. Each becomes a block of predictors."""


def read(options: Options, context: Context) -> Table:
    return read_taxa(options, options.ranks, context)
