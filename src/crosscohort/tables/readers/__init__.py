"""One module per input layout, chosen by a study's `data.reader`.

Each module has `Options` (a `Settings`) and `read(options, context) -> Table`. One that reads
public files also has `public_files(options) -> list[str]` and `simulate(options) -> Table`,
a seeded twin with the same columns.
"""

from importlib import import_module
from types import ModuleType

from crosscohort.errors import unknown

READERS = {
    "asv_table": "crosscohort.tables.readers.asv_table",
    "biom": "crosscohort.tables.readers.biom",
    "brecol": "crosscohort.datasets.brecol",
    "colorectal_fastq": "crosscohort.datasets.colorectal_fastq",
    "gmrepo": "crosscohort.tables.readers.gmrepo",
    "gse42861": "crosscohort.chapters.methylation.gse42861",
    "hmp2": "crosscohort.datasets.hmp2",
    "insulin": "crosscohort.datasets.insulin.reader",
    "li2023": "crosscohort.datasets.li2023",
    "listeria": "crosscohort.datasets.listeria",
    "loris": "crosscohort.datasets.loris",
    "ma2022": "crosscohort.datasets.ma2022",
    "melon": "crosscohort.chapters.methylation.melon",
    "metaibs": "crosscohort.datasets.metaibs",
    "metaphlan": "crosscohort.tables.readers.metaphlan",
    "read_files": "crosscohort.tables.readers.read_files",
    "table": "crosscohort.tables.readers.table",
    "yachida": "crosscohort.datasets.yachida",
}


def reader(name: str) -> ModuleType:
    if str(name) not in READERS:
        raise unknown("reader", name, READERS)
    return import_module(READERS[name])
