import gzip
import zipfile
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest
import rdata

from crosscohort.chapters.methylation import annotation, matrix
from crosscohort.chapters.methylation.betas import FAILED, open_betas
from crosscohort.errors import UserError
from crosscohort.tables.formats import delimited
from tests.methylation_files import export, random_betas

SAMPLES = ["007", "b", "c", "d"]
WANTED = ["d", "007", "b"]


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_CELLS", 100)
    monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 1000)
    monkeypatch.setattr(delimited, "blocks", partial(delimited.blocks, size=1000))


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


def series_matrix(frame, path):
    titles = "\t".join(f'"blood {name}"' for name in frame)
    table = frame.to_csv(sep="\t", index_label="ID_REF", na_rep="null", quoting=0)
    text = f'!Series_title\t"Blood"\n\n!Sample_title\t{titles}\n!series_matrix_table_begin\n'
    path.write_bytes(gzip.compress(f"{text}{table}!series_matrix_table_end\n".encode()))


WRITERS = {
    "plain.csv": lambda frame, path: frame.to_csv(path),
    "packed.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", na_rep="NA"),
    "dots.tsv": lambda frame, path: frame.to_csv(path, sep="\t", na_rep="."),
    "excel.csv": lambda frame, path: frame.to_csv(path, na_rep="#N/A", lineterminator="\r\n"),
    "unicode.txt": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16"),
    "european.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "write_table.txt": lambda frame, path: frame.to_csv(
        path, sep=" ", index_label=False, na_rep="NA"
    ),
    "numbered.csv": lambda frame, path: frame.reset_index(names="ID_REF").to_csv(path),
    "book.xlsx": lambda frame, path: frame.to_excel(path),
    "indexed.parquet": lambda frame, path: frame.to_parquet(path),
    "groups.parquet": lambda frame, path: frame.reset_index().to_parquet(path, row_group_size=30),
    "series_matrix.txt.gz": series_matrix,
    "frame.RData": lambda frame, path: rdata.write_rda(
        path, {"betas": frame.reset_index().astype({"index": "string[python]"})}
    ),
}


def drawn(seed):
    """Betas with gaps, for any number of probes."""
    rng = np.random.default_rng(seed)
    frame = random_betas(rng.permutation(SAMPLES).tolist(), rng.integers(3, 300), seed)
    return frame.mask(rng.random(frame.shape) < rng.choice([0.002, 0.1]))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", WRITERS)
def test_every_layout_gives_the_same_betas(tmp_path, name, seed):
    WRITERS[name](betas := drawn(seed), tmp_path / name)
    assert_same(read(tmp_path / name), betas)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    "columns",
    [
        {"{}": "beta", "Detection Pval": "p"},
        {"{}": "beta", "Detection.Pval.{at}": "p"},
        {"{} Detection Pval": "p", "{}": "beta"},
        {"{}": "beta", "{}_detP": "p"},
        {"{}.AVG_Beta": "beta", "{}.Signal_A": "signal", "{}.Detection Pval": "p"},
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_detection_columns_mark_their_own_samples_failures(tmp_path, columns, seed):
    betas = drawn(seed)
    p = (np.random.default_rng(seed).random(betas.shape) < 0.05) * (0.4 + 0 * betas.fillna(0))
    tables = {"beta": betas, "p": p, "signal": betas * 9000}
    parts = [
        tables[kind][sample].rename(name.format(sample, at=at))
        for at, sample in enumerate(betas)
        for name, kind in columns.items()
    ]
    pd.concat(parts, axis=1).to_csv(tmp_path / "processed.tsv", sep="\t", index_label="ID_REF")
    assert open_betas(tmp_path / "processed.tsv").samples == list(betas)
    assert_same(read(tmp_path / "processed.tsv"), betas.mask(p > 0, FAILED))


@pytest.mark.parametrize("name", ["plain.csv", "packed.tsv.gz", "indexed.parquet", "x_nor.txt"])
@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_file_gives_a_table_or_a_message(tmp_path, name, seed):
    rng, path = np.random.default_rng(seed), tmp_path / name
    WRITERS.get(name, lambda frame, path: path.write_text(export(frame["b"])))(drawn(seed), path)
    content = bytearray(path.read_bytes())
    for at in rng.integers(len(content), size=3):
        content[at] = rng.choice(list(b'\0\xff",\t\n;e-9'))
    path.write_bytes(content[: rng.choice([len(content), rng.integers(len(content))])])

    def betas():
        source = open_betas(tmp_path if name == "x_nor.txt" else path)
        return pd.concat(source.readings(source.samples, 0.001, tmp_path))

    for reader in annotation.read_manifest, annotation.read_mask, annotation.read_gene_sets:
        with suppress(UserError):
            assert reader(path) is not None
    with suppress(UserError):
        values = betas().to_numpy()
        assert (np.isnan(values) | (values == FAILED) | (np.abs(values - 0.5) <= 0.5)).all()


@pytest.mark.parametrize("name", ["list.txt", "numbered.csv", "sheet.xlsx"])
def test_a_mask_keeps_its_first_probe(tmp_path, name):
    probes = pd.Series(["cg00000029", "ch.1.171672612F", "cg00000103_BC21"])
    if name.endswith("xlsx"):
        probes.to_excel(tmp_path / name, header=False, index=False)
    else:
        probes.to_csv(tmp_path / name, header=name != "list.txt", index=name != "list.txt")
    assert list(annotation.read_mask(tmp_path / name)) == list(probes)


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
