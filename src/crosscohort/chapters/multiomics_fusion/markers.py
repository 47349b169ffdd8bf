"""The features behind each fusion, the links between them, and what the literature says."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone

from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine
from crosscohort.errors import UserError, listing, unknown
from crosscohort.models.explain import importance
from crosscohort.models.fusion.boruta import Boruta
from crosscohort.stats.auc import Estimate, delong
from crosscohort.stats.multiple_testing import benjamini_hochberg
from crosscohort.stats.pooling import pool_aucs
from crosscohort.tables.frames import read_frame
from crosscohort.tables.labels import label_key, match_columns

EVIDENCE_COLUMNS = ("marker", "direction", "pathway", "PMID")
DIRECTIONS = {
    **dict.fromkeys(["higher", "up", "increased", "↑"], "higher"),
    **dict.fromkeys(["lower", "down", "decreased", "↓"], "lower"),
    **dict.fromkeys(["no association", "none", "null"], "no association"),
}
FALSE_DISCOVERY_RATE = 0.05
# Boruta refits many times, on twice the columns; this bounds the cost of each tree.
MOST_BORUTA_ROWS = 1000


def read_evidence(path: Path) -> pd.DataFrame:
    """A row per published finding. Nothing in it is checked against PubMed."""
    frame = read_frame(path, text=EVIDENCE_COLUMNS, numeric=())
    found = match_columns(EVIDENCE_COLUMNS, frame.columns)
    if lacking := [name for name in EVIDENCE_COLUMNS if name not in found]:
        raise UserError(f"{path.name} needs the columns {listing(lacking)}.")
    frame = frame[list(found.values())].set_axis(list(found), axis=1)
    if frame[["marker", "direction"]].isna().any(axis=None):
        raise UserError(f"Every row of {path.name} needs a marker and a direction.")
    for word in frame["direction"].unique():
        if label_key(word) not in DIRECTIONS:
            raise unknown(f"direction in {path.name},", word, DIRECTIONS)
    return frame.assign(direction=frame["direction"].map(label_key).map(DIRECTIONS))


@dataclass(frozen=True)
class Markers:
    """Both fusions refitted on all rows. This describes the models; it predicts nothing."""

    late: HeldOut
    features: pd.DataFrame
    """A row per prepared feature: block, feature, shap, rank, boruta, folds, diablo and forest.
    The last marks the top of its block by SHAP, as many as DIABLO chose there."""
    values: pd.DataFrame
    """Those features' values, as measured where they are numbers, with columns in that order."""
    loadings: pd.DataFrame
    """DIABLO's: block, feature, component and loading."""
    leaf_sizes: dict[str, int]
    """What each block's forest chose on inner folds, if it had a choice."""

    def overlap(self) -> pd.DataFrame:
        """For each block: Boruta's decisions, and how many features the two fusions share."""
        rows = []
        for name, block in self.features.groupby("block", sort=False):
            chosen, both = block["diablo"].sum(), (block["diablo"] & block["forest"]).sum()
            rows.append(
                {
                    "Block": name,
                    "Columns": len(self.late.data.blocks.get(name, block)),
                    "Features": len(block),
                    "Boruta confirms": (block["boruta"] == "confirmed").sum(),
                    "Undecided": (block["boruta"] == "undecided").sum(),
                    "Each fusion picks": chosen,
                    "Both pick": both,
                    "Both, by chance": chosen**2 / len(block),
                }
            )
        return pd.DataFrame(rows)

    def network(self) -> pd.DataFrame:
        """Rank correlations between picked features of different blocks, strongest first.

        They are taken within class and cohort, so that two features are not linked merely
        because both follow the outcome. Only those that pass the false discovery rate are kept.
        """
        data, picked = self.late.data, self.features.query("diablo or forest")
        rows = _one_row_each(self.late)
        ranks = self.values.iloc[rows, picked.index].set_axis(picked.index, axis=1).rank()
        strata = ranks.groupby([data.cohort_codes[rows], data.outcome[rows]])
        correlations = (ranks - strata.transform("mean")).corr()
        present = ranks.notna().astype(float)
        freedom = (present.T @ present - strata.ngroups - 1).clip(lower=1)
        blocks, names = picked["block"].to_numpy(), picked["feature"].to_numpy()
        one, other = np.nonzero(np.triu(blocks[:, None] != blocks))
        edges = pd.DataFrame(
            {
                "block": blocks[one],
                "feature": names[one],
                "other block": blocks[other],
                "other feature": names[other],
                "correlation": correlations.to_numpy()[one, other],
            }
        )
        size, freedom = edges["correlation"].abs(), freedom.to_numpy()[one, other]
        p = 2 * stats.t.sf(size * np.sqrt(freedom / (1 - size**2).clip(lower=1e-15)), freedom)
        edges = edges.assign(q=benjamini_hochberg(p)).sort_values("correlation", key=abs)[::-1]
        return edges[edges["q"] < FALSE_DISCOVERY_RATE]

    def table(self, evidence: pd.DataFrame | None = None) -> pd.DataFrame:
        """What Boruta confirms, or leaves open and both fusions pick; and what `evidence` names."""
        features = self.features
        wanted = features.eval(
            "boruta == 'confirmed' or (boruta == 'undecided' and diablo and forest)"
        )
        if evidence is not None:
            known = features["feature"].tolist()
            named = [match_columns([name], known).get(name, name) for name in evidence["marker"]]
            evidence = evidence.assign(marker=named)
            wanted |= features["feature"].isin(named)
        table = features[wanted].sort_values(["block", "rank"])
        areas = [self._auc(self.values.iloc[:, at].to_numpy()) for at in table.index]
        table["auc"] = pd.Series(areas, table.index, object)
        table["observed"] = [
            "higher" if area.low > 0.5 else "lower" if area.high < 0.5 else "unclear"
            for area in areas
        ]
        if evidence is None:
            return table
        evidence = evidence.rename(columns={"marker": "feature"})
        absent = evidence[~evidence["feature"].isin(table["feature"])]
        table = pd.concat([table.merge(evidence, "left", "feature"), absent], ignore_index=True)
        return table.assign(verdict=[_verdict(row) for _, row in table.iterrows()])

    def _auc(self, values: np.ndarray) -> Estimate:
        """How well one feature alone ranks the last class above the rest, within cohorts."""
        data = self.late.data
        positive = (data.outcome == len(data.classes) - 1).astype(int)
        strata = _strata(self.late)
        groups = ((strata == code) & ~np.isnan(values) for code in np.unique(strata))
        areas = (delong(positive[at], values[at], data.subject[at]) for at in groups)
        return pool_aucs([area for area in areas if area is not None]).estimate


def find_markers(late: HeldOut, diablo: HeldOut, *, rounds: int = 60) -> Markers:
    """Refit both fusions on all rows, and rank each block's features by SHAP and by Boruta.

    Parameters
    ----------
    late, diablo : HeldOut
        The cross-validations of late fusion and of DIABLO.
    rounds : int
        Forests per block for Boruta. A quick run grows half as many.

    Returns
    -------
    Markers
        `features` has a row per feature, and `loadings` has DIABLO's. `overlap()` counts what both
        fusions pick, and `network()` lists the correlations between blocks.

    Examples
    --------
    >>> find_markers(late, sparse).features.query("boruta == 'confirmed'")
    """
    engine, data, rows = Engine.current(), late.data, _one_row_each(late)
    stack, sparse = (
        engine.fit(data, result.recipe.for_ranking()).learners_[0].estimator_
        for result in (late, diablo)
    )
    rounds = rounds // 2 if engine.runtime.quick else rounds
    parts, values, numeric = [], [], data.numeric
    for name, matrix in stack.prepared_.transform(data.features).items():
        forest, names = stack.forests_[name], stack.prepared_.features(name)
        judge = clone(forest).set_params(
            n_estimators=max(forest.n_estimators // 2, 1),
            max_depth=7,
            max_samples=min(len(rows), MOST_BORUTA_ROWS),
        )
        boruta = Boruta(judge, rounds=rounds, random_state=late.seed)
        boruta.fit(matrix[rows], data.outcome[rows], _strata(late)[rows])
        columns = {"shap": importance(forest, matrix), "boruta": boruta.decisions_}
        parts.append(pd.DataFrame({"block": name, "feature": names} | columns))
        prepared = pd.DataFrame(matrix, data.features.index, names)
        measured = {one: (numeric if one in numeric else prepared)[one] for one in names}
        values.append(pd.DataFrame(measured))

    features = pd.concat(parts, ignore_index=True).replace({"boruta": {"tentative": "undecided"}})
    keys = pd.MultiIndex.from_frame(features[["block", "feature"]])
    loadings = sparse.loadings()
    chosen = pd.DataFrame(np.concatenate([fold["selected"] for fold in diablo.probes]))
    features["folds"] = chosen.value_counts().reindex(keys, fill_value=0).to_numpy()
    features["folds"] /= len(diablo.probes)
    features["diablo"] = keys.isin(pd.MultiIndex.from_frame(loadings[["block", "feature"]]))
    by_block = features.groupby("block")
    features["rank"] = by_block["shap"].rank(method="first", ascending=False).astype(int)
    features["forest"] = features["rank"] <= by_block["diablo"].transform("sum")
    tuned = stack.forests_ if np.size(stack.min_samples_leaf) > 1 else {}
    leaf_sizes = {name: forest.min_samples_leaf for name, forest in tuned.items()}
    return Markers(late, features, pd.concat(values, axis=1), loadings, leaf_sizes)


def _one_row_each(late: HeldOut) -> np.ndarray:
    """Each person's first row in each class: repeated samples would overstate the evidence."""
    return np.unique([late.data.subject, late.data.outcome], axis=1, return_index=True)[1]


def _strata(late: HeldOut) -> np.ndarray:
    """Cohort codes, unless cohorts are too small to compare rows within them."""
    return late.data.cohort_codes * (late.plan.headline == "within_cohort")


def _verdict(row: pd.Series) -> str:
    if pd.isna(row["direction"]):
        return "no evidence given"
    if pd.isna(row["block"]):
        return "not among the features"
    if row["direction"] == "no association":
        used = row["boruta"] == "confirmed" or row["observed"] != "unclear"
        return "disagrees" if used else "agrees"
    if row["observed"] == "unclear":
        return "not seen here"
    return "agrees" if row["observed"] == row["direction"] else "disagrees"
