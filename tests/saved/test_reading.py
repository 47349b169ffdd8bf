"""A saved model reads a table as training did."""

import numpy as np
import pandas as pd
import pytest
import yaml

import crosscohort
from crosscohort.cli.evaluate import evaluate
from crosscohort.cli.predict import predict
from tests.saved.test_recoding import ROLES, patients

GAPS = np.arange(200) % 10 == 0


def study_model(folder, data):
    spec = {key: value for key, value in ROLES.items() if key != "jobs"}
    (folder / "s.yml").write_text(yaml.safe_dump({"study": spec | {"name": "s", "data": data}}))
    study = crosscohort.Study.load(folder / "s.yml", output=folder, jobs=1, offline=True)
    return crosscohort.saved_model(study.task())


def probability(model, frame):
    return model.score(frame, reasons=0).table["probability"].tolist()


@pytest.mark.parametrize("joined", [False, True])
def test_each_blocks_codes_are_missing_in_that_block_alone(tmp_path, joined):
    blank = patients(0).assign(sample=lambda f: "s" + f.index.astype(str))
    blank.loc[GAPS, ["age", "crp", "sex"]] = np.nan
    blank.loc[5, "change"] = -1
    coded = blank.astype({"crp": object}).fillna({"age": -9, "crp": "ND", "sex": "-9"})
    coded.loc[10, "crp"] = -1
    lab = {"columns": ["crp"], "sentinels": ["ND", -1]}
    coded[["sample", "crp"]].to_csv(tmp_path / "lab.csv", index=False)
    coded.drop(columns=["crp"] if joined else []).to_csv(tmp_path / "main.csv", index=False)
    blocks = {"lab": lab | {"path": "lab.csv"} if joined else lab}
    blocks["rest"] = {"columns": ["age", "sex", "change"]}
    data = {"path": "main.csv", "id": "sample", "sentinels": [-9], "blocks": blocks}
    model = study_model(tmp_path, data)

    scores = model.score(coded, reasons=0)
    assert scores.inputs.missing.sum().to_dict() == {"crp": 20, "age": 20, "sex": 20, "change": 0}
    assert scores.table["probability"].tolist() == probability(model, blank)
    coded.to_csv(tmp_path / "new.csv", index=False)
    predict(tmp_path / "s/models/main", tmp_path / "new.csv", tmp_path / "out.csv", reasons=0)
    assert pd.read_csv(tmp_path / "out.csv")["probability"].tolist() == pytest.approx(
        probability(model, blank)
    )


@pytest.mark.parametrize("stated", [{}, {"decimal": ","}])
def test_the_decimal_mark_is_trainings_unless_the_file_shows_another(tmp_path, stated):
    frame = patients(0)[["site", "status", "crp"]].assign(cells=1000 + 7 * patients(1)["glucose"])
    frame.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    model = study_model(tmp_path, {"path": "t.csv"} | stated)
    for text in (
        "crp;cells\n1,234;1650",
        "crp\tcells\n1,234\t1.650",
        "crp,cells\n1.234,1650",
        "crp;cells\n1.234;1650.0",
    ):
        (tmp_path / "new.csv").write_text(text + "\n")
        values = model.score(model.read(tmp_path / "new.csv"), reasons=0).inputs.values
        assert values.to_numpy().tolist() == [[1.234, 1650]], text
    values = model.score(pd.DataFrame({"crp": ["1,234"], "cells": [1650]})).inputs.values
    assert values.to_numpy().tolist() == [[1.234, 1650]]


def test_evaluate_takes_codes_and_its_model_keeps_them(tmp_path):
    blank = patients(0)
    blank.loc[GAPS, "glucose"] = np.nan
    coded = blank.fillna(-999)
    expected = crosscohort.evaluate(blank, **ROLES)
    found = crosscohort.evaluate(coded, **ROLES, sentinels=[-999])
    assert found.headline == expected.headline
    coded.to_csv(tmp_path / "t.csv", index=False)
    options = ROLES | {"positive": ["case"], "offline": True, "as_json": True}
    evaluate(tmp_path / "t.csv", **options, sentinel=["-999"], save_model=tmp_path / "cli")
    truth = probability(expected.save(tmp_path / "blank"), blank)
    assert probability(found.save(tmp_path / "python"), coded) == truth
    assert probability(crosscohort.load_model(tmp_path / "cli"), coded) == pytest.approx(truth)

    for predictions, message in (("t.csv", "an input"), ("cli/p.csv", "for the model alone")):
        with pytest.raises(crosscohort.UserError, match=message):
            evaluate(
                [tmp_path / "t.csv"],
                **options,
                predictions=tmp_path / predictions,
                save_model=tmp_path / "cli",
            )
