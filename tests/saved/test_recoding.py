"""Another coding or unit stops scoring. Another population does not."""

import json

import numpy as np
import pandas as pd
import pytest

import crosscohort
from crosscohort.errors import UserError

ROLES = {"outcome": "status", "positive": "case", "cohort": "site", "model": "logistic", "jobs": 1}


def patients(seed, count=200):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "site": rng.choice(list("ABC"), count),
            "status": rng.choice(["case", "control"], count),
            "age": rng.normal(45, 9, count).round(),
            "glucose": rng.lognormal(np.log(95), 0.15, count).round(),
            "crp": rng.lognormal(0.7, 1.1, count).round(2),
            "saturation": rng.uniform(2, 98, count).round(1),
            "change": rng.normal(0, 1, count).round(2),
            "smoker": rng.integers(0, 2, count),
            "sex": rng.choice(["F", "M"], count),
            "stage": rng.choice(["I", "II", "III"], count),
        }
    )


@pytest.fixture(scope="module", params=[1, 2], ids=["format 1", "format 2"])
def model(request, tmp_path_factory):
    trained, folder = patients(0), tmp_path_factory.mktemp("recoding") / "model"
    crosscohort.evaluate(trained, **ROLES).save(folder)
    if request.param == 1:
        features = json.loads((folder / "manifest.json").read_text())["features"]
        kept = "name", "kind", "categories"
        features = [{key: one[key] for key in kept} for one in features]
        for one in features:
            if one["kind"] == "number":
                span = trained[one["name"]].astype(float).quantile([0, 0.5, 1])
                one |= dict(zip(["minimum", "median", "maximum"], span, strict=True))
        model = crosscohort.load_model(folder)
        model.manifest.features = [type(model.manifest.features[0])(**one) for one in features]
        return model
    return crosscohort.load_model(folder)


RECODED = [
    ("sex", lambda x: x.map({"F": 2, "M": 1})),
    ("sex", lambda x: x.map({"F": "female", "M": "male"})),
    ("sex", lambda x: 0 * x.index + 2),
    ("stage", lambda x: x.map({"I": "early", "II": "middle", "III": "late"})),
    ("smoker", lambda x: x + 1),
    ("glucose", lambda x: x / 18),
    ("saturation", lambda x: x / 100),
    ("age", lambda x: x * 12),
    ("change", lambda x: x.mask(x.index == 3, -999)),
    ("age", lambda x: x.mask(x.index < 2, -1)),
    ("glucose", lambda x: x.mask(x.index < 4, 999)),
]


@pytest.mark.parametrize(("name", "change"), RECODED)
def test_another_coding_or_unit_stops_20_rows_and_flags_fewer(model, name, change):
    new = patients(1, 20)
    new[name] = change(new[name])
    with pytest.raises(UserError, match=f"^'{name}' .*--allow"):
        model.score(new, reasons=0)
    assert model.score(new, reasons=0, allow=name.upper()).table["probability"].notna().all()
    if name != "saturation":  # a few small percentages are possible
        flags = model.score(new.head(19), reasons=0).table["warnings"]
        assert flags.str.contains(f"another coding or unit: '{name}'").any()


def test_one_sites_unit_is_found_among_others(model):
    new = patients(1)
    new.loc[new["site"] == "A", "glucose"] /= 18
    with pytest.raises(UserError, match=f"'glucose' .* in {(new['site'] == 'A').sum()} rows"):
        model.score(new, reasons=0)


OTHER_PEOPLE = {
    "the same": lambda new: new,
    "older": lambda new: new.assign(age=new["age"] + 40),
    "centenarians": lambda new: new.assign(age=np.minimum(new["age"] + 45, 99)),
    "children": lambda new: new.assign(age=new["age"] / 9 + 10),
    "sicker": lambda new: new.assign(
        crp=10 * new["crp"], glucose=1.8 * new["glucose"], change=new["change"] - 3, smoker=1
    ),
    "later stages": lambda new: new.replace({"stage": {"I": "IV"}}),
    "one new stage": lambda new: new.assign(stage="IV"),
    "women": lambda new: new.assign(sex="F"),
    "a third sex": lambda new: new.assign(sex=new["sex"].mask(new.index < 3, "X")),
}


@pytest.mark.parametrize("who", OTHER_PEOPLE)
def test_other_people_are_scored(model, who):
    for seed, count in enumerate([20, 20, 20, 30, 500], 1):
        assert model.score(OTHER_PEOPLE[who](patients(seed, count)), reasons=0).inputs.recoded == {}


def test_a_value_that_fills_a_cohorts_column_is_noted(model):
    new = patients(1).assign(smoker=0)
    new.loc[new["site"] == "B", "glucose"] = 100
    (note,) = (note for note in model.score(new, reasons=0).notes if "fills" in note)
    assert "100, fills most of 'glucose' in B" in note


def test_abundances_are_exempt(tmp_path):
    rng = np.random.default_rng(0)
    counts = rng.negative_binomial(1, 0.01, (200, 40)) * (rng.random((200, 40)) < 0.6)
    taxa = pd.DataFrame(counts).add_prefix("g__")
    frame = patients(0)[["site", "status"]].join(taxa)
    model = crosscohort.evaluate(frame, **ROLES).save(tmp_path / "model")
    new = taxa.div(taxa.sum(axis=1), axis=0).assign(g__0=0, g__1=9999)
    scores = model.score(new, reasons=0)
    assert not scores.inputs.recoded and "fills" not in str(scores.notes)
