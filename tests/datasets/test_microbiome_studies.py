import numpy as np
import pandas as pd
import pytest

from crosscohort.datasets import hmp2, li2023, ma2022
from crosscohort.tables.lineages import taxon_name
from crosscohort.tables.table import Context


@pytest.mark.parametrize(
    ("reader", "counts", "people"),
    [
        (ma2022, {"CD": 1705, "UC": 2091, "control": 993}, 2094),
        (hmp2, {"CD": 685, "UC": 437, "control": 405}, 120),
        (li2023, {"CD": 433, "UC": 224, "IBD": 21, "control": 311}, 679),
    ],
)
def test_published_counts_and_twin(real_data, reader, counts, people):
    table = reader.read(reader.Options(), Context(offline=True))
    assert table.frame["disease"].value_counts().to_dict() == counts
    assert table.frame["subject"].nunique() == people
    assert table.frame["sample"].is_unique and table.frame.columns.is_unique
    for taxa in table.blocks.values():
        np.testing.assert_allclose(table.frame[taxa].dropna().sum(axis=1), 1)

    def described(table):
        return set(table.frame).difference(*table.blocks.values()), set(table.blocks)

    assert described(reader.simulate(reader.Options())) == described(table)


def test_zero_filling_cannot_encode_the_diagnosis():
    """Everyone has the same profile, but each diagnosis's file lists different taxa."""

    def file(disease, cohort, taxa):
        keys = {"disease": disease, "cohort": cohort, "sample": [f"{disease}1", f"{disease}2"]}
        return pd.DataFrame(keys | dict.fromkeys(taxa, 0.2))

    stacked = li2023.stack_files(
        [file("CD", "A", "abcd"), file("UC", "A", "abe"), file("CD", "B", "ac")]
    )
    profiles = stacked.drop(columns=li2023.KEYS)
    assert profiles[:4].to_numpy().tolist() == [[0.5, 0.5, 0.0]] * 4
    assert profiles["c"][4:].tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("lineage", "rank", "name"),
    [
        ("k__Bacteria|g__Escherichia|s__Escherichia_coli", "species", "Escherichia coli"),
        ("k__Bacteria; g__Escherichia; s__coli", "species", "Escherichia coli"),
        ("d__Bacteria;f__Lachnospiraceae;g__;s__", "genus", "Lachnospiraceae (unnamed genus)"),
        ("", "genus", "Unassigned (unnamed genus)"),
    ],
)
def test_taxa_get_readable_names(lineage, rank, name):
    assert taxon_name(lineage, rank) == name
