"""Results are keyed by what their inputs hold."""

import os

import pandas as pd
import pytest

from crosscohort import cache, results
from crosscohort.files import write_json, write_text
from crosscohort.outputs import Outputs
from crosscohort.tables.table import Context


@pytest.fixture
def folder(tmp_path):
    for name, text in {"data/a/one.txt": "1", "data/two.txt": "2", "other/three.txt": "3"}.items():
        write_text(tmp_path / name, text)
    (tmp_path / "data/linked").symlink_to(tmp_path / "other")
    (tmp_path / "data/loop").symlink_to(tmp_path / "data")
    (tmp_path / "current.txt").symlink_to(tmp_path / "data/two.txt")
    return tmp_path


def record(folder, context):
    values = dict.fromkeys(["answer", "facts", "tasks", "shown", "run"]) | {
        "inputs": context.inputs
    }
    write_json(results.record_path(folder / ".study", "03"), values)


def is_current(folder):
    return results.read_record(folder / ".study", "03") is not None


def rewrite_keeping_size_and_time(path):
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("9")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def repoint(link, target):
    link.unlink()
    link.symlink_to(target)


CHANGES = {
    "same size and time": (
        "current.txt",
        lambda f: rewrite_keeping_size_and_time(f / "data/two.txt"),
    ),
    "repointed link": ("current.txt", lambda f: repoint(f / "current.txt", f / "data/a/one.txt")),
    "removed": ("current.txt", lambda f: (f / "data/two.txt").unlink()),
    "deep in a folder": ("data", lambda f: rewrite_keeping_size_and_time(f / "data/a/one.txt")),
    "in a linked folder": ("data", lambda f: write_text(f / "other/three.txt", "9")),
    "renamed": ("data", lambda f: (f / "data/two.txt").rename(f / "data/zwei.txt")),
    "arrived": ("later", lambda f: write_text(f / "later/reads.fastq", "@")),
}


@pytest.mark.parametrize("tick", [0, 60], ids=["old files", "new files"])
@pytest.mark.parametrize("case", CHANGES)
def test_a_changed_input_is_noticed(folder, monkeypatch, case, tick):
    monkeypatch.setattr(cache, "CLOCK_TICK_SECONDS", tick)
    name, change = CHANGES[case]
    (context := Context(folder)).depend_on(folder / name)
    record(folder, context)
    assert is_current(folder)
    change(folder)
    assert not is_current(folder)


def test_a_file_that_changes_while_a_chapter_runs_is_noticed(folder):
    (context := Context(folder)).path("current.txt").write_text("9")
    context.path("current.txt")
    record(folder, context)
    assert not is_current(folder)


def test_the_same_content_is_current_whatever_else_happens(folder):
    (context := Context(folder)).path("data")
    record(folder, context)
    write_text(folder / "data/two.txt", "2")
    write_text(folder / "data/.DS_Store", "")
    Outputs(folder / "data/runs/s").write_text(folder / "data/runs/s/report.html", "", "run")
    assert is_current(folder)


def test_untouched_files_are_not_read_again(folder, monkeypatch):
    monkeypatch.setattr(cache, "CLOCK_TICK_SECONDS", 0)
    (context := Context(folder)).path("data")
    record(folder, context)
    monkeypatch.delattr(cache, "file_digest")
    assert is_current(folder)


def test_a_parsed_table_follows_its_file_its_name_and_its_options(folder):
    calls = []

    def parse(path, option):
        calls.append(path)
        return pd.DataFrame({"text": [path.stem + path.read_text() + str(option.sum())]})

    def parsed(name, middle=0):
        option = pd.Series([0] * 500 + [middle] + [0] * 500)  # Its repr leaves out the middle.
        context = Context(cache=cache.Cache(folder / ".cache"))
        return context.parsed(parse, [folder / name], option).text.item()

    assert [parsed("data/two.txt"), parsed("data/two.txt"), len(calls)] == ["two20", "two20", 1]
    assert [parsed("current.txt"), parsed("data/two.txt", 1)] == ["current20", "two21"]
    rewrite_keeping_size_and_time(folder / "data/two.txt")
    assert parsed("data/two.txt") == "two90"
