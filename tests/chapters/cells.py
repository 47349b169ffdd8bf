"""Run a notebook's own cells in this process, which is quicker than starting a kernel."""

import json
from types import SimpleNamespace
from unittest.mock import patch

import matplotlib.pyplot as plt
import nbformat
import pandas as pd

from crosscohort import resources
from crosscohort.book.cells import body
from crosscohort.engine.loop import Engine
from tests.samples import ROLES

RIDGE = {"name": "logistic", "params": {"C": 0.1}}
STUDY = ROLES | {"positive": "case", "model": RIDGE}


def run_cells(chapter, frame, folder, study=STUDY, **keys):
    """The notebook's variables at its end, with its `facts`, `answer` and all `text` shown."""
    frame.to_csv(folder / "table.csv", index=False)
    study = {"name": "mine", "data": {"path": "table.csv"}} | study | keys
    names = {"study": study, "seed": 0, "quick": True, "offline": True, "jobs": 1, "device": "cpu"}
    names |= {"scheduler": None, "output": folder / "runs", "folder": folder}
    with patch.object(Engine, "_current", None), pd.option_context("display.precision", 6):
        try:
            for cell in body(nbformat.read(resources.notebooks()[chapter], 4)):
                if cell.cell_type == "code":
                    exec(cell.source, names)
                    plt.close("all")
        except SystemExit:
            pass
    record = json.loads((folder / f"runs/mine/results/{chapter}.json").read_text("utf-8"))
    text = json.dumps(record["shown"], ensure_ascii=False)
    return SimpleNamespace(**names, facts=record["facts"], answer=record["answer"], text=text)
