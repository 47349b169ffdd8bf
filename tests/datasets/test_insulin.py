import numpy as np
import pandas as pd
import pytest

from crosscohort.datasets.insulin import cohort, nhanes
from crosscohort.datasets.insulin import reader as insulin
from crosscohort.errors import UserError
from crosscohort.tables.table import Context
from tests import survey_files as files


def read(**options):
    return insulin.read(insulin.Options.parse(options), Context(offline=True))


@pytest.fixture
def eligible():
    """Sixty people whom no rule excludes."""
    frame = files.people(60, seed=1)
    return frame.assign(
        age=frame["age"].clip(lower=19),
        no_diabetes=True,
        hours_fasted=10.0,
        pregnant=0.0,
        waist=frame["waist"].fillna(90),
        glucose=frame["glucose"].clip(upper=120),
        HbA1c=frame["HbA1c"].clip(upper=6.2),
        TG=frame["TG"].clip(upper=250),
        cholesterol=frame["cholesterol"].clip(lower=170),
    )


def korean(frame, path):
    return [files.write_knhanes(files.knhanes_frame(frame), path)]


@pytest.mark.parametrize("layout", ["hn19_all.sav", "hn19_all.xpt", "hn19_all.csv", "xpt", "gz"])
def test_every_layout_gives_the_same_people(eligible, tmp_path, layout):
    if layout.startswith("hn19"):
        table = read(knhanes=korean(eligible, tmp_path / layout))
    else:
        folder = files.write_nhanes(eligible, tmp_path, compress=layout == "gz")
        table = read(nhanes=[2011], nhanes_folder=folder)
    frame, measured = table.frame, [name for name in cohort.PANEL if name not in ("MAP", "LDL")]
    np.testing.assert_allclose(frame[["age", *measured]], eligible[["age", *measured]])
    assert frame["sex"].tolist() == eligible["sex"].tolist()
    resistant = eligible["insulin"] * eligible["glucose"] > 2.5 * 405
    assert (frame["status"] == "resistant").tolist() == resistant.tolist()
    pressures = eligible.filter(like="diastolic").sum(axis=1) + eligible.filter(
        like="systolic"
    ).mean(axis=1)
    np.testing.assert_allclose(frame["MAP"], pressures / 3)


def test_each_exclusion_is_counted_and_the_published_protocol_keeps_them(eligible, tmp_path):
    changes = [("age", 18), ("no_diabetes", False), ("insulin", np.nan), ("HDL", np.nan)]
    changes += [("glucose", 126), ("HbA1c", 6.5), ("hours_fasted", 7), ("pregnant", 1)]
    changes += [("diastolic_1", 0), ("TG", 401), ("waist", np.nan)]
    for row, (name, value) in enumerate(changes):
        eligible.loc[row, name] = value
    eligible.loc[9, "LDL"] = np.nan
    options = {"nhanes": [2011], "nhanes_folder": files.write_nhanes(eligible, tmp_path)}
    repaired = read(**options)
    assert [left for _, left in repaired.flow] == [60, 59, 58, 57, 56, 54, 53, 52]
    zero_pressure, high_fat = repaired.frame.iloc[0], repaired.frame.iloc[1]
    systolic = eligible.loc[8, ["systolic_1", "systolic_2"]].mean()
    assert zero_pressure["MAP"] == pytest.approx(
        (2 * eligible.loc[8, "diastolic_2"] + systolic) / 3
    )
    assert high_fat["TG"] == 401 and np.isnan(high_fat["LDL"])
    assert len(read(**options, protocol="published").frame) == 54


def test_a_quick_run_thins_and_says_so_but_never_the_replication(eligible, tmp_path, monkeypatch):
    monkeypatch.setattr(insulin, "QUICK_ROWS", 20)
    options = insulin.Options(knhanes=korean(eligible, tmp_path / "hn19_all.csv"))
    quick = Context(quick=True)
    assert insulin.read(options, quick).flow[-1] == ("Quick run: one participant in 3", 20)
    assert len(insulin.read(options.replace(protocol="published"), quick).frame) == 60


def test_feature_sets_have_their_published_sizes_and_never_depend_on_insulin(eligible, tmp_path):
    before = read(knhanes=korean(eligible, tmp_path / "a.csv"))
    after = read(knhanes=korean(eligible.assign(insulin=5.0), tmp_path / "b.csv"))
    assert [len(set(block)) for block in before.blocks.values()] == [9, 17, 57, 241, 16]
    predictors = [*before.blocks["241 features"], "TyG", "TG / HDL"]
    pd.testing.assert_frame_equal(before.frame[predictors], after.frame[predictors])
    np.testing.assert_allclose(before.frame["AST / ALT"], eligible["AST"] / eligible["ALT"])
    np.testing.assert_allclose(before.frame["log10 TG"], np.log10(eligible["TG"]))


@pytest.mark.parametrize(
    ("name", "factor", "unit"),
    [
        ("glucose", 1 / 18, "mmol/L"),
        ("insulin", 6, "pmol/L"),
        ("BUN", 0.357, "mmol/L"),
        ("creatinine", 88.4, "µmol/L"),
        ("waist", 1 / 2.54, "inches"),
    ],
)
def test_another_unit_is_an_error(eligible, tmp_path, name, factor, unit):
    eligible[name] *= factor
    with pytest.raises(UserError, match=f"If it is in {unit}"):
        read(knhanes=korean(eligible, tmp_path / "hn19_all.csv"))


def test_knhanes_says_what_it_lacks(eligible, tmp_path):
    table, path = files.knhanes_frame(eligible), tmp_path / "hn19_all.csv"
    found = read(knhanes=[files.write_knhanes(table.drop(columns=["HE_fst", "wt_itvex"]), path)])
    assert len(found.frame) == 60
    assert any("fasting time is not recorded" in note for note in found.notes)
    with pytest.raises(UserError, match="has no column 'HE_insulin'"):
        read(knhanes=[files.write_knhanes(table.drop(columns="HE_insulin"), path)])


def test_taiwan_biobank_keeps_fasted_baseline_visits_and_has_no_label(eligible, tmp_path):
    eligible.loc[0, "hours_fasted"] = 7
    eligible["ALT"] = eligible["ALT"].astype(object).mask(eligible.index == 1, "R")
    table = read(taiwan_biobank=files.write_taiwan_biobank(eligible, tmp_path, arrays=5))
    frame = table.frame
    assert frame["id"].tolist() == [f"{row:06}" for row in range(1, 60)]
    np.testing.assert_allclose(frame[["BMI", "LDL"]], eligible[["BMI", "LDL"]].iloc[1:])
    assert frame["MET_ID"].count() == 4 and "status" not in frame
    assert any("SGPT is not a number in 1 rows" in note for note in table.notes)


def test_a_missing_or_foreign_file_is_named(eligible, tmp_path):
    folder = files.write_nhanes(eligible, tmp_path)
    (tmp_path / "GHB_G.XPT").write_text("<html>Not found</html>")
    with pytest.raises(UserError, match="GHB_G.XPT is not an NHANES transport"):
        read(nhanes=[2011], nhanes_folder=folder)
    with pytest.raises(UserError, match="neither DEMO_F.xpt nor"):
        read(nhanes=[2009], nhanes_folder=folder)


def test_bridges_chain_the_cdc_equations():
    frame = pd.DataFrame({"insulin": [10.0, 0.0], "glucose": 100.0, "creatinine": 1.0})
    oldest = nhanes.bridge_assays(frame, 1999)
    assert oldest.iloc[0].tolist() == pytest.approx([7.8483, 102.8687, 1.160], abs=1e-3)
    assert oldest["insulin"].iloc[1] > 0
    assert nhanes.bridge_assays(frame, 2011).iloc[0].tolist() == [10, 100, 1]


def test_real_counts_match_the_published_study(real_data):
    frame = read(nhanes=list(range(1999, 2012, 2)), protocol="published").frame
    resistant = frame["status"] == "resistant"
    assert (len(frame), resistant.sum()) == (11_660, 5_183)
    cycles = frame.groupby("cohort")
    bridged = pd.concat([nhanes.bridge_assays(rows, int(name[:4])) for name, rows in cycles])
    assert ((cohort.homa_ir(bridged) > 2.5) != resistant).sum() == 669


def test_the_notes_say_which_1999_demographics_file_was_read(real_data):
    options = insulin.Options(nhanes=[1999])
    context = Context(offline=True)
    rows = len(pd.read_sas(context.fetch(nhanes.DEMOGRAPHICS_1999), format="xport"))
    notes = " ".join(insulin.read(options, context).notes)
    assert ("reduced stand-in" in notes) == (rows == 3915) != ("full DEMO file" in notes)
