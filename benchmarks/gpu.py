"""`python -m benchmarks.gpu`: each GPU path that is installed, beside the host's CPU."""

import json
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from crosscohort import device
from crosscohort.chapters.sequence_networks.settings import PUBLISHED
from crosscohort.datasets.simulate import simulate_samples
from crosscohort.datasets.simulate_reads import simulate_reads
from crosscohort.models import catalogue
from crosscohort.models.kmeans import nearest_centres
from crosscohort.models.networks.training import Trainer
from crosscohort.tables.sequences.reads import Reads

THREADS = 2  # What Colab has.
# The published architectures. Time and memory do not depend on the weights, which stay random.
CONFIGS = {
    "hyenadna": {"d_model": 256, "n_layer": 4, "d_inner": 1024, "vocab_size": 12}
    | {"max_seq_len": 32770, "filter_order": 64, "emb_dim": 5},
    "setbert": {"num_layers": 6, "sequence_encoder": {"base": {"num_layers": 12, "kmer": 3}}},
}


def report(job, **figures):
    print(json.dumps({"job": job} | figures), flush=True)


def time_network(job, name, params, runs, where):
    """Milliseconds per run trained on, in the second epoch, and the peak GPU memory."""
    run_epoch, seconds = Trainer.run_epoch, []

    def timed(trainer, batches):
        start = time.perf_counter()
        run_epoch(trainer, batches)
        seconds.append(time.perf_counter() - start)

    model = catalogue.build(name, params | {"epochs": 2}, kind="classes", rows=len(runs))
    torch.cuda.reset_peak_memory_stats()
    Trainer.run_epoch = timed
    try:
        model, backend, _ = device.fit(model, where, runs, np.arange(len(runs)) % 2)
    finally:
        Trainer.run_epoch = run_epoch
    peak = round(torch.cuda.max_memory_reserved() / 1e9, 2) if where == "cuda" else None
    report(job, backend=backend, ms_per_run=round(1e3 * seconds[1] / len(runs), 2), gpu_gb=peak)


def networks(rng, folder):
    samples = simulate_samples(rng, ["a", "b"], cohorts=1, subjects=160)
    # So many errors make nearly every read distinct, which is SetBERT's most costly case.
    reads = simulate_reads(rng, samples, length=250, error=0.05)
    runs = pd.DataFrame({"reads": [Reads.of(each) for each in reads]})
    for name, config in CONFIGS.items():
        for width in (16, 64):
            for where in ("cpu", "cuda"):
                time_network(f"{name}, width {width}", name, {"width": width}, runs, where)
        (folder / "config.json").write_text(json.dumps(config))
        params = PUBLISHED[name] | {"checkpoint": str(folder), "pretrained": False}
        job, batch = f"{name}, published", params["batch_runs"]
        for precision in ("fp32", "fp16", "bf16"):
            if precision != "bf16" or device.precision("auto", "cuda") == "bf16":
                time_network(
                    job, name, params | {"precision": precision}, runs[: 8 * batch], "cuda"
                )
        if name == "setbert":  # At full size, a CPU takes minutes for each run.
            job, params = f"{job}, a tenth of the reads", params | {"reads": params["reads"] // 10}
        time_network(job, name, params, runs[:2], "cpu")


def clusters(rng):
    centres = rng.dirichlet(np.ones(256), 2000)
    counts = rng.multinomial(247, centres[0], 1_000_000).astype(np.uint16)
    for rows in (10_000, 10_000, 1_000_000):  # The first includes CuPy's start.
        labels = []
        for where in ("cpu", "cuda"):
            start = time.perf_counter()
            library = device.array_module(where, np.inf)
            labels.append(nearest_centres(counts[:rows], centres, library))
            seconds = round(time.perf_counter() - start, 3)
            report(f"{rows:,} reads to 2,000 clusters", backend=library.__name__, seconds=seconds)
        if not np.array_equal(*labels):
            raise SystemExit("The GPU's cluster labels differ from the CPU's.")


def tables(rng):
    """These timings are what `device.GPU_PATHS` should be set from."""
    X = rng.normal(size=(500_000, 100)).astype(np.float32)
    y = (X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X)) > 0).astype(int)
    for name in ("xgboost", "catboost", "random_forest", "logistic", "svm", "knn"):
        if not find_spec(name if name.endswith("boost") else "cuml"):
            continue
        # The first size is repeated, as its first fit includes the library's start.
        for rows in (1000, 1000, 10_000, 20_000 if name in ("svm", "knn") else 500_000):
            for where in ("cpu", "cuda"):
                threaded = name in ("xgboost", "catboost", "random_forest")
                params = {"n_jobs": THREADS} if threaded else {}
                model = catalogue.build(name, params, kind="classes", rows=rows)
                start = time.perf_counter()
                model, backend, _ = device.fit(model, where, X[:rows], y[:rows])
                model.predict(X[: rows // 5])
                seconds = round(time.perf_counter() - start, 3)
                report(f"{name}, {rows:,} x 100", backend=backend, seconds=seconds)


if __name__ == "__main__":
    device.resolve("cuda")
    torch.set_num_threads(THREADS)
    report("machine", gpu=torch.cuda.get_device_name(), cpu_threads=THREADS)
    with threadpool_limits(THREADS), tempfile.TemporaryDirectory() as scratch:
        clusters(np.random.default_rng(0))
        tables(np.random.default_rng(0))
        networks(np.random.default_rng(0), Path(scratch))
