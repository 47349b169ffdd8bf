import csv
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from crosscohort.errors import UserError
from crosscohort.tables.formats import delimited, plain
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import read_frame, tidy_frame, write_frame

CLEAN = "id,cohort,status,age,crp\n007,NA,case,61,0.5\n008,EU,control,47,12.25\n010,EU,case,55,\n"
EXPECTED = {
    "id": ["007", "008", "010"],
    "cohort": ["NA", "EU", "EU"],
    "status": ["case", "control", "case"],
    "age": [61, 47, 55],
    "crp": [0.5, 12.25, None],
}
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv", text=("id", "cohort"), numeric=None, **form):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_frame(path, text=text, numeric=numeric, form=Form(**form))

    return write_and_read


FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",\n", ",NA\n").replace(",", " "),
    "padded": CLEAN.replace(",", ", ").replace("control", '"control"'),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Nine studies,,,,\n,,,,\n" + CLEAN,
    "comments": "# exported, by, the, lab, system\n" + CLEAN + "# end\n",
    "group headings": "Who,,What,Measured,\n" + CLEAN,
    "empty rows": HEADER + "\n" + ROWS[0] + "   \n,,,,\n" + "".join(ROWS[1:]) + ",,,,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": HEADER + "".join(ROWS).replace("\n", ",\n"),
    "totals": CLEAN + "Total,,,163,12.75\n",
    "concatenated": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "missing marks": CLEAN.replace("55,", "55,#DIV/0!"),
    "full-width digits": CLEAN.replace("61", "\uff16\uff11"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_saving_gives_the_same_table(read, form):
    assert cells(read(FORMS[form])) == EXPECTED


def test_compressed_and_other_encodings(read):
    assert cells(read(gzip.compress(CLEAN.encode()), "table.csv.gz")) == EXPECTED
    accented = CLEAN.replace("EU", "Zürich")
    for encoding in ("utf-8", "cp1252", "utf-16"):
        assert read(accented.encode(encoding))["cohort"][1] == "Zürich"
    late = CLEAN + ROWS[0] * 40_000 + "011,Zürich,case,1,2\n"
    frame = read(late.encode("cp1252"))
    assert frame["cohort"].iloc[-1] == "Zürich" and "cp1252" in frame.attrs["notes"][0]
    assert (
        read(CLEAN.replace("EU", "Łódź").encode("cp1250"), encoding="cp1250")["cohort"][1] == "Łódź"
    )
    with pytest.raises(UserError, match="not utf-8 text"):
        read(accented.encode("cp1252"), encoding="utf-8")


def test_r_header_without_an_index_name(read):
    frame = read('"age"\t"crp"\n"01"\t61\t0.5\n"02"\t47\t1.5\n', "table.txt")
    assert cells(frame) == {"row_names": ["01", "02"], "age": [61, 47], "crp": [0.5, 1.5]}


def test_features_in_rows(read):
    frame = read("gene,007,008\n1,1.5,2\nB,3,\n", transpose=True)
    assert cells(frame) == {"row_names": ["007", "008"], "1": [1.5, 2], "B": [3, None]}
    mixed = read("name;s1;s2\ncohort;NA;EU\ncrp;0,5;<2\n", transpose=True)
    assert cells(mixed) == {"row_names": ["s1", "s2"], "cohort": ["NA", "EU"], "crp": [0.5, 1]}


def test_separators_inside_cells_do_not_mislead(read):
    frame = read("taxon,s1\nk;p;c;o,1\nk;p;c;x,2\n")
    assert cells(frame) == {"taxon": ["k;p;c;o", "k;p;c;x"], "s1": [1, 2]}


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["<0.5", "2.5", "> 100", "4"], [0.25, 2.5, 100, 4]),
        (["1,234.5", "12", "\u22123"], [1234.5, 12, -3]),
        (["1.234,5", "1\u00a0000", "<0,5", "2"], [1234.5, 1000, 0.25, 2]),
        (["1.5", "-", "n/a", "2"], [1.5, None, None, 2]),
        (["<40", "40-60", ">60"], ["<40", "40-60", ">60"]),
        (["0", "1", "2", ">2"], ["0", "1", "2", ">2"]),
        (["1", "2", "3a", "3b"], ["1", "2", "3a", "3b"]),
        (["None", "NA", "+", "-"], ["None", None, "+", "-"]),
        (["00501", "10001"], ["00501", "10001"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["01/02/2024", "13/02/2024"], ["01/02/2024", "13/02/2024"]),
    ],
)
def test_values(read, written, values):
    frame = read("id\tx\n" + "".join(f"s{n}\t{cell}\n" for n, cell in enumerate(written)))
    assert cells(frame)["x"] == values


def test_a_detection_limit_is_reported(read):
    notes = read("id,crp\na,<0.5\nb,2\n").attrs["notes"]
    assert notes == ["A value written <x was read as half of x in 'crp'."]


def test_a_sentinel_is_found_however_it_is_written(read):
    frame = read("id,arm\na,1.0\nb,-9.0\nc,-9\n", sentinels=[-9], categorical=["arm"])
    assert cells(frame)["arm"] == ["1", None, None]
    frame = read("id;crp\na;1,5\nb;-9,0\nc;-9\n", sentinels=[-9])
    assert cells(frame)["crp"] == [1.5, None, None]
    assert "Sentinel codes became missing values in 'crp'." in frame.attrs["notes"]


def test_ambiguous_numbers_stop_unless_something_settles_them(read):
    doubtful = "id;count\na;12\nb;1.234\n"
    with pytest.raises(UserError, match=r"line 3: 'count' holds '1\.234'.*1\.234 or 1234.*decimal"):
        read(doubtful)
    assert read(doubtful, decimal=".")["count"][1] == 1.234
    assert read(doubtful, decimal=",")["count"][1] == 1234
    assert read("id;count;crp\na;12;0,5\nb;1.234;1\n")["count"][1] == 1234
    assert read('id,count,crp\na,12,0.5\nb,"1,234",1\n')["count"][1] == 1234
    assert read("id,count\na,12\nb,1.234\n")["count"][1] == 1.234


def test_a_stray_word_is_named_with_its_line_however_late(read):
    table = "Title\n\nid,crp\n" + "".join(f"s{n},{n}.5\n" for n in range(900)) + "  \nz,clotted\n"
    with pytest.raises(UserError, match="line 905: 'crp' holds 'clotted'"):
        read(table)
    assert read(table, sentinels=["Clotted"])["crp"].isna().sum() == 1
    assert "line 905" in read(table, numeric=()).attrs["problems"]["crp"]
    with pytest.raises(UserError, match="line 2: 'crp' holds 'high'"):
        read("id,crp\na,high\n", numeric=["CRP"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (CLEAN + "011,EU,ca", "line 5 has 3 fields"),
        (CLEAN + "011,EU,case,50,1,5\n", "line 5 has 6 fields"),
        ('id,x,note\na,1,"5 ft\nb,2,ok\nc,3,ok\n', "quote on line 2"),
        ("id   x   y\na    1   2\nb    2   3\n", "lined up with spaces"),
        ("id,cohort,cohort\na,1,2\n", "different columns are named 'cohort'"),
        (CLEAN.replace("0.5", "-Inf"), "line 2: 'crp' holds '-inf'"),
        ("id,x\na,0.5\nb,(0.7)\nc,(1.2)\n", r"line 3: 'x' holds '\(0.7\)'"),
        (HEADER + ",,,years,mg/L\n" + "".join(ROWS), "line 2.*units"),
        ("id,x\n" + "".join(f"s{n},{n} kg\n" for n in range(20)), "line 2: 'x' holds '0 kg'"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta", "sas7bdat", "csv.gz"])
def test_a_damaged_file_is_a_clear_error(read, suffix):
    with pytest.raises(UserError, match=f"table.{suffix}"):
        read(CLEAN, f"table.{suffix}")


def test_limits(tmp_path):
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 1000))
    with pytest.raises(UserError, match="limit is 1,000 cells"):
        read_frame(path, most_cells=1000)
    with pytest.raises(UserError, match="larger than the limit"):
        read_frame(path, most_cells=100)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta", "xpt", "tsv.gz"])
def test_formats(read, tmp_path, suffix):
    frame, path = read(CLEAN), tmp_path / f"saved.{suffix}"
    writers = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta}
    writers["xpt"] = pyreadstat.write_xport
    writers.get(suffix, write_frame)(frame, str(path))
    assert cells(read(None, path.name)) == EXPECTED


def test_value_labels(read, tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"sex": [1.0, 2.0], "drinks": [3.0, -9.0]}),
        str(tmp_path / "survey.sav"),
        variable_value_labels={"sex": {1: "male", 2: "female"}, "drinks": {-9: "refused"}},
    )
    frame = read(None, "survey.sav", sentinels=[-9])
    assert cells(frame) == {"sex": ["male", "female"], "drinks": [3, None]}


def test_workbook_sheets_titles_and_merged_cells(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["variable", "meaning"], ["crp", "mg/L"]):
        book.active.append(row)
    sheet = book.create_sheet("Data")
    for row in (["Our study"], [], [None, "id", "cohort", "crp"], [None, 7, "A", 1.5]):
        sheet.append(row)
    sheet.append([None, 8, None, "<1"])
    sheet.merge_cells("C4:C5")
    book.save(tmp_path / "book.xlsx")
    expected = {"id": ["7", "8"], "cohort": ["A", "A"], "crp": [1.5, 0.5]}
    assert cells(read(None, "book.xlsx")) == expected
    assert list(read(None, "book.xlsx", sheet="Sheet")) == ["variable", "meaning"]
    with pytest.raises(UserError, match="several sheets.*'Sheet', 'Data'"):
        read(None, "book.xlsx", text=())


def test_a_far_off_cell_is_refused_before_the_sheet_is_opened(read, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ALL100000"] = "id", 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(UserError, match="100,000 rows or more of 1,000 columns"):
        read(None, "book.xlsx")


def test_a_table_in_memory_is_typed_alike_and_left_unchanged():
    frame = pd.DataFrame({"id": [7.0, 8.0], "crp": ["<1", 2], "arm": pd.Categorical([1, 2])})
    assert cells(tidy_frame(frame, text=["id"])) == {
        "id": ["7", "8"],
        "crp": [0.5, 2],
        "arm": ["1", "2"],
    }
    assert frame["crp"][0] == "<1"


def test_formulas_stay_text_and_come_back_unchanged(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "@sum", "-", "a,b"], "x": [-1.5, 2, np.pi, 4]})
    for name in ("out.csv", "out.xlsx"):
        write_frame(frame, tmp_path / name)
        pd.testing.assert_frame_equal(read_frame(tmp_path / name), frame)
    with (tmp_path / "out.csv").open() as stream:
        assert [row[0] for row in csv.reader(stream)] == ["'=name", "'=1+1", "'@sum", "-", "a,b"]
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(UserError, match="too large"):
        write_frame(pd.DataFrame(np.zeros((1, 20_000))), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_pandas_own_types():
    frame = pd.DataFrame({"band": pd.cut([1, 3], [0, 2, 4]), "stay": pd.to_timedelta([36, 0], "h")})
    assert cells(tidy_frame(frame)) == {"band": ["(0, 2]", "(2, 4]"], "stay": [1.5, 0]}


@pytest.mark.parametrize("seed", range(30))
def test_a_file_reads_the_same_above_and_below_the_size_for_the_scan(read, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(600, 3)) * 10.0 ** rng.integers(-4, 9, (600, 3))
    rows = [
        [f"s{at}", f"{a:.4f}", '"A, B"', f"{b:.9e}", f"{c:.0f}"]
        for at, (a, b, c) in enumerate(numbers)
    ]
    usual = ["", "NA", "-0.0", "5.", "007", "1E+3"]
    unusual = ["nan", ".5", "+1", "1e400", "1e", "-", "0.12345678901234567", '"1"', '"a""b"', "1,2"]
    cell = [*usual, *unusual][seed % 16]
    rows[-rng.integers(1, 9)][rng.choice([1, 3, 4]) if seed < 16 else 2] = cell
    ending = "\r\n" if seed % 3 else "\n"
    content = ending.join(["id,a,cohort,b,c", *map(",".join, rows), *[""] * (seed % 2)])

    def outcome():
        try:
            return repr(cells(read(content, numeric=())))
        except UserError as error:
            return str(error)

    expected, scanned, scan = outcome(), [], plain.scan
    monkeypatch.setattr(delimited, "SCANNED_BYTES", 0)
    monkeypatch.setattr(plain, "scan", lambda *all_: scanned.append(scan(*all_)) or scanned[-1])
    assert outcome() == expected
    assert scanned[0] or cell in unusual
