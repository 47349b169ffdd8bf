import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata

from crosscohort.cli import main
from tests.methylation_files import export, random_betas

FROZEN = Path(__file__).parents[1] / "stats" / "limma"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    shutil.copy(FROZEN / "gaps_betas.csv", tmp_path / "betas.csv")
    pd.read_csv(FROZEN / "samples.csv").iloc[::-1].to_csv(tmp_path / "samples.csv", index=False)
    monkeypatch.chdir(tmp_path)

    def run(*options, output="out.csv", files=("betas.csv", "samples.csv")):
        command = ["methylation", *files, "--group", "group"]
        monkeypatch.setattr(sys, "argv", ["crosscohort", *command, *options, "--output", output])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, "".join(capsys.readouterr())

    return run


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new, 1))


def test_output_is_limmas_whatever_the_order_of_the_samples(run):
    status, said = run("--covariate", "age", "--covariate", "batch")
    expected = pd.read_csv(FROZEN / "gaps_limma.csv", index_col=0)
    table = pd.read_csv("out.csv")
    assert status == 0
    assert list(table) == ["probe", "effect", "t", "p", "q"]
    assert list(table["probe"]) == list(expected.index)
    np.testing.assert_allclose(table.iloc[:, 1:], expected.iloc[:, :4], rtol=1e-6, atol=1e-12)
    assert "group = 1 (n = 7) against group = 0" in said
    assert "too few usable readings" in said


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (("samples.csv", "s03", "S-3"), [], "do not match"),
        (("betas.csv", "0.2,0.3", "20,0.3"), [], "[0, 1]"),
        (("betas.csv", "cg00000002", "cg00000001"), [], "repeated"),
        (("samples.csv", "s03,0", "s03,2"), [], "two values"),
        (("samples.csv", "s03,0,", "s03,0,about "), ["--covariate", "age"], "about"),
        (None, ["--covariate", "agee"], "did you mean 'age'"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, change, options, message):
    if change:
        edit(*change)
    status, said = run(*options)
    assert (status, message in said, Path("out.csv").exists()) == (2, True, False), said


def test_codes_can_be_adjusted_for_as_categories(run):
    samples = pd.read_csv("samples.csv")
    samples.assign(plate=pd.factorize(samples["batch"])[0] ** 2).to_csv("samples.csv", index=False)
    run("--covariate", "batch", output="words.csv")
    run("--categorical", "plate", "--positive", "0")
    np.testing.assert_allclose(pd.read_csv("out.csv")["t"], -pd.read_csv("words.csv")["t"])


def test_an_input_is_never_overwritten(run):
    assert run(output="betas.csv")[0] == 2
    assert Path("betas.csv").read_bytes() == (FROZEN / "gaps_betas.csv").read_bytes()


def test_an_export_inside_a_folder_is_never_overwritten(run):
    betas = pd.read_csv("betas.csv", index_col=0)
    Path("betas.csv").unlink()
    Path("betas.csv/deep").mkdir(parents=True)
    for sample, column in betas.items():
        Path(f"betas.csv/deep/{sample}_nor.txt").write_text(export(column))
    status, said = run(output="betas.csv/deep/s03_nor.txt")
    assert (status, "is an input" in said) == (2, True)
    assert Path("betas.csv/deep/s03_nor.txt").read_text() == export(betas["s03"])
    assert run(output="betas.csv/out.csv")[0] == 0


def test_a_series_matrix_is_its_own_sample_table(run):
    run(output="plain.csv")
    betas = pd.read_csv("betas.csv", index_col=0)
    groups = pd.read_csv("samples.csv", index_col=0).loc[betas.columns, "group"]
    about = "\t".join(f'"group: {group}"' for group in groups)
    text = (
        f"!Series_title\tBlood\n!Sample_characteristics_ch1\t{about}\n!series_matrix_table_begin\n"
    )
    text += betas.to_csv(sep="\t", index_label="ID_REF") + "!series_matrix_table_end\n"
    for name in "betas.csv", "samples.csv":
        Path(name).write_text(text)
    status, said = run()
    assert status == 0, said
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.read_csv("plain.csv"))


def test_pairs_give_the_mean_difference_within_a_person(run):
    betas = random_betas([f"2099000001_R0{row}C01" for row in range(1, 9)], probes=5)
    betas.to_csv("betas.csv")
    rows = [f",P{(at - 1) // 2},{(at - 1) % 2},2099000001,R0{at}C01" for at in range(8, 0, -1)]
    header = "[Header],,,,\n[Data],,,,\nSample_Name,person,group,Sentrix_ID,Sentrix_Position\n"
    Path("samples.csv").write_text(header + "\n".join(rows))
    status, said = run("--subject", "person")
    assert status == 0 and "within each person" in said, said
    m = np.log2(betas / (1 - betas)).to_numpy()
    np.testing.assert_allclose(pd.read_csv("out.csv")["effect"], (m[:, 1::2] - m[:, ::2]).mean(1))


def test_one_r_file_can_hold_the_betas_and_the_samples(run):
    run(output="plain.csv")
    tables = {name: pd.read_csv(f"{name}.csv") for name in ("betas", "samples")}
    for table in tables.values():
        for name in table.select_dtypes(exclude="number"):
            table[name] = table[name].astype("string[python]")
    rdata.write_rda("study.RData", tables)
    status, said = run(files=["study.RData"] * 2)
    assert (status, "--sheet" in said) == (2, True), said
    assert run("--sheet", "betas", files=["study.RData"] * 2)[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.read_csv("plain.csv"))


def test_a_matrix_that_r_saved_is_read_by_its_dimnames(real_data):
    from crosscohort.chapters.methylation.betas import open_betas
    from crosscohort.chapters.methylation.gse42861 import SERIES

    source = open_betas(real_data / SERIES, sheet="GSE42861small$Y")
    (block,) = source.readings(source.samples, 0.001)
    assert block.shape == (500, 658) and block.index.str.startswith("cg").all()
