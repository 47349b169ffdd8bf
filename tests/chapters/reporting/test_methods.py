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
    text = methods.paragraphs(whole, [two], "site", quick=False)
    assert "offered 9 predictors" in text and "imputation" in text and "quick" not in text
    text = methods.paragraphs(two, [whole], "site", quick=True)
    assert "offered 2 predictors" in text and "imputation" not in text and "quick run" in text
    evidence = checklist.tripod(two, "site", []).set_index("Item")["Evidence from this run"]
    assert evidence["11 Missing data"].startswith(f"0 of the candidates' {2 * len(frame)} values")


def test_the_checklist_needs_no_unicode_in_latex_and_wraps_its_sentences():
    text = latex_table(checklist.tripod(held_out(cohort_frame()), "site", []), "Checklist")
    assert text.isascii() and r"$\tau$" in text
    assert text.startswith(r"\begin{longtable}{lp{")
