"""A notebook's cells, run on a small table with a quick model."""

import json

from tests.notebook import record, run
from tests.samples import ROLES

RIDGE = {"name": "logistic", "params": {"C": 0.1}}
STUDY = ROLES | {"positive": "case", "model": RIDGE}


def run_cells(chapter, frame, folder, study=STUDY, **keys):
    """The notebook's variables at its end, with its `facts`, `answer` and all `text` shown."""
    frame.to_csv(folder / "table.csv", index=False)
    study = {"name": "mine", "data": {"path": "table.csv"}} | study | keys
    places = {"folder": str(folder), "output": str(folder / "runs")}
    notebook = run(chapter, study=study, seed=0, quick=True, device="cpu", **places)
    found = record(notebook)
    notebook.facts, notebook.answer = found["facts"], found["answer"]
    notebook.text = json.dumps(found["shown"], ensure_ascii=False)
    return notebook
