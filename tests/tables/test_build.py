import numpy as np
import pytest

from crosscohort.errors import UserError
from tests.samples import NAMES, cohort_frame, dataset


def test_only_columns_without_a_role_are_predictors():
    assert list(dataset().features) == [*NAMES, "sex"]
    data = dataset(exclude=["x[12]", "SEX"])
    assert list(data.features) == ["x0", *NAMES[3:]]
    assert "Excluded on request: 'sex', 'x1', 'x2'." in data.notes


def test_dropped_rows_are_counted_and_the_rest_keep_their_row_numbers():
    frame = cohort_frame()
    frame.loc[[0, 1], "label"], frame.loc[2, "cohort"], frame.loc[3, "label"] = None, " ", "unsure"
    data = dataset(frame, negative="control")
    assert [rows for _, rows in data.flow] == [120, 118, 117, 116]
    assert data.features.index[0] == 4
    assert np.array_equal(data.outcome, frame.label[4:] == "case")


@pytest.mark.parametrize(("values", "positive"), [((0.0, 1.0), 1), ((False, True), "TRUE")])
def test_the_positive_class_may_be_a_number_or_a_flag(values, positive):
    frame = cohort_frame()
    coded = frame.assign(label=np.where(frame.label == "case", values[1], values[0]))
    assert np.array_equal(dataset(coded, positive=positive).outcome, dataset().outcome)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"positive": None}, "positive class"),
        ({"positive": "cas"}, "did you mean 'case'"),
        ({"outcome": "lable"}, "did you mean 'label'"),
        ({"exclude": ["sexx"]}, "did you mean 'sex'"),
        ({"cohort": None}, "exactly one of"),
        ({"where": {"cohort": "Simulated 1"}}, "one cohort"),
        ({"predictors": ["label"]}, "cannot be a predictor"),
        ({"negative": "case"}, "listed twice"),
    ],
)
def test_mistakes_are_named(roles, message):
    with pytest.raises(UserError, match=message):
        dataset(**roles)


def test_a_third_label_is_never_silently_negative():
    with pytest.raises(UserError, match="--negative"):
        dataset(cohort_frame(classes=("control", "case", "unsure")))
