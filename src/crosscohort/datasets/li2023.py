"""Seven shotgun studies of inflammatory bowel disease, as profiled in whchenlab/GMModels."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosscohort.datasets.simulate import TWIN_SEED, simulate_samples
from crosscohort.settings import Settings
from crosscohort.tables.lineages import fractions
from crosscohort.tables.r_files import read_r_object
from crosscohort.tables.table import Context, Table
from crosscohort.tables.taxa import simulate_profiles

DISEASES = ("CD", "UC", "IBD")
PROFILES = "ibd/li2023/{disease}_Metagenomics_{rank}.RData"
RANKS = ("species", "genus")
NAMES = "ibd/li2023/marker.lda.all.RData"
PEOPLE = [
    "ibd/li2023/sample_run.RData",
    "ibd/subjects/SRP057027_metadata.csv",
    "ibd/subjects/HallAB_2017_sample.tsv",
]
SUBTYPES = {"Crohn Disease": "CD", "Ulcerative Colitis": "UC"}
KEYS = ["disease", "cohort", "sample"]
NOTES = (
    "Healthy controls that appear in both the Crohn's and the colitis files are counted once.",
    "The files split a project by diagnosis and list different taxa. A taxon that one of a "
    "project's files lacks is set to zero for the whole project, and rows are rescaled to sum to "
    "1, so that no zero reveals which file a sample came from.",
    "People are known in SRP057027 and PRJNA385949, and PRJEB15371 sampled each person once. In "
    "the other four projects each sample counts as a person, so their intervals may be too narrow.",
    "The sample sheet of PRJNA385949 says which cases have Crohn's disease and which colitis. One "
    "case that it calls healthy, and the cases of PRJEB7949, stay 'IBD' with no subtype. One "
    "person is listed under both diagnoses, and each of their samples keeps its own.",
    "One sample has a genus profile alone and is left out. Another lacks one, and keeps its row.",
    "Taxa that the source does not name appear by their NCBI taxonomy number.",
)


class Options(Settings):
    """This reader has no options."""


def public_files(options: Options) -> list[str]:
    return [name for rank in RANKS for name in _profile_files(rank)] + [NAMES, *PEOPLE]


def _profile_files(rank: str) -> list[str]:
    return [PROFILES.format(disease=disease, rank=rank) for disease in DISEASES]


def read(options: Options, context: Context) -> Table:
    species, genus = (
        context.parsed(_profiles, list(map(context.fetch, [NAMES, *_profile_files(rank)])), rank)
        for rank in RANKS
    )
    people = context.parsed(_people, [context.fetch(name) for name in PEOPLE])
    known = people.reindex(species["cohort"] + "-" + species["sample"]).set_axis(species.index)
    disease = species["disease"]
    samples = species[KEYS].assign(
        disease=disease.mask(disease == "IBD", known["subtype"].fillna("IBD")),
        subject=species["cohort"] + "-" + known["subject"].fillna(species["sample"]),
    )
    taxa = {
        "species": species.drop(columns=KEYS),
        "genus": genus.drop_duplicates("sample").set_index("sample").drop(columns=KEYS[:2]),
    }
    frame = samples.join(taxa["species"]).join(taxa["genus"], on="sample")
    table = Table(frame, {rank: list(block.columns) for rank, block in taxa.items()}, notes=NOTES)
    return table.keep(~frame["sample"].duplicated(), "Each control counted once")


def stack_files(files: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack files of one cohort and diagnosis each, so that a zero cannot tell them apart."""
    by_cohort: dict[str, list[pd.DataFrame]] = {}
    for file in files:
        by_cohort.setdefault(file["cohort"].iloc[0], []).append(file)
    cohorts = [pd.concat(group, join="inner") for group in by_cohort.values()]
    stacked = pd.concat(cohorts, ignore_index=True)
    return stacked[KEYS].join(fractions(stacked.drop(columns=KEYS).fillna(0.0)))


def _profiles(markers: Path, crohn: Path, colitis: Path, ibd: Path, rank: str) -> pd.DataFrame:
    files = []
    for disease, path in zip(DISEASES, (crohn, colitis, ibd), strict=True):
        projects = read_r_object(path, "my_data0")
        for project, taxa in projects["feat_list"].items():
            amounts = taxa.to_pandas()
            case = projects["meta_list"][project]["Group"][amounts.index] == "Case"
            keys = {"disease": np.where(case, disease, "control"), "cohort": str(project)}
            files.append(pd.DataFrame(keys | {"sample": case.index}, case.index).join(amounts))
    stacked = stack_files(files)
    named = read_r_object(markers, "marker.lda.all")
    names = dict(zip(named["ncbi_taxon_id"], named["scientific_name"].str[3:], strict=True))
    ids = stacked.columns.drop(KEYS).str.removeprefix("ncbi_")
    return stacked.set_axis(KEYS + [names.get(id_, f"NCBI {rank} {id_}") for id_ in ids], axis=1)


def _people(runs: Path, lewis: Path, hall: Path) -> pd.DataFrame:
    """Subject and subtype by `project-sample`, from two projects' own sample sheets."""
    first = pd.read_csv(lewis, dtype=str).rename(columns={"run_accession": "run_id"})
    second = pd.read_csv(hall, sep="\t", dtype=str)
    second = second.assign(
        run_id=second["ncbi_accession"].str.split(";"),
        subject=second["subject_id"],
        subtype=second["disease"].str.split(";").str[-1].map(SUBTYPES),
    ).explode("run_id")
    sheets = pd.concat([first[["run_id", "subject"]], second[["run_id", "subject", "subtype"]]])
    people = read_r_object(runs, "sample_run").astype(str).merge(sheets, on="run_id")
    return people.groupby("sample_uid")[["subject", "subtype"]].first()


def simulate(options: Options) -> Table:
    rng = np.random.default_rng(TWIN_SEED + 1)
    samples = simulate_samples(rng, ["CD", "UC", "control"], cohorts=4, subjects=75)
    # As in the real files, a few cases have no subtype.
    unsorted = (samples["label"] != "control") & (rng.random(len(samples)) < 0.05)
    samples["label"] = samples["label"].mask(unsorted, "IBD")
    return Table(*simulate_profiles(rng, samples, RANKS))
