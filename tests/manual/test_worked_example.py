"""The worked example, on the real workbook if it is there, and otherwise on a simulated one."""

import json
import os
import re
import shutil
from pathlib import Path

from crosscohort.book import runner, site
from crosscohort.datasets.loris import WORKBOOK
from tests.manual.examples import ROOT, run_page
from tests.manual.files import write_workbook

PAGE = ROOT / "book/manual/worked-example.md"


def test_from_a_workbook_to_a_revised_paper(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if real := os.environ.get("CROSSCOHORT_DATA"):
        shutil.copyfile(Path(real, WORKBOOK), "AllData.xlsx")
    else:
        write_workbook("AllData.xlsx")
    executed, execute = [], runner.execute

    def counted(study, chapter, jobs):
        executed.append(chapter[:2])
        execute(study, chapter, jobs)

    monkeypatch.setattr(runner, "execute", counted)
    # The site is slow to build, and has tests of its own.
    monkeypatch.setattr(site, "build_site", lambda studies, output: output)
    quoted = run_page(PAGE, with_kernels=True)

    assert executed == ["01", "03", "08", "15", "16"]
    folder = Path("runs/response")
    files = re.findall(r"(?m)^\| `([\w/.-]*[/.][\w/.-]*)` \|", PAGE.read_text(encoding="utf-8"))
    assert len(files) == 5 and all((folder / file).exists() for file in files)
    assert Path("validation.html").is_file()

    summary = json.loads((folder / "summary.json").read_bytes())
    (_, evaluated), (_, validated), _ = quoted
    assert f"an AUC of {summary['tasks']['main']['headline']['value']:.2f} (" in evaluated
    assert f"an AUC of {summary['facts']['external_auc']:.2f} (" in validated
    assert any(name.startswith("post_hoc_") for name in summary["facts"])
    for shown, printed in quoted if real else ():
        for paragraph in shown.split("\n\n"):
            assert " ".join(paragraph.split()) in " ".join(printed.split())
