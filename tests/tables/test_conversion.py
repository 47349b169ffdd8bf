import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from crosscohort.engine.design import reader_options
from crosscohort.errors import UserError
from crosscohort.tables.build import build_dataset
from crosscohort.tables.conversion import Conversion
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Context, Table

NAN = np.nan
FRAME = pd.DataFrame(
    {
        "a": [1, 4, NAN, 0],
        "body mass (kg)": [50.0, 60, 70, 80],
        "kind": ["Head & Neck", "lung ", None, "other"],
        "sex": [1, 2, 9, NAN],
    }
)
LORIS = """0.0371 * min(TMB, 50) − 0.8775 * Systemic_therapy_history + 0.5382 * Albumin
  − 0.033 * min(NLR, 25) + 0.0049 * min(Age, 85) − 2.0886
  + lookup(CancerType, {Bladder: -0.3323, Breast: -0.3323, Colorectal: -0.102,
    Endometrial: -0.0079, Esophageal: 0.55, Gastric: 0.2306, "Head & Neck": 0.0678,
    Hepatobiliary: -0.1189, Melanoma: -0.0086, Mesothelioma: 0.1255, NSCLC: 0.0008,
    Ovarian: -0.052, Pancreatic: -1.1169, Renal: 0.5451, Sarcoma: 0.0542, SCLC: -0.0033}, 0)"""


def converted(**steps):
    return Conversion.parse(steps).apply(Table(FRAME))


def read(folder, text=(), **data):
    module, options = reader_options(data)
    return module.read(options, Context(folder, text=frozenset(text)))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("-a ^ 2 * 2 + 1", [-1, -31, NAN, 1]),
        ("`Body mass (kg)` / 10 - 'a'", [4, 2, NAN, 8]),
        ("min(a, 3, 2) + max(A, 1)", [2, 6, NAN, 1]),
        ("exp(log(a)) + sqrt(a) + log10(100) + abs(-1)", [5, 9, NAN, 3]),
        ("1 / a", [1, 0.25, NAN, NAN]),
        ("a >= 1", [1, 1, NAN, 0]),
        ("a ^ 0", [1, 1, NAN, 1]),
        ("lookup(kind, {'head & neck': -1, Lung: a}, 7)", [-1, 4, NAN, 7]),
        ("lookup(sex, {1: 0.7, '2.0': 0.9})", [0.7, 0.9, NAN, NAN]),
        ("9 ^ 9 ^ 9 ^ 9", [NAN] * 4),
    ],
)
def test_formulas(formula, expected):
    np.testing.assert_allclose(converted(derive={"x": formula}).frame["x"], expected)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("print(1)", "Unknown function"),
        ("a.real", "cannot hold"),
        ("a[0]", "cannot hold"),
        ("(lambda: 1)()", "cannot hold"),
        ("[one for one in a]", "cannot hold"),
        ("min(*a)", "two values"),
        ("lookup(kind, {**a})", "Write a lookup"),
        ("lookup(kind, {x: 1, X.: 2})", "not a formula"),
        ("lookup(kind, {lung: 1, Lung: 2})", "twice"),
        ("0.5 a", "between factors"),
        ("a # + 1", "not a formula"),
        ("-" * 9000 + "a", "too long"),
        ("kind * 2", "needs numbers"),
        ("sexx", "did you mean 'sex'"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_refused(formula, message):
    with pytest.raises(UserError, match=message):
        converted(derive={"x": formula})


def test_steps_run_in_order_and_say_what_they_did():
    table = converted(
        rename={"Body mass (kg)": "mass", "a": "sex", "sex": "a"},
        recode={"a": {1: "M", 2: "F", 9: None}, "kind": {"lung": "other"}},
        derive={"mass": "mass * 2", "half": "mass / lookup(a, {M: 4}, 2)"},
    )
    assert table.frame["a"].fillna("").tolist() == ["M", "F", "", ""]
    np.testing.assert_allclose(table.frame["half"], [25, 60, NAN, NAN])
    notes = " ".join(table.notes)
    assert "Recoded 1 values of 'kind'. The other 2" in notes and "in 2 of 4 rows" in notes


def test_options_are_the_same_steps():
    written = Conversion.from_text(["a=b"], ["k: x, y=1,9=", "k:z=2"], ["c = b >= 1"])
    recode = {"k": {"x, y": "1", "9": None, "z": "2"}}
    assert written == Conversion(rename={"a": "b"}, recode=recode, derive={"c": "b >= 1"})
    with pytest.raises(UserError, match="sex:1=M"):
        Conversion.from_text([], ["sex"], [])


@pytest.fixture
def labs(tmp_path):
    (tmp_path / "a.csv").write_text("id,Glucose,sex,crp\n007,90,M,1\n008,108,F,2\n")
    (tmp_path / "b.csv").write_text("no;glu;Sex\n001;5,5;1\n002;-9;2\n")
    return tmp_path


def test_files_stack_with_their_own_conversions(labs):
    own = {"path": "b.csv", "sentinels": [-9], "rename": {"glu": "glucose", "no": "id"}}
    stack = {"A": {"path": "a.csv"}, "B": own | {"derive": {"glucose": "glucose * 18"}}}
    table = read(labs, ["id"], stack=stack, recode={"sex": {1: "M", 2: "F"}})
    assert table.frame[["source", "id", "sex"]].sum().tolist() == ["AABB", "007008001002", "MFMF"]
    np.testing.assert_allclose(
        table.frame[["Glucose", "crp"]].T, [[90, 108, 99, NAN], [1, 2, NAN, NAN]]
    )
    assert table.frame.index.tolist() == [0, 1, 2, 3] and not table.attachments["problems"]
    assert any("lack them: 'crp'" in note for note in table.notes)


def test_two_codings_of_a_predictor_stop_a_study(tmp_path):
    rng = np.random.default_rng(0)
    for name, codes in {"a": ["M", "F"], "b": [1, 2]}.items():
        columns = {"y": rng.integers(2, size=40), f"x{name}": rng.random(40)}
        pd.DataFrame(columns | {"sex": codes * 20}).to_csv(tmp_path / f"{name}.csv", index=False)
    table = read(tmp_path, path=["a.csv", "b.csv"], rename={"xa": "x", "xb": "x"})
    assert table.frame["x"].notna().all()
    with pytest.raises(UserError, match="numbers in 'b' and words in 'a'"):
        build_dataset(table, Roles(outcome="y", positive="1", cohort="source"))


def test_a_taxon_that_a_file_lacks_is_zero_there(tmp_path):
    rng = np.random.default_rng(0)
    for start, name in enumerate("ab"):
        taxa = [f"g__{number}" for number in range(start, start + 30)]
        frame = pd.DataFrame(rng.dirichlet([0.2] * 30, 20), columns=taxa)
        frame.assign(**{f"age {name}": 50 + frame.index}).to_csv(tmp_path / name, index=False)
    frame = read(tmp_path, path=["a", "b"]).frame
    assert frame.columns[frame.isna().any()].tolist() == ["age a", "age b"]


def test_the_published_immunotherapy_score(real_data):
    """Against pROC 1.19.1, on the rows where the score can be computed."""
    sheets = ["MSK1", "MSK2", "*_NSCLC", "Kato_panCancer"]
    frame = read(
        real_data, path="transfer/loris/AllData.xlsx", sheet=sheets, derive={"S": LORIS}
    ).frame
    found = {
        name: (len(rows), round(roc_auc_score(rows["Response"], rows["S"]), 4))
        for name, rows in frame.dropna(subset="S").groupby("source")
    }
    assert found == {
        "MSK1": (453, 0.6995),
        "MSK2": (100, 0.6370),
        "Kato_panCancer": (35, 0.7933),
        "Shim_NSCLC": (190, 0.5890),
        "Vanguri_NSCLC": (246, 0.6642),
        "Ravi_NSCLC": (309, 0.7245),
    }
