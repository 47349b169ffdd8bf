import codecs
import re
import shutil
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import crosscohort
from crosscohort.cli.serve import serve
from crosscohort.errors import UserError
from crosscohort.saved import load_model
from crosscohort.tables.frames import write_frame

pytest.importorskip("fastapi")
HOSTILE = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    sick = rng.integers(0, 2, 150)
    return pd.DataFrame(
        {
            "sample": [f"{row:03}" for row in range(150)],
            "site": rng.choice(["<img src=x>", "B", "C"], 150),
            "status": np.where(sick, "case", "control"),
            HOSTILE: (rng.normal(size=150) + 1.5 * sick).round(2),
            "=1+1": rng.normal(size=150).round(2),
            "sex": rng.choice(["female", "male"], 150),
        }
    )


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    roles = {"outcome": "status", "positive": "case", "cohort": "site", "id": "sample"}
    path = tmp_path_factory.mktemp("served") / "model"
    crosscohort.evaluate(table, **roles, model="logistic", jobs=1).save(path)
    return path


@pytest.fixture(scope="module")
def expected(table, folder):
    return load_model(folder).score(table.head(5)).table["probability"].to_numpy()


@pytest.fixture(scope="module")
def client(folder):
    from fastapi.testclient import TestClient

    from crosscohort.serve.app import create_app

    return TestClient(create_app(load_model(folder), most_bytes=200_000, hosts={"testserver"}))


def test_every_kind_of_request_gives_the_models_own_predictions(client, table, expected, tmp_path):
    rows = table.head(5).iloc[:, ::-1]
    write_frame(rows, workbook := tmp_path / "rows.xlsx")
    for request in (
        {"json": rows.to_dict("records")},
        {"json": {"rows": rows.to_dict("records")}},
        {"content": rows.to_csv(index=False, sep=";", decimal=",")},
        {"files": {"file": ("new samples.xlsx", workbook.read_bytes())}},
    ):
        answer = client.post("/predict", **request).json()
        assert [row["probability"] for row in answer["predictions"]] == pytest.approx(expected)
        assert answer["predictions"][1]["sample"] == "001"
    one = client.post("/predict", json=rows.to_dict("records")[0]).json()
    assert one["predictions"][0]["probability"] == pytest.approx(expected[0])
    assert one["shap"][0][HOSTILE] != 0


def test_the_template_can_be_filled_in_and_sent_back(client):
    header = client.get("/template.csv").text
    assert header == f"sample,{HOSTILE},'=1+1,sex\n"
    answer = client.post("/predict?format=csv", content=header + "=cmd,<0.5,0,other\n")
    assert "'=cmd" in answer.text
    assert "unseen: 'sex'" in answer.text


@pytest.mark.parametrize(
    ("address", "request_", "status", "message"),
    [
        ("", {"json": {"sex": "male"}}, 422, "Missing features"),
        ("", {"json": {HOSTILE: "high", "=1+1": 1, "sex": "male"}}, 422, "not a number"),
        ("", {"json": [1, 2]}, 422, "list of rows"),
        ("", {"content": "{oops"}, 422, "not valid JSON"),
        ("", {"content": ""}, 422, "empty"),
        ("", {"files": {"file": ("x.xlsx", b"text")}}, 422, "not a readable workbook"),
        ("?absnt=zero", {"json": {}}, 422, "did you mean 'absent'"),
        ("", {"content": "x" * 200_001}, 413, "limit of 0.2 MB"),
        ("", {"content": [b"x" * 150_000] * 2}, 413, "limit of 0.2 MB"),
        ("", {"content": "sex,x\n" + "male,1\n" * 10_001}, 413, "10,000 rows"),
        ("", {"headers": {"host": "elsewhere.invalid"}}, 400, "only to localhost"),
    ],
)
def test_refusals(client, address, request_, status, message):
    answer = client.post(f"/predict{address}", **request_)
    assert (answer.status_code, message in answer.json()["error"]) == (status, True)


def test_another_coding_is_refused_until_it_is_allowed_or_declared(client, table):
    rows = table.head(20).assign(sex=[1, 2] * 10)
    rows.loc[0, "=1+1"] = -999
    for request in ({"json": rows.to_dict("records")}, {"content": rows.to_csv(index=False)}):
        refusal = client.post("/predict", **request).json()["error"]
        assert "'sex' holds '1', '2'" in refusal and "holds -999" in refusal
        answer = client.post("/predict?allow=sex&sentinels=-999&sentinels=-9", **request).json()
        assert answer["predictions"][0]["warnings"].startswith("missing: '=1+1'")


def test_all_faults_come_at_once_and_their_fixes_work(client, table):
    rows = table.head(30).drop(columns="=1+1").astype({HOSTILE: object}).assign(sex=[1, 2] * 15)
    rows.loc[3, HOSTILE] = "n.d."
    content = rows.to_csv(index=False)
    faults = client.post("/predict", content=content).json()["faults"]
    assert len(faults) == 3 and "line 5" in faults[1]["message"] and "--" not in str(faults)
    options = {
        key: value for one in faults for fix in one["fixes"].values() for key, value in fix.items()
    }
    answer = client.post("/predict", params=options, content=content).json()
    assert "'=1+1' were taken as zero in every row" in str(answer["notes"])
    assert answer["predictions"][3]["warnings"].startswith("taken as zero: '=1+1'; missing")


def test_excel_is_told_of_accents(client, table):
    content = table.head(2).assign(sample=["Zoë", "José"]).to_csv(index=False)
    assert client.post("/predict?format=csv", content=content).content.startswith(codecs.BOM_UTF8)


def test_the_form_shows_nobodys_extreme_value(client, table):
    (feature,) = (one for one in client.get("/model").json()["features"] if one["name"] == HOSTILE)
    assert {feature["minimum"], feature["maximum"]}.isdisjoint(table[HOSTILE])


def test_a_model_of_a_time_is_served_with_its_horizon(table, tmp_path):
    from fastapi.testclient import TestClient

    from crosscohort.serve.app import create_app

    months = np.random.default_rng(0).exponential(12 * np.exp(-table[HOSTILE] / 2))
    rows = table.drop(columns="status").assign(months=months.clip(0.1, 20), died=1 * (months < 20))
    roles = {"time": "months", "event": "died", "horizon": 6, "cohort": "site", "id": "sample"}
    model = crosscohort.evaluate(rows, **roles, model="cox", jobs=1).save(tmp_path)
    client = TestClient(create_app(model, most_bytes=200_000, hosts=None))
    described = client.get("/model").json()
    assert (described["horizon"], described["performance"]["headline"]["measure"]) == (6, "c_index")
    answer = client.post("/predict", content=rows.to_csv(index=False)).json()["predictions"]
    assert [row["risk"] for row in answer] == pytest.approx(
        model.score(rows).table["risk"].tolist()
    )
    assert np.mean([row["applicable"] for row in answer]) > 0.9


def test_health(client):
    assert client.get("/health").json()["status"] == "ok"


def test_a_port_in_use_is_a_clear_error(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UserError, match="another --port"):
            serve(folder, port=port)


@pytest.fixture
def address(folder):
    command = [sys.executable, "-m", "crosscohort", "serve", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_the_page_by_keyboard_on_a_phone(address, table, folder, tmp_path):
    browsers = pytest.importorskip("playwright.sync_api")
    rows = pd.concat([table] * 4, ignore_index=True).assign(
        sample=lambda f: "é" + f.index.astype(str)
    )
    rows.loc[599, HOSTILE] = 40
    expected = load_model(folder).score(rows).table["probability"]
    other = rows.assign(sex=rows["sex"].map({"male": 1, "female": 2})).astype({"=1+1": object})
    other.loc[7, "=1+1"] = "n.d."
    other.to_csv(tmp_path / "new.csv", index=False)
    with browsers.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, trouble = browser.new_page(viewport={"width": 390, "height": 800}), []
        for event in ("dialog", "pageerror"):
            page.on(event, lambda what: trouble.append(what))

        def press(label):
            for _ in range(20):
                page.keyboard.press("Tab")
                if page.evaluate("document.activeElement.textContent") == label:
                    assert page.evaluate("document.documentElement.scrollWidth") <= 390
                    return page.keyboard.press("Enter")
            raise AssertionError(f"The keyboard does not reach {label!r}.")

        page.goto(address)
        page.wait_for_selector("#performance:has-text('95% interval')")
        assert "For research only" in page.inner_text("main")
        page.set_input_files("#file", tmp_path / "new.csv")
        press("Predict")
        page.wait_for_selector("#error li:nth-child(2)")
        press("Take 'n.d.' as missing")
        page.wait_for_selector("#error li:only-child")
        press("Set recode…")
        page.keyboard.type("sex:1=male,2=female\n")
        page.wait_for_selector("#results")

        page.route("**/predict*", lambda route: route.abort())
        with page.expect_download() as download:
            press("Download all results as CSV")
        press("Next")
        for _ in range(15):
            page.keyboard.press("Enter")
        press("Explain")
        cells = page.locator("#predictions tbody tr:last-child td").all_inner_texts()
        assert cells[:5] == ["599", "é599", f"{expected[599]:.3f}", "case", "no"]
        assert page.inner_text("#chart-title").startswith("Row 550")
        assert HOSTILE in page.locator("#bars .name").all_inner_texts()
        assert download.value.path().read_bytes().startswith(codecs.BOM_UTF8)
        written = pd.read_csv(download.value.path())
        assert written.loc[599, ["row", "sample"]].tolist() == [599, "é599"]
        assert written["probability"].drop(7).tolist() == pytest.approx(expected.drop(7).tolist())
        assert page.locator("main img, main script").count() == 0
        assert trouble == []
