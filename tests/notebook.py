"""Running a notebook's cells in this process, which is quicker than in a kernel."""

import json
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import patch

import matplotlib.pyplot as plt
import pandas as pd
from threadpoolctl import threadpool_limits

from crosscohort.engine.loop import Engine
from crosscohort.results import record_path
from tests.live import cells, edited


def run(name, *edits, **parameters):
    """The notebook's variables after its last cell. Each edit is (old text, new text)."""
    code, variables = cells(name, **{"offline": True} | parameters), {}
    for old, new in edits:
        code = edited(code, old, new)
    with (
        patch.object(Engine, "_current", None),
        pd.option_context("display.precision", 6),
        threadpool_limits(1),
        suppress(SystemExit),  # How a chapter ends early.
    ):
        for cell in code:
            exec(cell, variables)
            plt.close("all")
    return SimpleNamespace(**variables)


def run_notebook(name, study, folder, *edits, **parameters):
    """A quick run of a study in a folder, with its `facts` and `answer` among the variables."""
    places = {"folder": str(folder), "output": str(folder / "runs")}
    notebook = run(name, *edits, **{"study": study, "quick": True} | places | parameters)
    summary = json.loads((notebook.chapter.study.folder / "summary.json").read_bytes())
    notebook.facts, notebook.answer = summary["facts"], summary["answers"][name]
    return notebook


def record(notebook):
    """What the chapter recorded: its `answer`, its `facts` and all that was `shown`."""
    chapter = notebook.chapter
    return json.loads(record_path(chapter.study.folder, chapter.name).read_bytes())
