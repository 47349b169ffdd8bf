import zipfile

import pandas as pd
import pytest

from crosscohort.datasets.ena import local_files
from crosscohort.errors import UserError
from crosscohort.tables.readers import reader
from crosscohort.tables.table import Context

FIRST, SECOND = "A" * 23, "AC" * 11 + "A"


def read(name, folder, **options):
    module = reader(name)
    return module.read(module.Options(**options), Context(folder, offline=True))


def test_brecol_has_the_published_split(real_data, tmp_path):
    table = read("brecol", tmp_path)
    runs = table.frame
    sizes = {"train": 865, "validation": 124, "test": 248, "holdout": 803}
    assert runs["split"].value_counts().to_dict() == sizes
    tested = runs[runs["split"] == "test"].groupby("study", sort=False).size()
    assert tested.tolist() == [9, 19, 20, 29, 7, 15, 8, 23, 31, 23, 18, 20, 16, 10]
    assert runs.loc[runs["study"] == "SKC+23", "subject"].is_unique
    assert "reads" not in table.blocks and "0 of the 2,040 runs" in table.notes[-1]
    with pytest.raises(UserError, match="0 of the 2,040 runs"):
        read("brecol", tmp_path, reads=".")


@pytest.mark.parametrize("name", ["metaibs", "colorectal_fastq"])
def test_a_twin_has_the_real_columns(real_data, tmp_path, monkeypatch, name):
    monkeypatch.setattr(reader("metaibs"), "STUDIES", ["labus", "zhu"])
    real, twin = read(name, tmp_path), reader(name).simulate(reader(name).Options())
    assert set(real.frame) == set(twin.frame) and real.blocks == twin.blocks
    assert len(real.frame) == {"metaibs": 56, "colorectal_fastq": 24}[name]


def test_a_sheet_of_files_leaves_out_shallow_runs_and_says_so(tmp_path):
    (tmp_path / "a.fa").write_text(">r\nAAAAC\n" * 3)
    (tmp_path / "b.fa").write_text(">r\nCCCC\n")
    (tmp_path / "runs.csv").write_text("id,File,reads\n1,a.fa,3\n2,b.fa,1\n3,,0\n")
    table = read("read_files", tmp_path, path="runs.csv", skip=1, minimum=2)
    assert [rows for _, rows in table.flow] == [3, 2, 1]
    (row,) = table.frame.to_dict("records")
    assert (row["AAAA"], row["AAAC"], row["reads"].total, row["reads (sheet)"]) == (0.5, 0.5, 2, 3)
    for names, cause in [("a.fa,1\n2,a.fa", "more than one run"), ("c.fa", "c.fa does not exist")]:
        (tmp_path / "runs.csv").write_text(f"id,file,reads\n1,{names},1\n")
        with pytest.raises(UserError, match=cause):
            read("read_files", tmp_path, path="runs.csv")


@pytest.fixture
def asv_study(tmp_path):
    (tmp_path / "samples.csv").write_text("id,group\n007,a\n8,b\n9,b\n")
    (tmp_path / "asvs.fa").write_text(f">ASV1 size=4\n{FIRST}\n>ASV2\n{SECOND.lower()}\n")

    def study(text, **options):
        (tmp_path / "counts.tsv").write_text(text.replace(" ", "\t").replace("_", " "))
        files = {"path": "counts.tsv", "samples": "samples.csv"}
        return read("asv_table", tmp_path, minimum=2, **files, **options)

    return study


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f" {FIRST} {SECOND}\n007 3 1\n8 0 2\n9 1 0\n", {}),
        (f"sequence 9 8 007\n{FIRST} 1 0 3\n{SECOND} 0 2 1\n", {}),
        (
            "#_Constructed_from_biom_file\n#OTU_ID 007 8 9\nASV1 3.0 0.0 1.0\nASV2 1.0 2.0 0.0\n",
            {"sequences": "asvs.fa"},
        ),
    ],
)
def test_asv_layouts_agree(asv_study, text, options):
    table = asv_study(text, **options)
    expected = pd.DataFrame({"AAAA": [0.75, 0.0], "ACAC": [0.125, 0.5]}, index=["007", "8"])
    assert table.frame.set_index("id")[list(expected)].to_dict() == expected.to_dict()
    assert table.flow[-1] == ("At least 2 reads", 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id ASV1 ASV2\n007 3 1\n", "no sequence for 'ASV1'"),
        (f"id {FIRST} {SECOND}\n007 0.4 0.6\n", "whole read counts"),
        (f"id {FIRST} {SECOND}\nS1 4 6\n", "No sample matches"),
    ],
)
def test_a_faulty_asv_table_is_explained(asv_study, text, cause):
    with pytest.raises(UserError, match=cause):
        asv_study(text)


def test_sheets_may_name_their_own_columns(asv_study, tmp_path):
    (tmp_path / "samples.csv").write_text("group,run,path\na,007,a.fa\nb,8,b.fa\n")
    table = asv_study(f" {FIRST} {SECOND}\n007 3 1\n8 0 2\n", sample_column="run")
    assert table.frame.set_index("run")["AAAA"].to_dict() == {"007": 0.75, "8": 0}
    (tmp_path / "a.fa").write_text(">r\nAAAA\n")
    (tmp_path / "b.fa").write_text(">r\nCCCC\n")
    options = {"path": "samples.csv", "file_column": "path", "skip": 0, "minimum": 1}
    assert read("read_files", tmp_path, **options).frame["CCCC"].tolist() == [0, 1]


def test_reads_are_found_in_brecols_folders_and_under_enas_names(tmp_path):
    names = ["fasta/ABC+20/SRR1.fasta.gz", "SRR2_subreads.fastq.gz", "SRR3/SRR3_1.fastq.gz"]
    for name in [*names, "SRR3/SRR3_2.fastq.gz", "SRR40.fastq"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = local_files(tmp_path, ["SRR1", "SRR2", "SRR3", "SRR4"])
    assert found == [*(tmp_path / name for name in names), None]


def test_the_advice_about_an_asv_study_works(asv_study, tmp_path):
    counts = f" {FIRST} {SECOND}\n007 3 1\n8 0 2\n"
    (tmp_path / "samples.csv").write_text("id,crp\n007,1.5\n8,lost\n9,2\n10,3\n")
    assert "`sentinels`" in asv_study(counts).attachments["problems"]["crp"]
    assert asv_study(counts, sentinels=["lost"]).frame["crp"].isna().tolist() == [False, True]
    with pytest.raises(UserError, match="line 3.*'many'.*Correct that cell"):
        asv_study(counts.replace("2\n", "many\n") + "9 1 1\n10 1 5\n")
    with zipfile.ZipFile(tmp_path / "asvs.qza", "w") as archive:
        archive.write(tmp_path / "asvs.fa", "uuid/data/dna-sequences.fasta")
    assert len(asv_study("id ASV1 ASV2\n007 3 1\n", sequences="asvs.qza").frame) == 1
