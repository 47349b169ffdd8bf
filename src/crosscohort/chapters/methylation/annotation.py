"""What is known of the probes: Illumina's manifests, lists of probes to mask, and gene sets."""

import io
import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosscohort.chapters.methylation.betas import Betas, open_betas
from crosscohort.chapters.methylation.matrix import PROBE, probe_ids
from crosscohort.chapters.methylation.settings import ArrayFiles
from crosscohort.errors import UserError, listing
from crosscohort.tables.table import Context

ATTACHMENT = "arrays"
# EPIC v2 adds the strand, the probe's type and its replicate to a site's name: cg00000029_TC21.
DESIGN_SUFFIX = r"_[TB][CO][12]\d+$"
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


@dataclass(frozen=True)
class Arrays:
    """The betas, and whatever annotates them."""

    betas: Betas
    manifest: pd.DataFrame | None = None
    masks: dict[str, pd.Index] = field(default_factory=dict)
    gene_sets: dict[str, list[str]] = field(default_factory=dict)

    def annotate(self, probes: pd.DataFrame) -> pd.DataFrame:
        """Add the manifest's columns to a table of probes."""
        if self.manifest is None:
            return probes
        rows = find_probes(probes.index, self.manifest.index, "manifest")
        known = self.manifest.reset_index(drop=True).reindex(rows).set_axis(probes.index)
        if self.gene_sets and "genes" in known:
            ours = set(";".join(self.manifest["genes"].unique()).split(";")) - {""}
            theirs = set().union(*self.gene_sets.values())
            if ours.isdisjoint(theirs):
                raise UserError(
                    f"No gene in the gene sets ({listing(sorted(theirs), 3)}) is in the manifest "
                    f"({listing(sorted(ours), 3)}). Use sets of gene symbols."
                )
        return pd.concat([probes, known], axis=1)


def open_arrays(files: ArrayFiles, context: Context) -> Arrays:
    detection = context.path(files.detection) if files.detection else None
    manifest = None
    if files.manifest:
        manifest = context.parsed(read_manifest, [context.path(files.manifest)])
    return Arrays(
        open_betas(context.path(files.betas), detection, files.exports),
        manifest,
        {name: read_mask(context.path(file)) for name, file in files.masks.items()},
        {
            f"{name} ({Path(file).stem})" if len(files.gene_sets) > 1 else name: genes
            for file in files.gene_sets
            for name, genes in read_gene_sets(context.path(file)).items()
        },
    )


def find_probes(probes: pd.Index, listed: pd.Index, source: str) -> np.ndarray:
    """Each probe's position in `listed`, or -1. A name with no suffix stands for the whole site."""
    # Arrow's look-up spares pandas' million Python strings.
    ours, theirs = (pa.array(names, pa.string()) for names in (probes, listed))
    our_sites, their_sites = (
        pc.replace_substring_regex(names, DESIGN_SUFFIX, "") for names in (ours, theirs)
    )
    rows = pc.coalesce(
        pc.index_in(ours, theirs), pc.index_in(our_sites, theirs), pc.index_in(ours, their_sites)
    )
    if rows.null_count == len(rows):
        raise UserError(
            f"No probe of the betas ({listing(probes[:3])}...) is in the {source} "
            f"({listing(listed[:3])}...). Use one that was made for this array, or leave it out."
        )
    return rows.fill_null(-1).to_numpy()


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


def read_mask(path: Path) -> pd.Index:
    """The probe id that opens each line, after any row number. A header may be there or not."""
    with _text(path) as stream:
        probes = re.findall(rf'^(?:"?\d+"?[,;\t ])?[" ]*({PROBE})', stream.read(), re.MULTILINE)
    if not probes:
        raise UserError(f"{path} has no probe ids in its first column.")
    return probe_ids(probes)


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
