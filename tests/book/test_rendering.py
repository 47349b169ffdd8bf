"""What a method cell shows, on its way to a page."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from bs4 import BeautifulSoup
from IPython.core.formatters import DisplayFormatter
from nbformat.v4 import new_code_cell, new_output
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from crosscohort.book.rendering import render_outputs
from crosscohort.report import html

AWKWARD = "<img src=x onerror=alert(1)> $x_$"
FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["y", AWKWARD])


def returned(value):
    return new_output("execute_result", DisplayFormatter().format(value)[0], execution_count=1)


def picture(title=None):
    metadata = {"image/png": {"alt": title}} if title else {}
    data = {"image/png": "AAAA\n", "text/plain": "<Figure size 640x480 with 1 Axes>"}
    return new_output("display_data", data, metadata=metadata)


def caption(text, title):
    markup = f'<p class="cc-caption cc-figure-caption" data-alt="{title}">{text}</p>'
    return new_output("display_data", {"text/html": html.output(markup)})


def printed(text, name="stdout"):
    return new_output("stream", name=name, text=text)


def page(*outputs_by_cell):
    cells = [new_code_cell(outputs=outputs) for outputs in outputs_by_cell]
    render_outputs(cells, [Path("/home/ada"), Path("/home/ada/study"), Path("/")])
    markup = "".join(output.data["text/html"] for cell in cells for output in cell.outputs)
    return BeautifulSoup(markup, "html.parser")


@pytest.mark.parametrize("name", ["<Axes: xlabel='a'>", "[Text(0.5, 0, 'AUC'), (0.0, 1.0)]"])
def test_a_plain_plot_is_shown_without_the_name_of_its_axes(name):
    shown = page([new_output("execute_result", {"text/plain": name}), picture()])
    assert shown.img["src"] == "data:image/png;base64,AAAA" and shown.img["alt"]
    assert not shown.text.strip()


def test_a_number_beside_a_plot_is_kept():
    assert page([returned(0.75), picture()]).pre.text == "0.75"


def test_each_caption_joins_its_own_picture():
    captions = [caption("second", "B"), caption("first", "A"), caption("alone", "C")]
    shown = page([picture("A"), picture("B")], [picture()], captions)
    assert [one.text for one in shown("figcaption")] == ["A. first", "B. second", ""]
    assert [one.text for one in shown.select(".cc-figure-caption")] == ["alone"]


@pytest.mark.parametrize(
    "value", [FRAME.describe(), FRAME.mean(), sm.OLS(FRAME.y, FRAME[[AWKWARD]]).fit().summary()]
)
def test_a_name_stays_text(value):
    shown = page([returned(value)])
    assert AWKWARD in shown.text and not shown.select("img, style")


def test_markup_that_a_library_did_not_escape_runs_nothing():
    shown = page([returned(FRAME.style)])
    assert shown.select(".cc-table table") and "onerror" not in str(shown)


def test_a_summary_has_no_date_or_time():
    fit = sm.OLS(FRAME.y, FRAME[[AWKWARD]]).fit()
    for summary in (fit.summary(), fit.summary2()):
        text = page([returned(summary)]).text
        assert "R-squared" in text and "class '" not in text
        assert not any(part.strip()[0].isdigit() for part in text.split("Time:")[1:])
        assert f"{pd.Timestamp.now().year} " not in text.split("Date:")[1][:30].replace("-", " ")


def test_a_diagram_shows_the_steps_and_nothing_that_was_learned():
    table = pd.DataFrame({"job": ["lighthouse keeper", "nurse"]})
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(table, [0, 1])
    shown = page([returned(model)])
    assert "LogisticRegression" in shown.select(".sk-estimator label")[-1].text
    assert "lighthouse" not in str(shown) and not shown.select("script, style, [hidden]")


def test_printed_text_is_joined_and_loses_warnings_progress_and_folders():
    pieces = ["10%\r", "read /home/ada/study/t.csv", " and /home/adam, 1/2\n"]
    shown = page([printed("FutureWarning", "stderr"), *map(printed, pieces)])
    assert [one.text for one in shown("pre")] == ["read ./t.csv and /home/adam, 1/2"]
