"""Nothing in a saved model's folder is one person's, unless saving says so."""

import zipfile

import numpy as np
import pytest
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from crosscohort.saved import load_model
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

HIGHEST, LOWEST = 4817.625, -3926.375  # exact in single precision


def unpacked(folder):
    for path in folder.iterdir():
        yield path.name, path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from ((f"{path.name}/{one}", archive.read(one)) for one in archive.namelist())


@pytest.mark.parametrize("target", [{"positive": "case"}, {"outcome": "x2", "continuous": True}])
@pytest.mark.parametrize("name", ["linear", "random_forest", "xgboost", "lightgbm", "catboost"])
def test_no_planted_marker_is_in_any_file(save, frame, tmp_path, name, target):
    planted = frame.drop(columns="subject").assign(sample="Qwxid" + frame["sample"], comment=None)
    planted.loc[3, "comment"] = "Zzyzx rang"
    planted.loc[[4, 5, 50, 90], "smoker"] = "Vvyvx pipe"
    planted.loc[7, ["x1", "x2"]], planted.loc[8, "x1"] = (HIGHEST, 30), LOWEST
    roles = Roles.parse({"outcome": "label", "cohort": "cohort", "id": "sample"} | target)
    name = "logistic" if name == "linear" and not roles.continuous else name
    save(tmp_path / "Kkykx", name, Table(planted), roles.replace(allow=["x1"]))

    markers = [b"Qwxid", b"Zzyzx", b"Vvyvx", b"Kkykx", str(tmp_path.parent).encode()]
    for value in (HIGHEST, LOWEST):
        markers.append(str(value)[:-2].encode())
        markers += [np.array(value, kind).tobytes() for kind in ("<f4", ">f4", "<f8", ">f8")]
    files = dict(unpacked(tmp_path / "Kkykx"))
    assert len(files) > 4
    assert [(file, one) for file in files for one in markers if one in files[file]] == []


@pytest.mark.parametrize(
    ("recipe", "private"),
    [
        (make_pipeline(StandardScaler(), LogisticRegression()), False),
        (make_pipeline(KNNImputer(), LogisticRegression()), True),
        (make_pipeline(MinMaxScaler(), LogisticRegression()), True),
        ({"name": "vote", "members": ["logistic", "svm"]}, True),
        ({"name": "diablo", "params": {"preparation": {"body": {"impute": "knn"}}}}, True),
    ],
)
def test_saving_says_when_a_model_is_not_shareable(save, frame, tmp_path, capsys, recipe, private):
    blocks = {"body": ["age", "body mass"], "assay": ["x1", "x2", "x3"]}
    save(tmp_path, recipe, Table(frame, blocks))
    assert ("not shareable" in capsys.readouterr().err) == private
    assert bool(load_model(tmp_path).notices) == private
