import numpy as np
import pandas as pd
import pytest

from crosscohort.errors import UserError
from crosscohort.tables.lineages import at_rank, other_ranks, taxon_name, taxon_names

NAMES = ["Bacteria", "Bacillota", "Clostridia", "Eubacteriales", "Lachnospiraceae", "Dorea"]


def written(form, separator, letters="kpcofg"):
    return separator.join(form.format(*pair) for pair in zip(letters, NAMES, strict=True))


@pytest.mark.parametrize(
    "lineage",
    [
        written("{}__{}", "; "),
        written("{}__{}", "|", "dpcofg"),
        written("{}__{}", "."),
        written("{}_{}", "|"),
        written("D_{}__{}", ";", "012345"),
        written("{}:{}(0.98)", ",", "dpcofg"),
        written("{1}(100)", ";") + ";",
        written("{1}", "|"),
        "Root;" + written("{1}", ";"),
        "sk__Bacteria;" + written("{}__{}", ";").replace("k__Bacteria", "k__"),
        '"' + written("{}__{}", "; ") + '"',
    ],
)
def test_every_style_of_lineage_gives_the_same_names(lineage):
    assert taxon_name(lineage, "genus") == "Dorea"
    assert taxon_name(lineage, "phylum") == "Bacillota"
    assert taxon_name(lineage, "species") == "Dorea (unnamed species)"


@pytest.mark.parametrize("name", ["", '"', "uncultured", "gut_metagenome", "Incertae_Sedis"])
def test_a_placeholder_is_no_name(name):
    names = taxon_names([f"f__A; g__{name}", f"f__B; g__{name}"], "genus")
    assert names == ["A (unnamed genus)", "B (unnamed genus)"]


def test_one_name_in_two_families_is_two_taxa():
    lineages = ["f__A;g__UCG-001", "f__B;g__UCG-001", "f__B;g__Dorea;s__a", "f__B;g__Dorea;s__b"]
    assert taxon_names(lineages, "genus") == ["UCG-001 (A)", "UCG-001 (B)", "Dorea", "Dorea"]
    assert taxon_names(lineages[:1], "genus", known=["UCG-001 (A)"]) == ["UCG-001 (A)"]


A, B, C = np.random.default_rng(0).integers(1, 99, (3, 20))


@pytest.mark.parametrize(
    "names",
    [
        ["f__F", "f__F|g__A", "f__F|g__B"],
        ["f__F", "g__A", "g__B"],
        ["K|P|C|O|F", "K|P|C|O|F|A", "K|P|C|O|F|B"],
    ],
)
def test_ranks_that_count_the_same_reads_are_not_used_together(names):
    frame = pd.DataFrame(dict(zip(names, [A + B + 3, A, B], strict=True)) | {"age": C})
    others, (note,) = other_ranks(frame, list(frame))
    assert others == names[:1] and "only the rank genus" in note
    genera = at_rank(frame, {name: name for name in names}, "genus")
    np.testing.assert_allclose(genera["A"], A / (A + B))


def test_a_short_lineage_that_holds_the_rest_is_kept():
    frame = pd.DataFrame({"f__F": C, "f__F;g__A": A, "f__F;g__B": B})
    others, (note,) = other_ranks(frame, list(frame))
    assert not others and "several ranks are used together" in note
    lineages = {name: name for name in frame}
    assert list(at_rank(frame, lineages, "genus")) == ["A", "B", "F (unnamed genus)"]
    with pytest.raises(UserError, match="rank species.*'family', 'genus'"):
        at_rank(frame, lineages, "species")
