"""The files that the manual's examples name. All are simulated."""

import gzip

import numpy as np
import pandas as pd
import yaml

from crosscohort import evaluate
from crosscohort.datasets import loris
from crosscohort.datasets.insulin.twin import simulate_participants
from tests.methylation_files import random_betas

SITES = ["North", "South", "East"]
ROLES = {"outcome": "diagnosis", "positive": "case", "cohort": "site", "id": "sample"}


def samples(rng, sites, first=0):
    size = 40 * len(sites)
    case, numbers = rng.random(size) < 0.5, first + np.arange(size)
    return pd.DataFrame(
        {
            "sample": [f"S{number:03}" for number in numbers],
            "person": [f"P{number:03}" for number in numbers],
            "site": np.repeat(sites, 40),
            "diagnosis": np.where(case, "case", "control"),
            "age": rng.normal(55 + 5 * case, 10).round(1),
            "sex": rng.choice(["F", "M"], size),
            "bmi": rng.normal(26, 4, size).round(1),
            "crp": rng.lognormal(case, 1).round(2),
            "glucose": rng.normal(95, 10, size).round(1),
            "hba1c": rng.normal(5.5, 0.4, size).round(2),
            "marker": rng.normal(case).round(2),
            "stage": rng.choice(["early", "late"], size),
            "months": rng.exponential(20, size).round(1) + 0.1,
            "died": rng.binomial(1, 0.6, size),
        }
    )


def blood_panel(rng):
    panel = simulate_participants(rng, 100)
    pressure = (panel["systolic_1"] + 2 * panel["diastolic_1"]) / 3
    panel = panel.assign(
        MAP=pressure, Glu=panel["glucose"] / 18, sex=panel["sex"].str[0].str.upper()
    )
    return panel.drop(columns="glucose")


def write_examples(folder):
    rng = np.random.default_rng(0)
    table, new = samples(rng, SITES), samples(rng, ["West"], first=500)
    by_site = {site: rows.drop(columns="site") for site, rows in table.groupby("site")}
    taxa = pd.DataFrame(rng.dirichlet(np.ones(20), len(table))).add_prefix("g__Simulated")
    places = {"Latitude": rng.uniform(30, 45, 50), "Longitude": rng.uniform(-110, -80, 50)}
    other_lab = {"Glu (mmol/L)": new["glucose"] / 18, "sex": new["sex"].map({"M": 1, "F": 2})}
    frames = {
        "samples": table,
        "new": new,
        "north": by_site["North"],
        "south": by_site["South"],
        "lab": new.drop(columns="glucose").assign(**other_lab),
        "taxa": table[["site", "diagnosis"]].join(taxa),
        "soil": pd.DataFrame(places).assign(Date=rng.integers(2015, 2020, 50)),
        "panel": blood_panel(rng),
        "betas": random_betas(table["sample"], probes=50).reset_index(names="probe"),
    }
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    write_sheets(by_site, folder / "sites.xlsx")
    study = {"format": 2, "name": "my", "data": {"path": "samples.csv"}} | ROLES
    (folder / "my.yml").write_text(yaml.safe_dump({"study": study}))
    evaluate(table, **ROLES, exclude=["marker"], jobs=1).save(folder / "model")
    (folder / "reads").mkdir()
    reads = ["".join(bases) for bases in rng.choice(list("ACGT"), (2000, 20))]
    records = "".join(f"@read\n{read}\n+\n{'I' * 20}\n" for read in reads)
    (folder / "reads/S000.fastq.gz").write_bytes(gzip.compress(records.encode()))


def write_workbook(path):
    """A stand-in for the immunotherapy workbook, with its sheets and columns."""
    rng, frame = np.random.default_rng(0), loris.simulate(loris.Options()).frame
    frame = frame.drop(columns="Cohort").assign(
        Response=(frame["Response"] == "responder").astype(int),
        Sex=rng.integers(0, 2, len(frame)),
        Drug=rng.integers(0, 3, len(frame)),
        Note="SIMULATED",
    )
    sheets = np.resize(list(loris.COHORTS), len(frame))
    write_sheets(dict(list(frame.groupby(sheets))), path)


def write_sheets(frames, path):
    with pd.ExcelWriter(path) as workbook:
        for name, frame in frames.items():
            frame.to_excel(workbook, sheet_name=name, index=False)
