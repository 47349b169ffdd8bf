"""Listeria in United States soil, from the Cornell Food Safety AI Repository."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import expit

from crosscohort.datasets.simulate import TWIN_SEED
from crosscohort.settings import Settings
from crosscohort.tables.frames import read_frame
from crosscohort.tables.table import Context, Table

SOIL_FILE = "listeria/ListeriaSoil.csv"
ISOLATES = "Number of Listeria isolates obtained"
ANALYSED = "If selected for soil property analysis: Yes(Y)/No(N)"
RENAMED = {
    "Sample ID": "Sample",
    "US state": "State",
    "Max temperature (℃ )": "Max temperature (°C)",
    "Min temperature (℃ )": "Min temperature (°C)",
    "Developed open space (< 20% Impervious Cover) (%)": "Developed, under 20% impervious (%)",
    "Developed open space (> 20% Impervious Cover) (%)": "Developed, over 20% impervious (%)",
}
ELEMENTS = (
    *("Aluminum", "Calcium", "Copper", "Iron", "Potassium", "Magnesium"),
    *("Manganese", "Molybdenum", "Sodium", "Phosphorus", "Sulfur", "Zinc"),
)
LAND_COVER = (
    *("Open water", "Developed, under 20% impervious", "Developed, over 20% impervious"),
    *("Barren", "Forest", "Shrubland", "Grassland", "Cropland", "Pasture", "Wetland"),
)
BLOCKS = {
    "coordinates": ["Latitude", "Longitude"],
    "terrain": ["Elevation (m)"],
    "soil": [
        *("Moisture", "Total nitrogen (%)", "Total carbon (%)", "pH", "Organic matter (%)"),
        *(f"{element} (mg/Kg)" for element in ELEMENTS),
    ],
    "climate": [
        *("Precipitation (mm)", "Max temperature (°C)", "Min temperature (°C)"),
        "Wind speed (m/s)",
    ],
    "land_use": [f"{cover} (%)" for cover in LAND_COVER],
}
PREDICTORS = [column for block in BLOCKS.values() for column in block]


class Options(Settings):
    """This reader has no options."""


def public_files(options: Options) -> list[str]:
    return [SOIL_FILE]


def read(options: Options, context: Context) -> Table:
    raw = read_frame(context.fetch(SOIL_FILE)).rename(columns=RENAMED)
    raw.attrs.clear()  # its one note, that a dash is a missing value, is no news
    raw = raw.dropna(subset=ISOLATES)  # the last line is a footnote
    present, analysed = raw[ISOLATES] > 0, raw[ANALYSED] == "Y"
    dates = pd.to_datetime(raw["Sampling date"], format="%m/%d/%Y")
    frame = raw[["Sample", "State", *PREDICTORS]].assign(Date=dates, Listeria=_label(present))
    table = Table(frame, BLOCKS).keep(analysed, "Soil chemistry was measured")
    at_zero = (frame[["Molybdenum (mg/Kg)", "Copper (mg/Kg)"]] <= 0).any(axis=1)
    return table.note(
        f"Soil chemistry was measured for {(present & analysed).sum()} of {present.sum()} "
        f"positive samples and {(~present & analysed).sum()} of {(~present).sum()} negative "
        "ones. Listeria is therefore commoner in the rows analysed than in the survey, and "
        "probabilities and predictive values here describe those rows.",
        f"Molybdenum or copper reads zero or less in {(at_zero & ~present).sum()} negative samples "
        f"and {(at_zero & present).sum()} positive ones. The values are kept as they are.",
        "The number of isolates, the species found and the number of genomes sequenced are "
        "results of the culture, so they are not predictors. Nor are the date and sampling area.",
    )


def simulate(options: Options) -> Table:
    """Clustered sites on smooth random surfaces, so that neighbours resemble each other."""
    rng = np.random.default_rng(TWIN_SEED)
    areas, sites, samples = 20, 4, 4
    centres = rng.uniform((28, -122), (48, -70), size=(areas, 2))
    places = centres.repeat(sites, axis=0) + rng.normal(scale=1.0, size=(areas * sites, 2))
    places = places.repeat(samples, axis=0)
    places += rng.normal(scale=0.03, size=places.shape)
    covariance = np.exp(-cdist(places, places) / 6)
    surfaces = np.linalg.cholesky(covariance) @ rng.normal(size=(len(places), len(PREDICTORS)))
    values = pd.DataFrame(surfaces + 0.5 * rng.normal(size=surfaces.shape), columns=PREDICTORS)
    # The surface drawn for latitude stands for what geography adds and no column measures.
    risk = values[["Latitude", "Moisture", "pH", "Precipitation (mm)"]].sum(axis=1)
    present = rng.random(len(risk)) < expit(risk - risk.median())
    frame = np.exp(values / 2).assign(
        Latitude=places[:, 0],
        Longitude=places[:, 1],
        Sample=[f"sample-{row}" for row in range(len(places))],
        State=[f"Simulated {row // (2 * sites * samples) + 1}" for row in range(len(places))],
        Date=pd.date_range("2018-04-01", periods=areas, freq="W").repeat(sites * samples),
        Listeria=_label(present),
    )
    return Table(frame[["Sample", "State", *PREDICTORS, "Date", "Listeria"]], BLOCKS)


def _label(present: pd.Series) -> np.ndarray:
    return np.where(present, "present", "absent")
