import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def private_download_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CROSSCOHORT_CACHE", str(tmp_path_factory.getbasetemp() / "downloads"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public files; a test that asks for it is skipped without them."""
    if not os.environ.get("CROSSCOHORT_DATA"):
        pytest.skip("CROSSCOHORT_DATA is not set")
    return Path(os.environ["CROSSCOHORT_DATA"])
