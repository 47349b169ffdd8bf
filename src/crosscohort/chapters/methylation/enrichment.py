"""Gene-set enrichment among the tested genes, allowing for the number of probes on each."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy import optimize, stats

from crosscohort.stats.multiple_testing import benjamini_hochberg

SMALLEST_SET, LARGEST_SET = 5, 500
SMALLEST_P = 1e-12  # The accuracy to which SciPy computes this distribution.
COLUMNS = ["set", "tested", "hits", "expected", "p", "genes"]


def enrich(genes: pd.Series, hit: pd.Series, sets: Mapping[str, Collection[str]]) -> pd.DataFrame:
    """Test whether each gene set holds more genes with a hit than chance would give it.

    If hits fell on probes at random, a gene would be drawn at a rate proportional to its probes.
    Wallenius' distribution, with the odds that give a set its expected hits, describes that.

    Parameters
    ----------
    genes : Series
        Each probe's gene, or a missing value.
    hit : Series of bool
        Whether each tested probe is a hit. Only these probes' genes form the background.
    sets : dict
        The genes in each set. Sets with 5 to 500 tested genes are tested.

    Returns
    -------
    DataFrame
        A row per set, smallest p first: its `tested` genes, those with `hits`, the number
        `expected`, `p`, `q`, and the `genes` with a hit.

    Examples
    --------
    >>> enrich(scanned.genes, test["hit"], arrays.gene_sets)
    """
    by_gene = hit.groupby(genes).agg(["size", "any"])
    probes, found = by_gene["size"].to_numpy(), by_gene["any"].to_numpy(bool)
    total, drawn = len(found), found.sum()
    rows = []
    if 0 < drawn < total:
        rate = optimize.brentq(lambda r: -np.expm1(-r * probes).sum() - drawn, 0, 50, xtol=1e-15)
        chance = np.minimum(-np.expm1(-rate * probes), 1 - 1e-9)
        position = {gene: place for place, gene in enumerate(by_gene.index)}
        for name, members in sets.items():
            inside = np.array(sorted({position[gene] for gene in members if gene in position}))
            if not SMALLEST_SET <= len(inside) <= min(LARGEST_SET, total - 1):
                continue
            size, expected, hits = len(inside), chance[inside].sum(), inside[found[inside]]
            odds = np.log1p(-expected / size) / np.log1p((expected - chance.sum()) / (total - size))
            tail = np.arange(len(hits), min(size, drawn) + 1)
            p = stats.nchypergeom_wallenius.pmf(tail, total, size, drawn, odds) if len(hits) else 1
            names = ", ".join(by_gene.index[hits])
            rows.append((name, size, len(hits), expected, np.clip(np.sum(p), SMALLEST_P, 1), names))
    table = pd.DataFrame(rows, columns=COLUMNS)
    table.insert(5, "q", benjamini_hochberg(table["p"]))
    return table.sort_values(["p", "hits"], ascending=[True, False], ignore_index=True)
