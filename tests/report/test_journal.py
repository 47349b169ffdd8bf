import io

import pytest
from matplotlib.figure import Figure
from PIL import Image

from crosscohort import interval_plot, journal_files
from crosscohort.report import journal, style
from crosscohort.stats.auc import Estimate

NAME = "Bacteria; Firmicutes; Clostridia; Lachnospiraceae; {}; unclassified species"


@pytest.fixture
def ax():
    rows = {NAME.format(genus): Estimate(0.7, 0.6, 0.8) for genus in ("Blautia", "Roseburia")}
    ax = interval_plot(rows, ax=Figure(layout="constrained").subplots(), numbers=None)
    ax.set(title="A finding", xlabel="AUC")
    return ax


def test_files_have_a_columns_width_at_300_dpi(ax):
    files = journal_files(ax)
    for column, millimetres in (("single", 89), ("double", 183)):
        picture = Image.open(io.BytesIO(files[f"{column}.png"]))
        assert picture.width / picture.info["dpi"][0] * 25.4 == pytest.approx(millimetres, abs=0.2)
        assert round(picture.info["dpi"][0]) == 300
        assert files[f"{column}.pdf"].startswith(b"%PDF") and b"Type3" not in files[f"{column}.pdf"]
    assert style.title_of(ax.figure) == "A finding"


def test_no_title_is_left_and_no_name_is_cut(ax):
    assert len({label.get_text() for label in ax.get_yticklabels()}) == 2
    figure = journal._without_titles_or_cuts(ax.figure)
    names = [" ".join(label.get_text().split()) for label in figure.axes[0].get_yticklabels()]
    assert names == [NAME.format("Blautia"), NAME.format("Roseburia")]
    assert style.title_of(figure) == ""
