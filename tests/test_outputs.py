import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from crosscohort.cache import file_digest
from crosscohort.errors import UserError
from crosscohort.files import write_text
from crosscohort.outputs import Outputs


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "study"


def contents(folder):
    found = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    return {name: p.read_text() for name, p in found.items() if ".crosscohort" not in name}


def test_an_owner_replaces_and_clears_only_its_own(folder):
    write_text(folder / "tables/01-mine.csv", "mine")
    for text in ("first", "second"):
        Outputs(folder).write_text(folder / "tables/01-a.csv", text, "01")
    Outputs(folder).write_text(folder / "figures/01-a.svg", "figure", "01")
    Outputs(folder).write_text(folder / "tables/02-a.csv", "other", "02")
    assert contents(folder)["tables/01-a.csv"] == "second"
    Outputs(folder).clear("01")
    assert contents(folder) == {"tables/01-mine.csv": "mine", "tables/02-a.csv": "other"}
    assert Outputs(folder).owners() == {"02"} and not (folder / "figures").exists()


@pytest.mark.parametrize("edited", [False, True])
def test_a_users_file_is_neither_replaced_nor_removed(folder, edited):
    outputs, path = Outputs(folder), folder / "summary.json"
    if edited:
        outputs.write_text(path, "ours", "run")
    write_text(path, "mine")
    with pytest.raises(UserError, match="summary.json .* not replaced"):
        outputs.write_text(path, "new", "run")
    with pytest.raises(UserError, match="not replaced"):
        outputs.make_way([path])
    outputs.clear("run")
    assert contents(folder) == {"summary.json": "mine"}
    outputs.write_text(path, "mine", "run")


def test_a_failed_write_changes_nothing(folder):
    outputs = Outputs(folder)
    outputs.write_text(folder / "a.csv", "old", "01")
    with pytest.raises(ZeroDivisionError), outputs.writing(folder / "a.csv", "01") as scratch:
        scratch.write_text("half")
        raise ZeroDivisionError
    assert contents(folder) == {"a.csv": "old"} and not scratch.exists()


def test_a_run_killed_between_record_and_file_can_go_on(folder, monkeypatch):
    Outputs(folder).write_text(folder / "a.csv", "old", "01")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(shutil, "move", lambda *_: 1 / 0)
        Outputs(folder).write_text(folder / "a.csv", "new", "01")
    Outputs(folder).write_text(folder / "a.csv", "newer", "01")
    assert contents(folder) == {"a.csv": "newer"}


def test_links_and_a_forged_record_reach_nothing_outside(folder, tmp_path):
    write_text(outside := tmp_path / "elsewhere/a.csv", "mine")
    folder.mkdir()
    (folder / "tables").symlink_to(outside.parent)
    (folder / "link.csv").symlink_to(outside)
    (folder / "dangling.csv").symlink_to(tmp_path / "absent")
    names = [str(outside), "../elsewhere/a.csv", "tables/a.csv", "link.csv", "", ".", "a\0"]
    entry = {"owner": "01", "sha256": [file_digest(outside), ""]}
    record = json.dumps({"written": dict.fromkeys(names, entry)})
    write_text(folder / ".crosscohort/files.json", record)
    for name in ("tables/a.csv", "tables/b.csv", "link.csv", "dangling.csv", "../b.csv"):
        with pytest.raises(UserError):
            Outputs(folder).write_text(folder / name, "new", "01")
    Outputs(folder).clear("01")
    assert contents(outside.parent) == {"a.csv": "mine"} and (folder / "link.csv").is_symlink()


@pytest.mark.parametrize("damage", ["", "[]", '{"written": {"a.csv": 3}}'])
def test_a_damaged_record_owns_nothing(folder, damage):
    Outputs(folder).write_text(folder / "a.csv", "ours", "01")
    write_text(folder / ".crosscohort/files.json", damage)
    Outputs(folder).clear("01")
    assert contents(folder) == {"a.csv": "ours"}


def test_a_file_where_a_folder_is_needed(folder):
    write_text(folder, "mine")
    with pytest.raises(UserError, match="is a file"):
        Outputs(folder).clear("01")


def test_writers_at_once_are_all_recorded(folder):
    def write(n):
        Outputs(folder).write_text(folder / f"{n}.csv", "x", str(n))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(16)))
    assert Outputs(folder).owners() == set(map(str, range(16)))


def test_a_built_folder_goes_in_among_other_files_or_not_at_all(folder, tmp_path):
    def install(**pages):
        shutil.rmtree(tmp_path / "built", ignore_errors=True)
        for name, text in pages.items():
            write_text(tmp_path / "built" / name, text)
        Outputs(folder).install(tmp_path / "built", folder / "html", "site")

    write_text(folder / "html/mine", "mine")
    install(index="1", old="1")
    install(index="2", new="2")
    with pytest.raises(UserError, match="mine"):
        install(index="3", mine="3")
    assert contents(folder / "html") == {"mine": "mine", "index": "2", "new": "2"}
    assert Outputs(folder).is_complete("site")
    (folder / "html/new").unlink()
    assert not Outputs(folder).is_complete("site")


def test_results_without_a_record_are_set_aside_once(folder):
    record = json.dumps({"run": {}, "inputs": {}, "shown": []})
    before = {"results/03_a.json": record, "report.html": "old", "tables/03-mine.csv": "mine"}
    for name, text in before.items():
        write_text(folder / name, text)
    for name in ("results/03_a.json", "report.html"):
        Outputs(folder).write_text(folder / name, "new", "03")
    assert contents(folder / "earlier-run") == {"results/03_a.json": record, "report.html": "old"}
    assert contents(folder)["tables/03-mine.csv"] == "mine"
    write_text(folder / "report.html", "edited")
    with pytest.raises(UserError, match="not replaced"):
        Outputs(folder).write_text(folder / "report.html", "newer", "03")
