"""What `validate` found, beside what the model's development promised."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.api import Result
from crosscohort.engine.summary import as_json, metric_key
from crosscohort.report import words
from crosscohort.report.against import sentence
from crosscohort.saved import SavedModel
from crosscohort.stats.auc import Estimate
from crosscohort.stats.survival import at_horizon
from crosscohort.validation.people import Known

THRESHOLDS = np.arange(1, 100) / 100


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """What `validate` returns. Printing it gives the verdict and the notes.

    It has an `Evaluation`'s `headline`, `cohorts`, `metrics`, `against` and `predictions`.

    Examples
    --------
    >>> result = crosscohort.validate(frame, model="model")
    >>> result.measures()
    >>> result.report("validation.html")
    """

    model: SavedModel | None
    threshold: float | None
    own_notes: tuple[str, ...]
    _: KW_ONLY
    known: Known | None = None
    outside: int | None = None

    def __repr__(self) -> str:
        compared = map(sentence, self.against.values())
        return "\n".join([self.verdict, *compared, *self.notes])

    @property
    def notes(self) -> list[str]:
        """Whatever was dropped, assumed or left unmeasured, and who was in training."""
        return list(dict.fromkeys([*self.own_notes, *super().notes]))

    @property
    def _performance(self) -> dict[str, Any]:
        return self.model.manifest.performance if self.model else {}

    @property
    def development(self) -> Estimate | None:
        """The headline of the cross-validation that was saved with the model."""
        headline = self._performance.get("headline", {})
        # Format 1 calls the value `auc`.
        return _estimate({"value": headline.get("auc")} | headline)

    @property
    def verdict(self) -> str:
        """The result in a few sentences."""
        result, word = self.held_out, self.held_out.data.cohort_word
        if np.isnan(self.headline.value):
            return words.verdict(result, word)
        cohorts, rows = len(result.positions), words.count(len(result.rows), "row")
        where = f"{rows} from {words.count(cohorts, word)}" if cohorts > 1 else rows
        doubt = ", which does not rule out chance."
        end = words.versus(
            self.headline, ".", ", worse than chance.", doubt, mark=result.kind.chance
        )
        sentences = [
            f"In {where}, {result.title} has {words.a_measure(result)} of {self.headline}{end}"
        ]
        if self.development:
            sentences.append(f"Its development estimate was {self.development}.")
        if self.known and self.known.suspected.any():
            sentences.append("Some rows may have been in training, which would flatter it.")
        else:
            sentences.append(words.outlook(result, result.pooled.new_cohort, word))
        return " ".join(filter(None, sentences))

    def measures(self) -> pd.DataFrame:
        """A row per measure: its estimate here and, for a model, in development."""
        stated = self._performance.get("metrics", {})
        names = [name for name, found in self.metrics.items() if np.isfinite(found.value)]
        before = [_estimate(stated.get(metric_key(name), {})) for name in names]
        if np.isfinite(self.headline.value):
            before[0] = self.development
        table = {"Validation": [self.metrics[name] for name in names], "Development": before}
        return pd.DataFrame(table, pd.Index(names, name="Measure")).dropna(axis=1, how="all")

    @cached_property
    def net_benefit(self) -> pd.DataFrame | None:
        """By risk threshold, of using the probabilities, if any, and of acting on everyone.

        It is at this table's prevalence, unless one was stated. The probabilities stay as they are.
        """
        result, data = self.held_out, self.held_out.data
        if result.ranks_only or not (data.binary or data.horizon):
            return None
        outcome, weights = result.outcome, np.zeros(len(result.rows))
        happened = np.zeros(len(weights), dtype=bool)
        for name in result.scored if result.within_cohorts else result.positions:
            at = result.positions[name]
            known = at_horizon(outcome[at], data.horizon) if data.horizon else (outcome[at], 1)
            happened[at], weights[at] = known[0], np.nan_to_num(known[1])
        cases, others = weights * happened, weights * ~happened
        if not (cases.any() and others.any()):
            return None
        share = self.prevalence or cases.sum() / weights.sum()

        def acted_on(group: np.ndarray) -> np.ndarray:
            counts = np.bincount(np.searchsorted(THRESHOLDS, result.score, "right"), group, 100)
            return np.cumsum(counts[::-1])[-2::-1] / group.sum()

        harm = (1 - share) * THRESHOLDS / (1 - THRESHOLDS)
        curves = {"model": share * acted_on(cases) - harm * acted_on(others), "all": share - harm}
        return pd.DataFrame(curves, pd.Index(THRESHOLDS, name="threshold"))

    def summary(self) -> dict[str, Any]:
        """The object that `crosscohort validate --json` prints."""
        summary, benefit, stated = super().summary(), self.net_benefit, self._performance
        if self.threshold is not None:
            summary["threshold"] = self.threshold
        if benefit is not None:
            summary["net_benefit"] = benefit.iloc[4::5].reset_index().to_dict("records")
        if self.model and self.known:
            summary["predictors"] = len(self.model.manifest.features)
            summary["development"] = {
                **as_json(self.development or Estimate(np.nan)),
                "measure": self.held_out.measure,
                **{key: stated[key] for key in ("n", "split", "metrics") if key in stated},
            }
            summary["in_training"] = self.known.summary()
            summary["internal_validation"] = bool(self.known.suspected.any())
            summary["outside_applicability"] = self.outside
        return summary

    def report(self, path: Path | str) -> None:
        """Write one HTML file with the figures, tables and notes. It holds no individual's row."""
        from crosscohort.validation.report import write_report

        write_report(self, Path(path))


def _estimate(stated: dict[str, Any]) -> Estimate | None:
    value = stated.get("value")
    return None if value is None else Estimate(value, *stated.get("ci") or ())
