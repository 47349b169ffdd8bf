"""The first lesson, in a live kernel. The data are simulated."""

import numpy as np
import pytest

from crosscohort.chapters.by_hand.requirements import check
from crosscohort.errors import UserError
from tests import live
from tests.samples import NAMES, ROLES, cohort_frame, study_of

pytestmark = pytest.mark.xdist_group("by_hand")

STUDY = ROLES | {"name": "mine", "positive": "case", "data": {"path": "t.csv"}}
CODE = live.cells("00_by_hand", study=STUDY)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Awkward names, gaps, a one-class cohort, a column of one cohort, and people in two."""
    frame = cohort_frame(names=["[a] < b", "$x_$", *NAMES[2:]], visits=2)
    first, second, *_, last = frame.cohort.unique()
    frame = frame[(frame.cohort != last) | (frame.label == "case")].copy()
    frame["local"] = np.where(frame.cohort == first, frame.x3 + frame.x4, np.nan)
    frame.loc[frame.index[frame.cohort == first][:12:2], "cohort"] = second
    frame.to_csv((folder := tmp_path_factory.mktemp("lesson")) / "t.csv", index=False)
    with live.kernel(folder) as run:
        yield run


def test_the_engine_agrees_with_the_cells_even_if_each_is_run_twice(run):
    shown = run([*(cell for cell in CODE for _ in range(2)), "aucs.count().tolist()"])
    assert shown[-1][0]["text/plain"] == "[3, 3]"


def test_the_check_fails_if_a_tested_person_stays_in_training(run):
    purged = 'train = ~rows["person"].isin(rows.loc[test, "person"]).to_numpy()'
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        run(live.edited(CODE, purged, "train = ~test"))


@pytest.mark.parametrize(
    ("roles", "need"),
    [
        ({"outcome": "x0", "continuous": True, "positive": []}, "two classes"),
        ({"cohort": None, "single_cohort": True, "exclude": ["cohort"]}, "at least two cohorts"),
    ],
)
def test_another_kind_of_study_is_refused(tmp_path, roles, need):
    with pytest.raises(UserError, match=f"00_by_hand needs .*{need}"):
        check(study_of(cohort_frame(), tmp_path, chapters=["00"], **roles))
