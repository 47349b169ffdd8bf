"""Running a notebook's cells in this process, which is quicker than in a kernel."""

import json
from types import SimpleNamespace

import matplotlib.pyplot as plt
from threadpoolctl import threadpool_limits

from crosscohort.engine.loop import Engine
from tests.live import cells, edited


def run_notebook(name, study, folder, *edits, **parameters):
    """Its variables, with its `facts` and `answer`. Each edit is (old text, new text)."""
    places = {"folder": str(folder), "output": str(folder / "runs")}
    code = cells(name, **{"study": study, "quick": True, "offline": True} | places | parameters)
    for old, new in edits:
        code = edited(code, old, new)
    variables = {}
    try:
        with threadpool_limits(1):
            for cell in code:
                exec(cell, variables)
                plt.close("all")
    finally:
        Engine._current = None
    summary = json.loads((variables["chapter"].study.folder / "summary.json").read_bytes())
    found = {"facts": summary["facts"], "answer": summary["answers"][name]}
    return SimpleNamespace(**variables | found)
