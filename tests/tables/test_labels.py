import pandas as pd

from crosscohort.tables.labels import label_key, lookalikes, match_columns, merge_spellings


def test_spellings_merge_into_the_commonest():
    labels = pd.Series(["Case", "case ", "Case", "CASE.", None, "Control"], name="status")
    merged, notes = merge_spellings(labels)
    assert merged.dropna().tolist() == ["Case"] * 4 + ["Control"]
    assert merged.isna().sum() == 1
    assert "2 of the values" in notes[0]
    assert "case '" not in notes[0].lower()
    ids = pd.Series([*(f"person {number}" for number in range(40)), "Person 1"])
    assert "erson" not in merge_spellings(ids)[1][0]


def test_distinct_labels_stay_distinct():
    labels = pd.Series(["AA", "Aa", "aa", "ER+", "ER-", "1.5", "15"])
    merged, notes = merge_spellings(labels)
    assert merged.equals(labels)
    assert not notes


def test_a_whole_number_has_one_key():
    assert label_key(1.0) == label_key("1") == label_key(1)


def test_columns_match_by_spelling_only_when_there_is_no_doubt():
    assert match_columns(["tumor_site", "ageYears"], ["AGE YEARS", "Tumor.site"]) == {
        "tumor_site": "Tumor.site",
        "ageYears": "AGE YEARS",
    }
    assert match_columns(["CD4-", "PM2.5"], ["CD4", "CD4+", "PM25"]) == {}
    assert match_columns(["bmi"], ["BMI", "Bmi"]) == {}
    assert match_columns(["t", "T"], ["T"]) == {"T": "T"}


def test_a_stray_spelling_of_a_cohort_is_found_and_numbered_sites_are_not():
    sizes = {"U Northtown": 39, "U of Northtown": 1, "St Mary": 20, "St. Mary": 20, "Hill": 40}
    sizes |= {"Hospital A": 50, "Hospital B": 2, "Center 11": 50, "Center 1": 1, "Hull": 2}
    labels = pd.Series(list(sizes)).repeat(list(sizes.values()))
    assert lookalikes(labels) == [("U of Northtown", "U Northtown"), ("St Mary", "St. Mary")]
