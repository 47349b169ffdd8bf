import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import MiniBatchKMeans

from crosscohort.datasets.simulate import simulate_samples
from crosscohort.datasets.simulate_reads import simulate_reads
from crosscohort.errors import UserError
from crosscohort.models import clusters
from crosscohort.models.clusters import ClusterProfiles, TetramerProfiles
from crosscohort.models.kmeans import nearest_centres
from crosscohort.tables.sequences.reads import Reads
from crosscohort.tables.sequences.tetramers import count_each


def table(runs):
    return pd.DataFrame({"reads": [Reads.of(reads) for reads in runs]})


@pytest.fixture(scope="module")
def reads():
    rng = np.random.default_rng(0)
    samples = simulate_samples(rng, ["a", "b"], cohorts=3, subjects=4)
    return list(simulate_reads(rng, samples, reads=300, taxa=60, error=0.004))


def test_centres_are_as_good_as_minibatch_kmeans_and_assignment_is_exact(reads):
    counts = count_each([read for run in reads for read in run])
    points = counts / counts.sum(axis=1, keepdims=True)
    centres = ClusterProfiles(clusters=60).fit(table(reads)).centres_
    distances = cdist(points, centres, "sqeuclidean")
    peer = MiniBatchKMeans(60, batch_size=8192, max_iter=200, random_state=0).fit(points)
    assert distances.min(axis=1).sum() < 1.01 * peer.inertia_
    chosen = distances[np.arange(len(points)), nearest_centres(counts, centres)]
    np.testing.assert_allclose(chosen, distances.min(axis=1), rtol=0, atol=4e-6)


def test_a_profile_is_the_share_of_reads_per_cluster():
    model = ClusterProfiles(clusters=5).fit(table([[b"AAAAAA", b"CCCCCC"]]))
    profile = model.transform(table([[b"AAAAAT"] * 3 + [b"CCCCC", b"NNNNNN"]]))
    assert profile.to_numpy().tolist() == [[0.75, 0.25]]


def test_a_profile_does_not_depend_on_the_other_runs(reads, monkeypatch):
    runs = table(reads)
    model = clone(ClusterProfiles(clusters=20, fit_reads=50, profile_reads=100)).fit(runs[:8])
    together = model.transform(runs)
    pd.testing.assert_frame_equal(model.transform(runs[10:11]), together[10:11], check_exact=True)
    monkeypatch.setattr(clusters, "BATCH_SEQUENCES", 70)
    pd.testing.assert_frame_equal(model.transform(runs[::-1])[::-1], together, check_exact=True)
    np.testing.assert_allclose(together * 100, (together * 100).round())


@pytest.mark.parametrize("kind", [TetramerProfiles, lambda **k: ClusterProfiles(clusters=9, **k)])
def test_options_remove_strand_and_length(reads, kind):
    flipped = [read[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA")) for read in reads[0]]
    longer = [read + b"GATTACA" * 30 for read in reads[0]]
    for options, changed in [({"canonical": True}, flipped), ({"length": 100}, longer)]:
        pair = table([reads[0], changed])
        assert len(kind(**options).fit(table(reads)).transform(pair).drop_duplicates()) == 1
        assert len(kind().fit(table(reads)).transform(pair).drop_duplicates()) == 2


def test_bad_input_is_explained(reads):
    with pytest.raises(UserError, match="block 'reads'"):
        ClusterProfiles().fit(pd.DataFrame({"age": [1.0]}))
    with pytest.raises(UserError, match="clusters must be a whole number"):
        ClusterProfiles(clusters=0).fit(table(reads))
