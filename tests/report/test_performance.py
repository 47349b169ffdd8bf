from dataclasses import replace

from crosscohort.engine.loop import Engine, Job
from crosscohort.engine.plan import Split, make_plan
from crosscohort.models.recipe import Recipe
from crosscohort.report import performance, words
from tests.samples import dataset


def compared(data, *names):
    plan = make_plan(data, Split(), 0)
    return Engine(jobs=1).run([Job(data, Recipe(name=name).for_ranking(), plan) for name in names])


def title(drawn):
    return " ".join(drawn[0].get_suptitle().split())


def test_the_title_says_where_the_declared_model_stands():
    logistic, majority = compared(dataset(), "logistic", "majority")
    for results, finding in (
        ([logistic, majority], "beats every other"),
        ([majority, logistic], "Logistic regression did better"),
        ([logistic, logistic, majority], "does not clearly beat Logistic regression"),
    ):
        assert finding in title(performance.comparison(results, "Task"))


def test_cohorts_of_one_class_each_give_no_number_in_any_title():
    data = dataset()
    results = compared(replace(data, outcome=data.cohort_codes % 2), "logistic", "majority")
    assert "none has an AUC" in title(performance.forest(results[0], "Task"))
    assert "cannot be compared" in title(performance.comparison(results, "Task"))
    assert "gives no AUC" in title(performance.optimism({"Task": (results[0], results[0])}))
    assert "not estimable" not in words.calibration(results[0])
