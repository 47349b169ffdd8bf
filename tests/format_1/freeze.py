"""Wrote this folder's results and models, from simulated data. It runs only at commit 1b69f75."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import crosscohort
from crosscohort.saved import save_model

HERE = Path(__file__).parent
rng = np.random.default_rng(1)
ROWS = 120
severity = rng.normal(size=ROWS)
table = pd.DataFrame(
    {
        "site": np.repeat(["east", "north", "south", "west"], ROWS // 4),
        "status": np.where(severity + rng.normal(size=ROWS) > 0, "case", "control"),
        "grade": pd.qcut(severity + rng.normal(size=ROWS), 3, ["low", "mid", "high"]),
        "score": (10 + 2 * severity + rng.normal(size=ROWS)).round(2),
        "marker": (severity + rng.normal(size=ROWS)).round(3),
        "age": rng.normal(55, 10, ROWS).round(1),
        "sex": rng.choice(["female", "male"], ROWS),
    }
    | {
        f"g__Taxon{at}": rng.poisson(np.exp(3 + severity * (at < 3) + rng.normal(size=ROWS)))
        for at in range(8)
    }
)
table.loc[::11, "marker"] = np.nan
table.to_csv(HERE / "simulated.csv", index=False)

with tempfile.TemporaryDirectory() as output:
    run = [sys.executable, "-m", "crosscohort", "run", HERE / "study.yml", "--offline"]
    subprocess.run([*run, "--output", output], check=True)
    shutil.copy(Path(output, "frozen", "summary.json"), HERE)
    study = crosscohort.Study.load(HERE / "study.yml", output=output, offline=True)
    predictions = {}
    for name in study.spec.task_names:
        task = study.task(name)
        result = task.held_out()
        folder = HERE / "models" / name

        fitted = study.engine.fit(task.data, task.recipe)
        save_model(folder, fitted, result, table=task.table, roles=task.spec, simulated=True)
        scored = crosscohort.load_model(folder).score(pd.read_csv(HERE / "simulated.csv").head(30))
        predictions[name] = scored.table.drop(columns="warnings")
    pd.concat(predictions, names=["model", None]).reset_index("model").to_csv(
        HERE / "predictions.csv", index=False
    )
