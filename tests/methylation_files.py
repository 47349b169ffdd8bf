"""Generated methylation files in the layouts that providers use."""

import zipfile

import numpy as np
import pandas as pd


def random_betas(samples, probes=200, seed=0):
    rng = np.random.default_rng(seed)
    names = [f"cg{number:08d}" for number in range(probes)]
    return pd.DataFrame(rng.beta(5, 5, (probes, len(samples))).round(5), names, list(samples))


def export(betas, detection=0.0):
    table = pd.DataFrame({"AVG_Beta": betas, "Detection Pval": detection})
    return table.to_csv(sep="\t", index_label="TargetID")


def write_exports(folder, samples):
    """An archive laid out like Taiwan Biobank's, and the `arrays` settings that name it."""
    betas = random_betas(samples)
    with zipfile.ZipFile(folder / "MET.zip", "w") as archive:
        for sample, column in betas.items():
            archive.writestr(f"MET/{sample}/{sample}_nor.txt", export(column))
    numbers = np.arange(len(betas))
    genes = [f"GENE{number // 2}" for number in numbers]
    manifest = {"CHR": numbers % 22 + 1, "MAPINFO": 1000 * numbers + 1, "UCSC_REFGENE_NAME": genes}
    pd.DataFrame(manifest, betas.index).to_csv(
        folder / "Epic_annotation.tsv", sep="\t", index_label="Probe_ID"
    )
    (folder / "sets.gmt").write_text("\t".join(["First genes", "", *genes[:40:2]]) + "\n")
    return {
        "betas": str(folder / "MET.zip"),
        "manifest": str(folder / "Epic_annotation.tsv"),
        "gene_sets": [str(folder / "sets.gmt")],
    }
