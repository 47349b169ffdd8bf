"""A reader edits chapter 03 in a live kernel, and every number follows. The data are simulated."""

import json

import pytest
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import crosscohort
from tests import live
from tests.samples import NAMES, ROLES, cohort_frame

pytestmark = pytest.mark.xdist_group("editing")

FRAME = cohort_frame().drop(columns="sex")
DESIGN = ROLES | {"positive": "case", "model": "logistic"}
CODE = live.cells("03_grouped_cv", study=DESIGN | {"name": "mine", "data": {"path": "t.csv"}})
MODEL, DATA, CV = "model = chapter.task.model", "data = chapter.task.data", "cv = chapter.task.cv"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("editing")
    FRAME.to_csv(folder / "t.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def run(folder):
    with live.kernel(folder) as run:
        yield run


def result(folder, study="mine"):
    return json.loads((folder / "runs" / study / "summary.json").read_bytes())["tasks"]["main"]


def aucs(summary):
    return [cohort["auc"] for cohort in summary["cohorts"]]


def test_a_pipeline_takes_the_models_place(folder, run):
    imports = (
        "from sklearn.impute import SimpleImputer\nfrom sklearn.naive_bayes import GaussianNB\n"
        "from sklearn.pipeline import make_pipeline\n"
    )
    run(live.edited(CODE, MODEL, imports + "model = make_pipeline(SimpleImputer(), GaussianNB())"))
    model, case = make_pipeline(SimpleImputer(), GaussianNB()), FRAME.label == "case"
    folds = {"groups": FRAME.cohort, "cv": LeaveOneGroupOut(), "method": "predict_proba"}
    score = cross_val_predict(model, FRAME[NAMES], case, **folds)[:, 1]
    by_hand = [roc_auc_score(case[at], score[at]) for at in FRAME.groupby("cohort").groups.values()]
    assert aucs(result(folder)) == pytest.approx(by_hand)


def test_an_edited_class_is_fitted_again(folder, run):
    source = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Mine(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self
    def predict_proba(self, X):
        risk = 1 / (1 + np.exp(SIGN * np.asarray(X)[:, 0]))
        return np.c_[1 - risk, risk]

model = cc.without_calibration(Mine())"""
    found = []
    for sign in ("1", "-1"):
        run(live.edited(CODE, MODEL, source.replace("SIGN", sign)))
        found.append(aucs(result(folder)))
    assert found[0] == pytest.approx([1 - area for area in found[1]]) and found[0] != found[1]


def test_another_splitter_is_used_and_labelled(folder, run):
    splitter = "from sklearn.model_selection import StratifiedKFold\ncv = StratifiedKFold(3)"
    run(live.edited(CODE, CV, splitter))
    assert result(folder)["split"] == "3 folds from StratifiedKFold"
    assert result(folder)["internal_validation"]


def test_a_dropped_cohort_neither_trains_nor_is_tested(folder, run):
    gone = FRAME.cohort[0]
    run(live.edited(CODE, DATA, f"{DATA}\ndata = data.take(data.cohort != {gone!r})"))
    expected = crosscohort.evaluate(FRAME[FRAME.cohort != gone], jobs=1, **DESIGN).summary()
    assert len(aucs(expected)) == 3 and aucs(result(folder)) == pytest.approx(aucs(expected))


def test_a_reader_starts_from_a_dataframe(folder, run):
    code = live.edited(live.cells("03_grouped_cv", study=DESIGN), ", folder", ", folder, frame=own")
    for rows in (120, 100):
        run([f"import pandas as pd\nown = pd.read_csv('t.csv').head({rows})", *code])
        expected = crosscohort.evaluate(FRAME.head(rows), jobs=1, **DESIGN).summary()
        assert aucs(result(folder, "my_table")) == pytest.approx(aucs(expected))


def test_a_restyled_figure_is_shown_once_and_saved(folder, run):
    drawing = "ax = cc.forest_plot(held_out)"
    shown = run(live.edited(CODE, drawing, f"{drawing}\nax.set_title('My own title');"))
    at = next(at for at, cell in enumerate(CODE) if drawing in cell)
    assert sum("image/png" in output for output in shown[at] + shown[at + 1]) == 1
    assert "My own title" in (folder / "runs/mine/figures/03-forest-main.svg").read_text("utf-8")
