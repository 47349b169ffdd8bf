"""UC/CAP's fifth setting, against BreCol's recipe: float64 MiniBatchKMeans, then predict."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import MiniBatchKMeans

from benchmarks.race import Race
from crosscohort.datasets.simulate import simulate_samples
from crosscohort.datasets.simulate_reads import simulate_reads
from crosscohort.models.clusters import ClusterProfiles
from crosscohort.tables.sequences.reads import Reads
from crosscohort.tables.sequences.tetramers import count_each

FIT_READS, PROFILE_READS = 1000, 5000


def races(scratch: Path, small: bool) -> Iterator[Race]:
    size, clusters = (12, 100) if small else (240, 2000)
    rng = np.random.default_rng(0)
    samples = simulate_samples(rng, ["case", "control"], cohorts=4, subjects=size // 4)
    # About 45% of a run's reads are distinct, as in the real colorectal FASTQ files.
    generated = simulate_reads(rng, samples, reads=PROFILE_READS, taxa=600, length=250, error=0.002)
    runs = pd.DataFrame({"reads": [Reads.of(reads) for reads in generated]})
    training = runs.sample(frac=865 / 2040, random_state=0)
    count_each([b"ACGT"])

    def vectors(run: Reads, reads: int) -> np.ndarray:
        counts = count_each(run.draw(reads))
        return counts / counts.sum(axis=1, keepdims=True)

    def training_vectors() -> np.ndarray:
        return np.vstack([vectors(run, FIT_READS) for run in training["reads"]])

    def ours() -> tuple[np.ndarray, np.ndarray]:
        model = ClusterProfiles(clusters=clusters).fit(training)
        return model.centres_, model.transform(runs).to_numpy()

    def theirs() -> MiniBatchKMeans:
        model = MiniBatchKMeans(clusters, batch_size=8192, max_iter=200, random_state=0)
        model.fit(training_vectors())
        for run in runs["reads"]:
            np.bincount(model.predict(vectors(run, PROFILE_READS)), minlength=clusters)
        return model

    def check(fitted: tuple[np.ndarray, np.ndarray], peer: MiniBatchKMeans) -> str:
        published = peer.inertia_
        peer.cluster_centers_, profiles = fitted
        ratio = -peer.score(training_vectors()) / published
        assert ratio < 1.01, f"inertia is {ratio:.3f} of the peer's"
        labels = peer.predict(vectors(runs["reads"][0], PROFILE_READS))
        moved = abs(np.bincount(labels, minlength=clusters) / len(labels) - profiles[0]).sum() / 2
        assert moved < 0.01, f"{moved:.1%} of a run's reads are in another cluster"
        return f"inertia {ratio:.3f} of the peer's; {1 - moved:.1%} of a run's reads assigned alike"

    yield Race(f"{size} runs, {clusters} clusters", "MiniBatchKMeans", ours, theirs, check)
