"""Real Dask worker processes on loopback."""

import numpy as np
import pytest

from crosscohort.cache import Cache
from crosscohort.engine import workers
from crosscohort.engine.loop import Engine
from crosscohort.engine.plan import Split, make_plan
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from tests.samples import cohort_frame, dataset

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")


def test_results_are_identical_even_when_a_worker_is_killed(tmp_path, monkeypatch):
    data, recipe = dataset(cohort_frame(cohorts=10)), Recipe()
    plan = make_plan(data, Split(), 0)
    alone = Engine(jobs=1, quick=True).cross_validate(data, recipe, plan)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, local_directory=tmp_path, **options) as cluster:
        victim, store, stored = psutil.Process(cluster.workers[0].pid), Cache.store, []

        def store_and_kill(cache, key, arrays):
            store(cache, key, arrays)
            stored.append(key)
            if len(stored) == 2:
                victim.kill()

        monkeypatch.setattr(Cache, "store", store_and_kill)
        address = cluster.scheduler_address
        engine = Engine(quick=True, scheduler=address, cache=Cache(tmp_path / "cache"))
        spread = engine.cross_validate(data, recipe, plan)
        workers._client(address).close()
        assert cluster.scheduler.n_tasks >= 10
    assert not victim.is_running()
    assert np.array_equal(spread.probability, alone.probability)


def test_a_silent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with pytest.raises(UserError, match="No Dask scheduler"):
        workers.Workers(1, "tcp://127.0.0.1:9").cluster()
