import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crosscohort.cli import main
from tests.methylation_files import export

FROZEN = Path(__file__).parents[1] / "stats" / "limma"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    shutil.copy(FROZEN / "gaps_betas.csv", tmp_path / "betas.csv")
    pd.read_csv(FROZEN / "samples.csv").iloc[::-1].to_csv(tmp_path / "samples.csv", index=False)
    monkeypatch.chdir(tmp_path)

    def run(*options, output="out.csv"):
        command = ["methylation", "betas.csv", "samples.csv", "--group", "group"]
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
