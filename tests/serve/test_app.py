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


def test_the_form_shows_nobodys_extreme_value(client, table):
    (feature,) = (one for one in client.get("/model").json()["features"] if one["name"] == HOSTILE)
    assert {feature["minimum"], feature["maximum"]}.isdisjoint(table[HOSTILE])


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
def test_the_page_in_chromium(address, table, expected, tmp_path):
    browsers = pytest.importorskip("playwright.sync_api")
    table.head(5).to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "bad.csv").write_text("sample,sex\n1,male\n")
    with browsers.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        trouble = []
        for event in ("dialog", "pageerror"):
            page.on(event, lambda what: trouble.append(what))
        page.goto(address)
        page.wait_for_selector("#performance:has-text('95% interval')")
        assert "For research only" in page.inner_text("main")

        page.set_input_files("#file", tmp_path / "new.csv")
        page.click("#predict")
        page.click("#predictions tbody tr:nth-child(2) button")
        shown = page.locator("#predictions td:nth-child(3)").all_inner_texts()
        assert shown == [f"{probability:.3f}" for probability in expected]
        assert page.inner_text("#chart-title").startswith("Row 2")
        assert HOSTILE in page.locator("#bars .name").all_inner_texts()
        assert page.locator("#bars .bar").first.bounding_box()["width"] > 100
        with page.expect_download() as download:
            page.click("#download")
        assert pd.read_csv(download.value.path())["probability"].tolist() == pytest.approx(expected)

        page.set_input_files("#file", tmp_path / "bad.csv")
        page.click("#predict")
        page.wait_for_selector("#error:has-text('Missing features')")
        assert page.is_hidden("#results")
        assert page.locator("main img, main script").count() == 0
        assert trouble == []
