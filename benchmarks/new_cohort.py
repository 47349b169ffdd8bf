"""How often the range for a new cohort holds it: `python -m benchmarks.new_cohort [--offline]`.

First by simulation, and then on the public tasks. There, each cohort in turn is left out of the
pooling, and its observed AUC is predicted, sampling error included. The prior was chosen on tasks
like these, so that coverage is optimistic.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri, stdtrit

from benchmarks.transfer_tasks import TASKS, load
from crosscohort.engine.loop import Engine
from crosscohort.models.recipe import Recipe
from crosscohort.stats.auc import delong
from crosscohort.stats.pooling import on_logit_scale, pool_aucs, random_effects
from crosscohort.stats.prior import posterior

TRUE_AUC, RUNS, FEWEST_IN_A_CLASS = 0.7, 400, 5


def simulated(tau: float, cohorts: int) -> dict[str, float]:
    """Cohorts of 50 to 300 people, a third of them cases, with normal scores."""
    rng, mean, runs = np.random.default_rng(0), logit(TRUE_AUC), []
    for _ in range(RUNS):
        areas = []
        for truth in expit(rng.normal(mean, tau, cohorts)):
            case = (np.arange(rng.integers(50, 301)) % 3 == 0).astype(int)
            areas.append(delong(case, rng.normal(np.sqrt(2) * ndtri(truth) * case)))
        pooled, run = pool_aucs(areas), {}
        for name, one in {"prior": pooled, "classical": pooled.classical}.items():
            run[f"{name}: interval covers"] = one.estimate.low < TRUE_AUC < one.estimate.high
            if one.new_cohort:
                below = ndtr((logit(one.new_cohort) - mean) / max(tau, 1e-9))
                run[f"{name}: range covers"] = below[1] - below[0]
                run[f"{name}: width"] = np.ptp(one.new_cohort)
        runs.append(run)
    return pd.DataFrame(runs).mean().to_dict()


def left_out(task: str, recipe: Recipe) -> Iterator[dict[str, object]]:
    data, plan = load(task, offline="--offline" in sys.argv)
    scored = Engine().cross_validate(data, recipe.for_ranking(), plan).scored.values()
    areas = [area for area in scored if area.sizes[0] >= FEWEST_IN_A_CLASS]
    for at, area in enumerate(areas if len(areas) > 2 else []):
        others = areas[:at] + areas[at + 1 :]
        effects, variances = np.array(on_logit_scale(others)).T
        variance, classical = area.on_logit_scale()[1], random_effects(effects, variances)
        spread = np.sqrt(classical.tau2 + classical.standard_error**2 + variance)
        spans = {"prior": posterior(effects, variances, variance).new_cohort}
        if len(others) > 2:
            margin = stdtrit(len(others) - 2, 0.975) * spread
            spans["classical"] = classical.estimate.value + margin * np.r_[-1, 1]
        case = {"pooled": "2" if len(others) == 2 else "3 or 4" if len(others) < 5 else "5 or more"}
        for name, span in spans.items():
            low, high = expit(span)
            case |= {
                f"{name}: covers": float(low <= area.auc <= high),
                f"{name}: width": high - low,
            }
        yield case | {"width as printed": np.ptp(pool_aucs(others).new_cohort)}


def main() -> None:
    settings = [(cohorts, tau) for cohorts in (2, 4, 8) for tau in (0, 0.15, 0.3, 0.45, 0.6)]
    table = {(cohorts, tau): simulated(tau, cohorts) for cohorts, tau in settings}
    print(pd.DataFrame(table).T.rename_axis(["cohorts", "tau"]).round(2).to_string(), flush=True)
    recipe = Recipe()
    cases = pd.DataFrame(case for task in TASKS for case in left_out(task, recipe)).groupby(
        "pooled"
    )
    print(cases.mean().assign(cases=cases.size()).round(3).to_string())


if __name__ == "__main__":
    main()
