"""Advice in an error works where it is shown."""

import sys

import pytest

from crosscohort import cli
from crosscohort.errors import UserError
from crosscohort.tables.readers import asv_table
from crosscohort.tables.table import Context


@pytest.mark.parametrize(
    ("command", "shown"),
    [("run", ""), ("predict", " (--absent)")],
)
def test_an_option_is_named_only_by_a_command_that_has_it(monkeypatch, capfd, command, shown):
    def fail(*_, **__):
        raise UserError("Set `absent` (--absent), or `subject_scope` (--subject-scope cohort).")

    monkeypatch.setattr(type(cli.app), "__call__", fail)
    monkeypatch.setattr(sys, "argv", ["crosscohort", command])
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert capfd.readouterr().err == f"Error: Set `absent`{shown}, or `subject_scope`.\n"


def test_a_sample_sheet_takes_the_options_that_its_errors_name(tmp_path):
    runs = range(30)
    counts = "".join(f"r{run},{1000 + run},5\n" for run in runs)
    (tmp_path / "asv.csv").write_text(f"run,{'ACGT' * 6},{'TTGA' * 6}\n{counts}")
    ages = "".join(f"r{run},{40 + run if run else 'égaré'}\n" for run in runs)
    (tmp_path / "sheet.csv").write_bytes(f"run,age\n{ages}".encode("cp1252"))

    def read(**keys):
        options = asv_table.Options(path="asv.csv", samples="sheet.csv", **keys)
        return asv_table.read(options, Context(tmp_path))

    assert "`sentinels`" in read().attachments["problems"]["age"]
    assert read(encoding="cp1252", sentinels=["égaré"]).frame["age"].count() == 29
