import numpy as np
import pandas as pd

from crosscohort.chapters.data_preparation.outliers import outliers
from crosscohort.chapters.descriptive_statistics import description
from crosscohort.chapters.descriptive_statistics.page import Page, for_the_page
from crosscohort.models.recipe import Recipe
from crosscohort.report.inventory import one_row_each
from crosscohort.report.table_one import table_one
from tests.samples import dataset


def confounded(rows=600):
    """`machine` follows the cohort alone, and `smoker` the class."""
    rng = np.random.default_rng(0)
    cohort = np.arange(rows) % 3
    sick = rng.random(rows) < 0.15 + 0.35 * cohort
    return pd.DataFrame(
        {
            "label": np.where(sick, "case", "control"),
            "cohort": cohort,
            "subject": np.arange(rows),
            "sample": np.arange(rows),
            "machine": rng.normal(3 * cohort),
            "crp": rng.normal(-0.4 * sick),
            "smoker": np.where(rng.random(rows) < 0.3 + 0.35 * sick, "yes", "no"),
        }
    )


def test_table_one_is_ordered_within_cohorts_and_ranks_categories_too():
    frame = confounded()
    table = table_one(dataset(frame), {"crp": "mg/L"})
    assert table["Predictor"].tolist() == ["smoker: yes", "crp (mg/L)", "machine"]
    assert table.loc["machine", "q"] < 1e-9 and table.loc["machine", "q within"] > 0.05
    cases = frame.query("label == 'case'")
    smokers = cases.smoker == "yes"
    assert table.iloc[:2, 2].tolist() == [
        f"{smokers.sum()} ({smokers.mean():.0%})",
        f"{cases.crp.mean():.2f} ± {cases.crp.std():.2f}",
    ]
    shown = for_the_page(table)
    assert [auc.endswith("*") for auc in shown.iloc[-1][["AUC", "AUC within"]]] == [True, False]
    said = Page.directions(table, ["smoker", "crp"], dataset(frame))
    assert said == "Higher in case: smoker; higher in control: crp"


def test_the_order_holds_where_p_underflows():
    frame = confounded(9000)
    sick = frame.label == "case"
    frame = frame.assign(crp=frame.crp + 2.4 * sick, later=frame.crp + 2.9 * sick)
    table = table_one(dataset(frame))
    assert table["q within"].head(2).tolist() == [0, 0]
    assert table.index[:2].tolist() == ["later", "crp"]


def test_a_paired_design_keeps_both_classes():
    frame = confounded().assign(label=["case", "control"] * 300, subject=np.arange(600) // 4)
    assert np.bincount(one_row_each(dataset(frame)).outcome).tolist() == [150, 150]


def test_outliers_are_flagged_once_where_blocks_nest():
    frame = confounded()
    frame.loc[7, "crp"] = 30
    data = dataset(frame)
    data.blocks.update(few=["crp"], all=["crp", "machine"], same=["machine", "crp"])
    flags = outliers(data, Recipe())
    assert list(flags) == ["all"] and flags.index[flags["all"]].tolist() == [7]


def test_a_fusion_model_is_described_on_each_block_s_own_scale():
    frame = confounded()
    data = dataset(frame.assign(crp=np.exp(3 * frame.crp)))
    data.blocks.update(lab=["crp"], other=["machine"])
    logged = Recipe(name="late_fusion", params={"preparation": {"lab": {"transform": "log"}}})
    assert np.corrcoef(description.standardised(data, logged)[:, 0], frame.crp)[0, 1] > 0.999
    assert list(outliers(data, logged)) == ["lab", "other"]
