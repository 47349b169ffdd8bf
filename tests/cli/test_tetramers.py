import pandas as pd
import pytest
from typer.testing import CliRunner

from crosscohort.cli import app
from crosscohort.errors import UserError


@pytest.fixture
def count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "deep.fa").write_text(">r\nGGGG\n" * 1000 + ">r\naaaaNtttt\n" * 6000)
    (tmp_path / "shallow.fq").write_text("@r\nACGTA\n+\nIIIII\n")

    def run(line):
        arguments = ["tetramers", "--output", "out.csv", *line.split()]
        printed = CliRunner().invoke(app, arguments, catch_exceptions=False).output
        table = pd.read_csv("out.csv", index_col="file")
        return {name: dict(row[row > 0]) for name, row in table.iterrows()}, table, printed

    return run


def test_all_reads(count):
    rows, table, _ = count("deep.fa shallow.fq --all-reads")
    assert rows == {
        "deep.fa": {"AAAA": 6000, "GGGG": 1000, "TTTT": 6000},
        "shallow.fq": {"ACGT": 1, "CGTA": 1},
    }
    assert len(table.columns) == 256 and list(table.columns) == sorted(table.columns)
    assert count("deep.fa --all-reads --canonical")[0] == {"deep.fa": {"AAAA": 12000, "CCCC": 1000}}


def test_by_default_it_skips_samples_and_names_what_it_leaves_out(count):
    rows, _, printed = count("deep.fa shallow.fq")
    assert rows == {"deep.fa": {"AAAA": 5000, "TTTT": 5000}}
    assert "Left out shallow.fq" in printed
    assert count("deep.fa --skip 0 --sample 7000")[0]["deep.fa"]["GGGG"] == 1000


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("shallow.fq", "Use --all-reads"),
        ("deep.fa absent.fa", "absent.fa is not a file"),
        ("deep.fa --all-reads --skip 0", "takes no --skip"),
        ("deep.fa --sample 0", "sample: .*greater than 0"),
        ("deep.fa --output deep.fa", "is an input"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(count, tmp_path, line, cause):
    with pytest.raises(UserError, match=cause):
        count(line)
    assert not (tmp_path / "out.csv").exists()
