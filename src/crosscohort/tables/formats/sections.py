"""Text files in which the table is one section among others: GEO's and Illumina's."""

import csv
import re
from collections import defaultdict
from typing import NamedTuple

GEO_START, GEO_BEGIN = b"!Series_", b"!series_matrix_table_begin"
_GEO_END = re.compile(rb"[\r\n]!series_matrix_table_end")
_HEADING = re.compile(rb'^"?\[Head(er|ing)\]', re.MULTILINE)
_DATA = re.compile(rb'^"?\[((\w+_)?Data|Assay|[\w ]+ Profile)\]', re.MULTILINE)
_NEXT_SECTION = re.compile(rb'[\r\n]"?\[[\w ]+\]"?[,;\t ]*[\r\n]')


class Section(NamedTuple):
    start: int = 0
    """The offset of the table's first line."""
    end: re.Pattern[bytes] | None = None
    about: dict[str, list[str]] | None = None
    """What the lines above say of each sample."""


def find_section(head: bytes) -> Section:
    if head.startswith((GEO_START, b"!Sample_")) and (begin := head.find(GEO_BEGIN)) >= 0:
        return Section(_next_line(head, begin), _GEO_END, _geo_samples(head[:begin].decode()))
    if _HEADING.search(head[:1000]) and (data := _DATA.search(head)):
        return Section(_next_line(head, data.start()), _NEXT_SECTION)
    return Section()


def _next_line(data: bytes, start: int) -> int:
    return data.find(b"\n", start) + 1 or len(data)


def _geo_samples(preamble: str) -> dict[str, list[str]]:
    """The title, the source and each `name: value` characteristic, on whichever line it is."""
    lines = (line for line in preamble.splitlines() if line.startswith("!Sample_"))
    wanted = (line for line in lines if re.match(r"!Sample_(title|source_name|char)", line))
    rows = list(csv.reader(wanted, delimiter="\t"))
    samples = max(map(len, rows), default=1) - 1
    about: dict[str, list[str]] = defaultdict(lambda: [""] * samples)
    for key, *cells in rows:
        for at, cell in enumerate(cells):
            name, colon, value = cell.partition(":")
            if colon and key.startswith("!Sample_char"):
                about[name.strip()][at] = value
            elif cell:
                about[key.removeprefix("!Sample_")][at] = cell
    return dict(about)
