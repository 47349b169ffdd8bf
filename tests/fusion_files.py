"""Generated files in the layout of params/restricted/multiomics_ukb.yml."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

PARAMETERS = Path(__file__).parents[1] / "params" / "restricted" / "multiomics_ukb.yml"


def write_study(folder, people=4596):
    """Biochemistry 1 falls in cases and 2 rises; biochemistry 3 follows metabolomics 1 to 3."""
    rng = np.random.default_rng(0)
    (folder / "data").mkdir(exist_ok=True)
    ids, case = 1_000_000 + np.arange(people), rng.random(people) < 2269 / 4596
    blocks = {
        "metabolomics": rng.normal(size=(people, 50)),
        "biochemistry": rng.normal(size=(people, 8)),
    }
    shared = 2 * rng.normal(size=people)
    blocks["metabolomics"][:, :3] += shared[:, None]
    blocks["biochemistry"][:, :3] += np.column_stack([-1.0 * case, 1.0 * case, shared])
    for name, share in {"metabolomics": 0.002, "biochemistry": 0.1}.items():
        gaps = rng.random(blocks[name].shape) < share
        blocks[name] = np.where(gaps, np.nan, np.exp(blocks[name] / 3))
    blocks["diet"] = rng.choice([-3, -1, *range(6), *range(6)], size=(people, 8))
    for name, values in blocks.items():
        frame = pd.DataFrame(values, ids, [f"{name} {at + 1}" for at in range(values.shape[1])])
        frame.sample(frac=1, random_state=rng).to_csv(
            folder / "data" / f"{name}.csv", index_label="eid"
        )
    labels = pd.DataFrame({"eid": ids, "status": np.where(case, "CRC", "control")})
    labels.to_csv(folder / "data" / "labels.csv", index=False)
    return Path(shutil.copy(PARAMETERS, folder))
