import numpy as np
import pandas as pd
import pytest
from scipy import stats

from crosscohort.chapters.methylation.enrichment import enrich

NAMES = np.array([f"G{number}" for number in range(400)])


def test_equal_probe_counts_give_fishers_test_on_the_tested_genes():
    hit = pd.Series(np.isin(np.arange(400), [0, 1, 2, 3, 50, 60, 70]))
    sets = {"first": [*NAMES[:20], "UNTESTED"], "tiny": NAMES[:3], "none": NAMES[100:120]}
    table = enrich(pd.Series(NAMES), hit, sets).set_index("set")
    assert table["tested"].to_dict() == {"first": 20, "none": 20}
    assert list(table["p"]) == pytest.approx([stats.hypergeom.sf(3, 400, 20, 7), 1], rel=1e-5)


def test_genes_with_many_probes_are_not_enriched_by_chance():
    rng = np.random.default_rng(0)
    genes = pd.Series(np.repeat(NAMES, np.where(np.arange(400) < 40, 30, 2)))
    ours, naive = [], []
    for _ in range(60):
        row = enrich(genes, pd.Series(rng.random(len(genes)) < 0.02), {"long": NAMES[:40]}).iloc[0]
        ours.append(row["p"])
        naive.append(stats.hypergeom.sf(row["hits"] - 1, 400, 40, 40))
    assert np.median(naive) < 1e-4
    assert np.mean(np.array(ours) < 0.05) <= 0.1
    assert 0.3 < np.mean(ours) < 0.75


def test_no_hits_no_tests():
    assert enrich(pd.Series(NAMES), pd.Series([False] * 400), {"a": NAMES[:9]}).empty
