import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from crosscohort.chapters.methylation import annotation, matrix
from crosscohort.chapters.methylation.betas import FAILED, open_betas
from crosscohort.errors import UserError
from tests.methylation_files import export, random_betas

SAMPLES = ["007", "b", "c", "d"]
WANTED = ["d", "007", "b"]


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_CELLS", 100)


@pytest.fixture
def betas():
    frame = random_betas(SAMPLES)
    frame.iloc[5, 0] = np.nan
    return frame


def read(path, detection=None):
    blocks = list(open_betas(path, detection).readings(WANTED, 0.001, path.parent))
    assert max(block.size for block in blocks) <= 100
    return pd.concat(blocks)


def assert_same(found, expected):
    assert list(found.index) == list(expected.index)
    np.testing.assert_array_equal(found, expected[WANTED])


WRITERS = {
    "plain.csv": lambda frame, path: frame.to_csv(path),
    "packed.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", na_rep="NA"),
    "european.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "write_table.txt": lambda frame, path: frame.to_csv(path, sep="\t", index_label=False),
    "indexed.parquet": lambda frame, path: frame.to_parquet(path),
    "groups.parquet": lambda frame, path: frame.reset_index().to_parquet(path, row_group_size=30),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_layout_gives_the_same_blocks(tmp_path, betas, name):
    WRITERS[name](betas, tmp_path / name)
    assert_same(read(tmp_path / name), betas)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(("value", "message"), [(1.2, r"\[0, 1\].*cg00000150"), ("oops", "oops")])
def test_bad_readings_are_named(tmp_path, betas, value, message):
    betas = betas.astype(object)
    betas.iloc[150, 1] = value
    betas.to_csv(tmp_path / "betas.csv")
    with pytest.raises(UserError, match=message):
        read(tmp_path / "betas.csv")


def test_detection_matrix_marks_failures_and_must_line_up(tmp_path, betas):
    betas.to_csv(tmp_path / "betas.csv")
    p = pd.DataFrame(0.0, betas.index, SAMPLES[::-1])
    p.loc["cg00000099", "b"] = 0.001
    p.to_parquet(tmp_path / "p.parquet")
    betas.loc["cg00000099", "b"] = FAILED
    assert_same(read(tmp_path / "betas.csv", tmp_path / "p.parquet"), betas)
    p.iloc[:-2].to_parquet(tmp_path / "p.parquet")
    with pytest.raises(UserError, match="same probes"):
        read(tmp_path / "betas.csv", tmp_path / "p.parquet")


@pytest.mark.parametrize("zipped", [False, True])
def test_exports_are_aligned_by_probe(tmp_path, betas, zipped):
    texts = {
        "007": export(betas["007"].dropna().iloc[::-1]),
        "b": export(betas["b"], (betas.index == "cg00000003") * 0.5),
        "d": "[Header]\r\nNormalization = controls\r\n"
        + export(betas["d"]).replace("AVG", "d.AVG").replace("\n", "\r\n"),
    }
    with zipfile.ZipFile(tmp_path / "MET.zip", "w") as archive:
        archive.writestr("__MACOSX/._b_nor.txt", "junk")
        for sample, text in texts.items():
            archive.writestr(f"MET/{sample}/{sample}_nor.txt", text)
        archive.extractall(tmp_path)
    betas.loc["cg00000003", "b"] = FAILED
    assert_same(read(tmp_path / ("MET.zip" if zipped else "MET")), betas)


@pytest.mark.parametrize(
    ("change", "message"),
    [(("cg00000001", "cg99999999"), "one array design"), (("AVG_Beta", "Beta"), "AVG_Beta")],
)
def test_bad_exports_are_named(tmp_path, betas, change, message):
    for sample in WANTED:
        text = export(betas[sample])
        (tmp_path / f"{sample}_nor.txt").write_text(
            text.replace(*change) if sample == "b" else text
        )
    with pytest.raises(UserError, match=f"b_nor.txt.*{message}"):
        read(tmp_path)


PREAMBLE = "Illumina, Inc.,,\n[Heading],,\nLoci Count,3\n[Assay],,\n"
CONTROLS = "[Controls],,\n21630339,STAINING,Red,DNP(20K)\n"
MANIFESTS = {
    "450K": "IlmnID,Name,CHR,MAPINFO,UCSC_RefGene_Name,UCSC_RefGene_Accession,Probe_SNPs_10\n"
    "cg01,cg01,1,100,A;A;B,NR_1;NM_2;NM_3,rs1\ncg02,cg02,X,200,C,NR_4,\ncg03,cg03,2,300,,,\n",
    "EPIC": "IlmnID,CHR,MAPINFO,UCSC_RefGene_Name,UCSC_RefGene_Accession,SNP_DISTANCE,"
    "SNP_MinorAlleleFrequency\ncg01,chr1,100,A;A;B,NR_1;NM_2;NM_3,40;1,0.001;0.2\n"
    "cg02,chrX,200,C,NR_4,40;1,0.2;0.001\ncg03,chr2,300,,,,\n",
}


@pytest.mark.parametrize("design", MANIFESTS)
def test_manifests(tmp_path, design):
    path = tmp_path / "manifest.csv.gz"
    path.write_bytes(gzip.compress((PREAMBLE + MANIFESTS[design] + CONTROLS).encode()))
    assert annotation.read_manifest(path).reset_index().to_numpy().tolist() == [
        ["cg01", "1", 100, "A;B", "coding", True],
        ["cg02", "X", 200, "C", "non-coding", False],
        ["cg03", "2", 300, "", "none", False],
    ]
