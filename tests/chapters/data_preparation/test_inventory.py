"""What the chapter on the data counts and says. The data are simulated."""

import numpy as np
import pandas as pd

from crosscohort.cache import file_digest
from crosscohort.chapters.data_preparation.outliers import odd_cohort
from crosscohort.chapters.data_preparation.page import sources
from crosscohort.datasets import registry
from crosscohort.datasets.insulin.nhanes import DEMOGRAPHICS_1999
from crosscohort.report.inventory import named_cohorts, sample, thirds
from crosscohort.tables.table import Context
from tests.samples import cohort_frame, dataset


def test_the_sources_say_when_the_stand_in_was_read(tmp_path, monkeypatch):
    (path := tmp_path / "DEMO.xpt.gz").write_bytes(b"simulated")
    context = Context(public={DEMOGRAPHICS_1999: path})
    assert "stand-in" not in sources(context)["Version"][0]
    monkeypatch.setitem(registry.STAND_INS, DEMOGRAPHICS_1999, file_digest(path))
    assert f"stand-in was read for {DEMOGRAPHICS_1999}" in sources(context)["Version"][0]


def test_outliers_are_mentioned_only_when_they_point_to_a_cohort():
    data = dataset()
    scattered = np.arange(len(data)) % 5 == 0
    assert odd_cohort(data, scattered) is None
    assert odd_cohort(data, data.cohort == data.cohorts[2]) == data.cohorts[2]


def test_cohorts_too_many_or_too_small_are_gathered():
    assert named_cohorts(dataset(cohort_frame(cohorts=6)), most=3).nunique() == 4
    tiny = dataset(cohort_frame(cohorts=30, subjects=3, visits=1))
    assert set(named_cohorts(tiny)) == {"(all 30 cohorts)"}


def test_thirds_are_named_by_their_true_cuts_and_kept_in_order():
    years = pd.Series(2002.0 + np.arange(130) % 13)
    assert [*thirds(years).value_counts().items()] == [
        ("up to 2006", 50),
        ("over 2006, up to 2010", 40),
        ("over 2010", 40),
    ]


def test_a_class_that_is_a_code_is_named_with_its_column():
    frame = cohort_frame()
    cases = (frame["label"] == "case").sum()
    assert f"{cases} case)" in sample(dataset(frame))
    coded = frame.assign(label=(frame["label"] == "case").astype(int))
    assert f"{cases} “label = 1”)" in sample(dataset(coded, positive=1))
