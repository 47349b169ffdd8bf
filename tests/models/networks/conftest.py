import numpy as np
import pandas as pd
import pytest

from crosscohort.tables.sequences.reads import Reads


@pytest.fixture(scope="session")
def planted():
    """Runs of 12 taxa, of which the first three are commoner in cases; labels; three studies."""
    rng = np.random.default_rng(0)
    taxa = [bytes(rng.choice(list(b"ACGT"), 40).tolist()) for _ in range(12)]
    labels, studies = np.arange(120) % 2, np.repeat(["a", "b", "c"], 40)
    shares = [rng.dirichlet(3 + 15 * label * (np.arange(12) < 3)) for label in labels]
    runs = [Reads.of(taxa, rng.multinomial(300, share)) for share in shares]
    return pd.DataFrame({"reads": runs}), labels, studies
