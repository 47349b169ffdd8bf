from dataclasses import replace

from matplotlib.figure import Figure

from crosscohort import compare, forest_plot
from crosscohort.chapters.grouped_cv.page import Page
from crosscohort.engine.loop import Engine, Job
from crosscohort.engine.plan import Split, make_plan
from crosscohort.models.recipe import Recipe
from crosscohort.report import words
from tests.samples import dataset


def compared(data, *names):
    plan = make_plan(data, Split(), 0)
    return Engine(jobs=1).run([Job(data, Recipe(name=name).for_ranking(), plan) for name in names])


def test_the_title_says_where_the_declared_model_stands():
    logistic, majority = compared(dataset(), "logistic", "majority")
    for results, finding in (
        ([logistic, majority], "beats every other"),
        ([majority, logistic], "Logistic regression did better"),
        ([logistic, logistic, majority], "does not clearly beat Logistic regression"),
    ):
        assert finding in Page.standing(compare(results))


def test_cohorts_of_one_class_each_give_no_number_in_any_title():
    data = dataset()
    results = compared(replace(data, outcome=data.cohort_codes % 2), "logistic", "majority")
    assert "and so no AUC" in forest_plot(results[0], Figure().subplots()).get_title("left")
    assert "cannot be compared" in Page.standing(compare(results))
    assert "not estimable" not in words.calibration(results[0])
