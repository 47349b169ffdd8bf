"""Illumina's 450K and EPIC manifests, lists of probes to mask, and gene sets."""

import io
import re
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from crosscohort.errors import UserError

SNP_DISTANCE, SNP_FREQUENCY = 10, 0.01
PROBE_COLUMNS = ("ILMNID", "PROBE_ID", "TARGETID", "NAME")
LABELS = {
    "UCSC_REFGENE_NAME": "genes",
    "UCSC_REFGENE_GROUP": "region",
    "RELATION_TO_UCSC_CPG_ISLAND": "island",
}
USED = {
    *PROBE_COLUMNS,
    *LABELS,
    *("CHR", "MAPINFO", "UCSC_REFGENE_ACCESSION"),
    *("PROBE_SNPS_10", "SNP_DISTANCE", "SNP_MINORALLELEFREQUENCY"),
}


def _text(path: Path) -> io.TextIOWrapper:
    return io.TextIOWrapper(pa.input_stream(path), "utf-8-sig", "replace")


def read_manifest(path: Path) -> pd.DataFrame:
    """Only the columns in use are parsed: EPIC's manifest is over half a gigabyte."""
    with _text(path) as stream:
        opening = list(islice(stream, 50))
    skipped = next((n for n, line in enumerate(opening) if "MAPINFO" in line.upper()), None)
    if skipped is None:
        raise UserError(f"{path} is not a manifest: it has no MAPINFO column.")
    with _text(path) as stream:
        raw = pd.read_csv(
            stream,
            sep=max(",\t", key=opening[skipped].count),
            skiprows=skipped,
            usecols=lambda name: name.strip().upper() in USED,
            dtype=str,
            index_col=False,
        )
    return tidy_manifest(raw)


def tidy_manifest(raw: pd.DataFrame) -> pd.DataFrame:
    """A row per probe: `chromosome`, `position`, and whichever of `genes`, `region`, `island`,
    `transcript` and `snp` the columns allow."""
    raw = raw.rename(columns=lambda name: str(name).strip().upper())
    probe = next((name for name in PROBE_COLUMNS if name in raw), None)
    if probe is None or not {"CHR", "MAPINFO"} <= set(raw):
        raise UserError("A manifest needs the columns IlmnID (or Probe_ID), CHR and MAPINFO.")
    raw = raw.loc[:, raw.columns.isin(USED)].astype("string").fillna("")
    raw = raw[np.cumsum(raw[probe].to_numpy() == "[Controls]") == 0]
    raw = raw.drop_duplicates(probe).set_index(probe).rename_axis("probe")
    manifest = pd.DataFrame(
        {
            "chromosome": raw["CHR"].str.upper().str.replace(r"^CHR|\.0$|\s", "", regex=True),
            "position": pd.to_numeric(raw["MAPINFO"], errors="coerce").astype(float),
        }
    )
    for column, name in LABELS.items():
        if column in raw:
            # The manifest repeats a symbol or region for every transcript.
            brief = {
                text: ";".join(dict.fromkeys(text.split(";"))) for text in raw[column].unique()
            }
            manifest[name] = raw[column].map(brief)
    if (accessions := raw.get("UCSC_REFGENE_ACCESSION")) is not None:
        kinds = [accessions.str.contains(kind).to_numpy(bool) for kind in ("[NX]M_", "[NX]R_")]
        manifest["transcript"] = np.select(kinds, ["coding", "non-coding"], "none")
    if {"SNP_DISTANCE", "SNP_MINORALLELEFREQUENCY"} <= set(raw):
        pairs = zip(raw["SNP_DISTANCE"], raw["SNP_MINORALLELEFREQUENCY"], strict=True)
        try:
            manifest["snp"] = [_near_common_snp(*pair) for pair in pairs]
        except ValueError as error:
            raise UserError(f"The manifest's SNP columns are not numbers: {error}") from error
    elif "PROBE_SNPS_10" in raw:
        manifest["snp"] = (raw["PROBE_SNPS_10"] != "").to_numpy(bool)
    return manifest


def _near_common_snp(distances: str, frequencies: str) -> bool:
    return any(
        abs(float(distance)) <= SNP_DISTANCE and float(frequency) >= SNP_FREQUENCY
        for distance, frequency in zip(distances.split(";"), frequencies.split(";"), strict=False)
        if distance and frequency
    )


def read_mask(path: Path) -> frozenset[str]:
    """The probe id that opens each line. Published lists come with and without a header."""
    with _text(path) as stream:
        probes = re.findall(r'^[" ]*((?:cg|rs)\d\w*|ch\.[\w.]+)', stream.read(), re.MULTILINE)
    if not probes:
        raise UserError(f"{path} has no probe ids in its first column.")
    return frozenset(probes)


def read_gene_sets(path: Path) -> dict[str, list[str]]:
    """A GMT file: a name, a description and gene symbols on each line, between tabs."""
    sets: dict[str, list[str]] = {}
    with _text(path) as stream:
        for number, line in enumerate(stream, 1):
            name, *rest = (cell.strip() for cell in line.split("\t"))
            if name and len(rest) < 2:
                raise UserError(f"{path}, line {number}: a gene set needs tab-separated genes.")
            if name:
                sets.setdefault(name, []).extend(filter(None, rest[1:]))
    return sets
