import pandas as pd
from matplotlib.figure import Figure

from crosscohort import open_chapter
from crosscohort.engine.loop import Engine
from tests.samples import ROLES, cohort_frame


def test_a_figures_numbers_keep_their_row_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(Engine, "_current", None)
    design = ROLES | {"positive": "case"}
    chapter = open_chapter("90_mine", design, jobs=1, output=tmp_path, frame=cohort_frame())
    numbers = pd.DataFrame({"AUC": [0.6, 0.7]}, ["north", "south"])
    chapter.figure("bars", Figure().subplots(), numbers, "A caption.")
    saved = pd.read_csv(chapter.path("figures", "bars.csv"), index_col=0)
    assert saved["AUC"].to_dict() == {"north": 0.6, "south": 0.7}
