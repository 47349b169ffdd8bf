"""What is known of the probes: Illumina's manifests, lists of probes to mask, and gene sets."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosscohort.chapters.methylation.betas import Betas, open_betas
from crosscohort.chapters.methylation.matrix import PROBE, probe_ids
from crosscohort.chapters.methylation.settings import ArrayFiles
from crosscohort.errors import UserError, listing
from crosscohort.tables.formats.grid import MOST_CELLS, Form, as_text
from crosscohort.tables.formats.packed import as_utf8, contents
from crosscohort.tables.frames import about_file, has_sheets, read_blocks, read_grid
from crosscohort.tables.table import Context

ATTACHMENT = "arrays"
# EPIC v2 adds the strand, the probe's type and its replicate to a site's name: cg00000029_TC21.
DESIGN_SUFFIX = r"_[TB][CO][12]\d+$"
SNP_DISTANCE, SNP_FREQUENCY = 10, 0.01
PROBE_COLUMNS = ("ILMNID", "PROBE_ID", "TARGETID", "NAME", "ID")
# As minfi and sesame call them.
ALIASES = {"POS": "MAPINFO", "CPG_BEG": "MAPINFO", "CPG_CHRM": "CHR", "PROBEID": "PROBE_ID"}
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
        open_betas(context.path(files.betas), detection, files.exports, files.sheet),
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


def read_manifest(path: Path) -> pd.DataFrame:
    """Only the columns in use are kept: EPIC's manifest is over half a gigabyte."""
    parts = []
    for grid in read_blocks(path):
        columns = zip(map(_standard_name, grid.names), grid.columns, strict=True)
        used = {name: as_text(cells).to_pandas() for name, cells in columns if name in USED}
        parts.append(pd.DataFrame(used))
    with about_file(path.name):
        return tidy_manifest(pd.concat(parts, ignore_index=True) if parts else pd.DataFrame())


def _standard_name(name: object) -> str:
    return ALIASES.get(name := str(name).strip().upper(), name)


def tidy_manifest(raw: pd.DataFrame) -> pd.DataFrame:
    """A row per probe: `chromosome`, `position`, and whichever of `genes`, `region`, `island`,
    `transcript` and `snp` the columns allow."""
    raw = raw.rename(columns=_standard_name)
    probe = next((name for name in PROBE_COLUMNS if name in raw), None)
    if probe is None or not {"CHR", "MAPINFO"} <= set(raw):
        raise UserError("A manifest needs the columns IlmnID (or Probe_ID), CHR and MAPINFO.")
    raw = raw.loc[:, raw.columns.isin(USED)].astype("string").fillna("")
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
    """The probe id that opens each row, after any row number. A header may be there or not."""
    if has_sheets(path):
        grid = read_grid(path, Form())
        rows = zip(
            *(as_text(cells).fill_null("").to_pylist() for cells in grid.columns[:2]), strict=True
        )
        lines = [",".join(row) for row in [grid.names, *rows]]
    else:
        lines = _lines(path)
    opening = re.compile(rf'(?:"?\d+"?[,;\t ])?[" ]*({PROBE})')
    if not (probes := [found[1] for found in map(opening.match, lines) if found]):
        raise UserError(f"{path.name} has no probe ids in its first column.")
    return probe_ids(probes)


def read_gene_sets(path: Path) -> dict[str, list[str]]:
    """A GMT file: a name, a description and gene symbols on each line, between tabs."""
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(_lines(path), 1):
        name, *rest = (cell.strip() for cell in line.split("\t"))
        if name and len(rest) < 2:
            raise UserError(f"{path.name}, line {number}: a gene set needs tab-separated genes.")
        if name:
            sets.setdefault(name, []).extend(filter(None, rest[1:]))
    return sets


def _lines(path: Path) -> list[str]:
    with about_file(path.name):
        return as_utf8(contents(path, MOST_CELLS), None)[0].decode().splitlines()
