"""The transfer benchmark's tasks, its arithmetic, and the page that is written from it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import transfer, transfer_page
from benchmarks.transfer_tasks import load
from crosscohort.errors import DataUnavailable


def test_the_page_shows_the_stored_results():
    page = transfer_page.PAGE.read_text("utf-8")
    for table in transfer_page.tables(transfer.stored()).values():
        assert table in page


def test_a_gain_is_paired_over_the_tasks_that_both_methods_ran():
    ours, theirs = [0.7, 0.6, 0.9, 0.5], [0.65, 0.61, 0.8, np.nan]
    gain = transfer.gains(pd.DataFrame({transfer.DEFAULT: ours, "Peer": theirs})).loc["Peer"]
    expected = stats.ttest_rel(ours[:3], theirs[:3]).confidence_interval()
    assert gain[["tasks", "won", "low", "high"]].tolist() == pytest.approx([3, 2, *expected])


@pytest.mark.parametrize(("name", "rows"), [("Ulcerative colitis", 226), ("Preterm birth", 814)])
def test_the_default_gives_its_stored_auc_on_the_real_data(name, rows):
    try:
        data, plan = load(name, offline=True)
    except DataUnavailable:
        pytest.skip("the public files are not here")
    area = transfer.within_cohort_auc(data, plan, transfer.our_scores(transfer.DEFAULT, data, plan))
    assert len(data) == rows
    assert area == pytest.approx(transfer.stored().loc[(name, transfer.DEFAULT), "auc"], abs=0.01)
