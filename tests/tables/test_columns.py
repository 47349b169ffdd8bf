"""What a column is taken for follows from its values, whatever its name and the order of rows."""

import json

import numpy as np
import pandas as pd
import pytest

import crosscohort
from crosscohort.errors import UserError
from crosscohort.models.features import Features
from crosscohort.models.recipe import Recipe
from crosscohort.tables.build import build_dataset
from crosscohort.tables.frames import tidy_frame
from crosscohort.tables.privacy import RARE
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

ROLES = {"outcome": "status", "positive": "case", "cohort": "site"}
QUICK = {"model": "logistic", "jobs": 1}


def clinic(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    case = rng.random(rows) < 0.5
    columns = {
        "site": np.array(list("ABC"))[np.arange(rows) * 3 // rows],
        "status": np.where(case, "case", "control"),
        "marker": (rng.normal(size=rows) + case).round(3),
        "age": rng.integers(20, 81, rows),
    }
    return pd.DataFrame(columns), rng


def build(frame, **roles):
    roles = Roles.parse(ROLES | roles)
    return build_dataset(Table.of(tidy_frame(frame, text=roles.text_columns, numeric=())), roles)


def with_gaps(values, rng, share=0.05):
    return pd.Series(values).mask(rng.random(len(values)) < share)


NOT_PREDICTORS = {
    "ten digits": lambda n, rng: rng.integers(9_990_000_000, 9_999_999_999, n),
    "nine digits with gaps": lambda n, rng: with_gaps(rng.integers(10**8, 10**9, n), rng, 0.2),
    "written phone": lambda n, rng: [f"(555) 01{at % 10}-{1000 + 7 * at}" for at in range(n)],
    "counter": lambda n, rng: np.arange(n) + 1,
    "counter with blanks": lambda n, rng: with_gaps(np.arange(n) + 1, rng),
    "counter with skips": lambda n, rng: 1000 + rng.choice([1, 1, 1, 2, 3], n).cumsum(),
    "counter in tens": lambda n, rng: 10 * np.arange(n, 0, -1),
    "counter per site": lambda n, rng: np.arange(n) % (n // 3) + 1,
    "counter with a prefix": lambda n, rng: np.arange(n) + 10_000 * (np.arange(n) * 3 // n + 1),
    "comments": lambda n, rng: [f"remark {at}" if at % 20 == 0 else None for at in range(n)],
    "one comment": lambda n, rng: ["moved away", *[None] * (n - 1)],
}
PREDICTORS = {
    "viral_load": lambda n, rng: rng.lognormal(9, 1.5, n).round(),
    "PT": lambda n, rng: rng.integers(10, 26, n),
    "platelets": lambda n, rng: rng.normal(250, 60, n).round(),
    "birth weight": lambda n, rng: rng.normal(3300, 500, n).round(),
    "bases": lambda n, rng: rng.integers(2 * 10**9, 9 * 10**9, n),
    "income": lambda n, rng: rng.lognormal(10, 0.7, n).round(-2),
    "score": lambda n, rng: rng.integers(0, 100, n),
    "change": lambda n, rng: rng.integers(-9, 10, n),
    "saturation": lambda n, rng: 99 - rng.poisson(2, n),
    "days": lambda n, rng: np.append(rng.exponential(300, n - 1).round(), 999),
    "dose": lambda n, rng: rng.choice([0, 5, 10, 100], n),
    "trend": lambda n, rng: rng.choice([-1, 0, 1], n),
}


@pytest.mark.parametrize("rows", [60, 600])
@pytest.mark.parametrize("kind", NOT_PREDICTORS)
def test_labels_are_left_out_and_reported_in_any_order_of_rows(kind, rows):
    frame, rng = clinic(rows)
    frame["v7"] = NOT_PREDICTORS[kind](rows, rng)
    for ordered in (frame, frame.sample(frac=1, random_state=0)):
        data = build(ordered)
        assert list(data.features) == ["marker", "age"]
        assert "'v7'" in " ".join(data.notes)


@pytest.mark.parametrize("rows", [30, 60, 600])
@pytest.mark.parametrize("seed", range(3))
def test_measurements_stay_predictors_even_when_the_table_is_sorted_by_one(seed, rows):
    frame, rng = clinic(rows, seed)
    frame = frame.assign(**{name: make(rows, rng) for name, make in PREDICTORS.items()})
    for name in ("viral_load", "birth weight", "status"):
        data = build(frame.sort_values(name))
        assert list(data.features) == ["marker", "age", *PREDICTORS]
        assert not data.notes


def visits(people, each, seed=0):
    """The predictors tell people apart, and say nothing of the outcome."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), each(people, rng))
    values = rng.normal(size=(people, 8))[person] + rng.normal(0, 0.3, (len(person), 8))
    frame = pd.DataFrame(values.round(2)).add_prefix("m")
    status = np.where(rng.random(people) < 0.4, "case", "control")
    return frame.assign(status=status[person], site=person % 3), person


VISITS = {
    "four each": lambda people, rng: 4,
    "two each": lambda people, rng: 2,
    "a third come back": lambda people, rng: rng.choice([1, 1, 1, 1, 2, 3], people),
}
IDS = {
    "record_id": lambda person: person + 1,
    "SEQN": lambda person: 31_000 + 7 * person,
    "v7": lambda person: np.random.default_rng(0).choice(10**6, person.max() + 1, False)[person],
    "who": lambda person: [f"Person {number}" for number in person],
}


@pytest.mark.parametrize("design", [{}, {"cohort": None, "single_cohort": True}])
@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize("pattern", VISITS)
def test_repeated_people_are_found_under_any_name(pattern, name, design):
    frame, person = visits(90, VISITS[pattern])
    frame = frame.assign(**{name: IDS[name](person)}).sample(frac=1, random_state=0)
    with pytest.raises(UserError, match=f"{name!r} repeat.*--subject"):
        build(frame, **design)
    assert len(set(build(frame, subject=name, **design).subject)) == 90


def test_people_whose_outcome_changes_are_found_by_their_other_values():
    frame, person = visits(80, VISITS["four each"])
    frame["status"] = np.random.default_rng(1).permutation(frame["status"])
    with pytest.raises(UserError, match="'v7' repeat.*more alike"):
        build(frame.assign(v7=person))


@pytest.mark.parametrize("seed", range(5))
def test_groups_that_are_not_people_stop_nothing(seed):
    frame, rng = clinic(600, seed)
    risk = (frame["age"] - 65) / 5 + rng.logistic(size=600)
    frame["status"] = np.where(risk > 0, "case", "control")
    frame["ward"] = [f"Ward {number}" for number in rng.integers(0, 30, 600)]
    assert list(build(frame).features) == ["marker", "age", "ward"]
    frame["status"] = np.where(rng.random(600) < 0.03, "case", "control")
    assert "ward" in build(frame).features


@pytest.mark.parametrize(
    ("name", "code", "share"),
    [
        ("marker", -999, 0.1),
        ("marker", -9, 0.1),
        ("marker", 99, 0.05),
        ("age", 999, 0.01),
        ("age", -1, 0.1),
        ("age", 9999, 0.6),
        ("smoker", 9, 0.1),
        ("smoker", -99, 0.02),
    ],
)
def test_a_code_for_missing_stops_the_run_until_it_is_declared(name, code, share):
    frame, rng = clinic()
    frame["smoker"] = rng.integers(0, 2, len(frame))
    coded = np.arange(len(frame)) % 100 < 100 * share
    blank = frame.assign(**{name: frame[name].mask(coded)})
    frame.loc[coded, name] = code
    with pytest.raises(UserError, match=f"{name!r} holds {code},.*--sentinel {code}"):
        build(frame)
    assert build(frame, allow=name).features[name].eq(code).any()
    if code == -999:
        declared = crosscohort.evaluate(frame, sentinels=[code], **ROLES, **QUICK)
        assert declared.headline == crosscohort.evaluate(blank, **ROLES, **QUICK).headline


def test_sparse_counts_that_hold_999_stop_nothing():
    frame, rng = clinic(60)
    counts = np.where(rng.random((60, 50_000)) < 0.1, rng.lognormal(2, 2, (60, 50_000)), 0).round()
    counts[:6, :500] = 999
    wide = pd.concat([frame, pd.DataFrame(counts).add_prefix("k")], axis=1)
    data = build_dataset(Table(wide), Roles.parse(ROLES))
    assert (data.features.shape[1], data.notes) == (50_002, ())


def test_a_value_that_fills_a_cohort_is_reported_unless_it_is_an_abundance():
    frame, rng = clinic()
    frame["albumin"] = np.where(frame["site"] == "B", 3.8, rng.normal(4, 0.4, 240).round(1))
    taxa = pd.DataFrame(rng.lognormal(3, 1.5, (240, 20)).round()).add_prefix("g__T")
    taxa.loc[frame["site"] == "C", "g__T0"] = 0
    (note,) = build(pd.concat([frame, taxa], axis=1)).notes
    assert note.startswith("One value fills most of 'albumin' in 'B'.")


@pytest.mark.parametrize(
    ("written", "levels"),
    [
        (["A/A", "A/a", "a/a"], 3),
        (["AA", "Aa", "aa"], 3),
        (["B|B", "B|b", "b|b"], 3),
        (["RrYy", "rrYy", "RRYY"], 3),
        (["Ma", "MA", "Other"], 3),
        (["Male", "male", "MALE", "Female"], 2),
        (["M", "m", "F", "f"], 2),
    ],
)
def test_case_is_kept_where_it_is_the_meaning(written, levels):
    frame, rng = clinic()
    assert build(frame.assign(g=rng.choice(written, 240))).features["g"].nunique() == levels


def test_rare_levels_are_merged_and_no_training_fold_learns_one():
    frame, _ = clinic()
    diet = ["mixed", "vegan"] * 120
    diet[:6] = ["Zzyzx"] * 3 + ["Qwerty"] * 3
    diet[77:83] = ["fish"] * 6  # three in A and three in B
    data = build(frame.assign(diet=diet))
    assert set(data.features["diet"]) == {"mixed", "vegan", "fish", RARE}
    for held_out, learned in (("C", {"fish", "mixed", "vegan"}), ("B", {"mixed", "vegan"})):
        features = Features(Recipe())
        features.fit_transform(data.take(data.cohort != held_out))
        assert set(features.names_) == {"marker", "age", *(f"diet = {one}" for one in learned)}


def test_one_person_with_many_rows_is_still_one_person():
    frame, person = visits(40, lambda people, rng: 6)
    frame = frame.assign(
        pid=person, job=np.where(person == 0, "Zzyzx", np.where(person % 2, *"ab"))
    )
    assert set(build(frame, subject="pid").features["job"].cat.categories) == {"a", "b"}


def test_nothing_that_is_stored_quotes_a_cell(tmp_path):
    frame, rng = clinic(120)
    person = np.arange(120) // 2
    frame = frame.assign(
        pid=[f"Zzyzx-{number}" for number in person],
        patient_name=[f"Ann Zzyzx{number}" for number in person],
        comments=["Zzyzx called", *[None] * 119],
        diet=["Zzyzx", "zzyzx ", *rng.choice(["mixed", "vegan"], 118)],
        phone=9_990_000_000 + 7919 * person,
    )
    frame.loc[0, ["pid", "patient_name"]] = "zzyzx-0", "ann zzyzx0"
    result = crosscohort.evaluate(frame, subject="pid", **ROLES, **QUICK)
    result.save(tmp_path)
    stored = json.dumps(result.summary()).encode()
    stored += b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"zzyzx" not in stored.lower()
    assert b"999000" not in stored
    assert result.summary()["predictors"] == 3


def test_a_cohort_spelt_twice_is_reported():
    frame, _ = clinic()
    frame["site"] = frame["site"].map({"A": "U Northtown", "B": "Hill Clinic", "C": "Lakeside"})
    frame.loc[0, "site"] = "U of Northtown"
    (note,) = build(frame).notes
    assert "'U of Northtown' is named almost like 'U Northtown'" in note


def test_redcaps_bookkeeping_is_not_a_predictor():
    frame, rng = clinic()
    frame["redcap_repeat_instance"], frame["labs_complete"] = rng.integers(0, 3, (2, 240))
    frame["treatment_complete"] = rng.integers(0, 2, 240)
    assert list(build(frame).features) == ["marker", "age", "treatment_complete"]


def test_counts_that_differ_only_in_depth_are_reported():
    frame, rng = clinic(60)
    depth = np.where(frame["status"] == "case", 900, 500) * rng.lognormal(0, 0.3, 60)
    counts = pd.DataFrame(rng.poisson(depth[:, None] * rng.dirichlet([9] * 4, 60))).add_prefix(
        "Otu"
    )
    (note,) = build(pd.concat([frame, counts], axis=1)).notes
    assert note.startswith("A row's total count alone tells the classes apart")
