from crosscohort.chapters.reporting import checklist, methods
from crosscohort.engine.loop import Engine
from crosscohort.engine.plan import Split, make_plan
from crosscohort.models.recipe import Recipe
from crosscohort.report.latex import latex_table
from tests.samples import cohort_frame, dataset


def held_out(frame, **keys):
    data, recipe = dataset(frame), Recipe(name="logistic", params={"C": 1}, **keys)
    return Engine(jobs=1).cross_validate(data, recipe, make_plan(data, Split(), 0))


def test_the_methods_describe_only_the_predictors_that_the_model_was_offered():
    frame = cohort_frame().fillna({"x0": 0, "x1": 0})
    whole, two = held_out(frame), held_out(frame, columns=["x0", "x1"])
    text = methods.paragraphs(whole, [two], quick=False)
    assert "offered 9 predictors" in text and "imputation" in text and "quick" not in text
    text = methods.paragraphs(two, [whole], quick=True)
    assert "offered 2 predictors" in text and "imputation" not in text and "quick run" in text
    evidence = checklist.tripod(two, []).set_index("Item")["Evidence from this run"]
    assert evidence["11 Missing data"].startswith(f"0 of the candidates' {2 * len(frame)} values")


def test_the_checklist_needs_no_unicode_in_latex_and_wraps_its_sentences():
    text = latex_table(checklist.tripod(held_out(cohort_frame()), []), "Checklist")
    assert text.isascii() and r"$\tau$" in text
    assert text.startswith(r"\begin{longtable}{lp{")


def test_the_methods_say_how_calls_were_made_and_results_pooled():
    text = methods.paragraphs(held_out(cohort_frame()), [], quick=False)
    assert "equal to the training fold's prevalence" in text and "log-normal prior" in text
    assert "sensitivity, specificity" in text and "within the same cohorts" in text
    fixed = methods.paragraphs(held_out(cohort_frame(), threshold=0.3), [], quick=False)
    assert "from a probability of 0.3." in fixed and "prevalence" not in fixed
