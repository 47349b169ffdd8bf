"""Write one table in each tool's layout, and read the same table back."""

import gzip
import json
import struct
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
import rdata
from typer.testing import CliRunner

import crosscohort
from crosscohort.cli import app
from crosscohort.errors import UserError
from crosscohort.tables.build import build_dataset
from crosscohort.tables.formats import delimited
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import read_frame, read_samples, typed
from crosscohort.tables.matching import find_samples
from crosscohort.tables.readers import reader
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Context
from tests.tables import layouts

ROLES = {"outcome": "status", "positive": "case", "cohort": "site"}
OPTIONS = [f"--{key}={value}" for key, value in ROLES.items()]
QUICK = ["--model", "logistic", "--jobs", "1", "--offline"]


def read(kind, folder, **options):
    return reader(kind).read(reader(kind).Options.parse(options), Context(folder, text={"site"}))


def joined(folder, sheet, path, **block):
    sheet.to_csv(folder / "sheet.csv", index=False)
    return read(
        "table", folder, path="sheet.csv", blocks={"features": {"path": str(path), **block}}
    )


def predictors(table, **roles):
    return build_dataset(table, Roles.parse(ROLES | roles), guarded=False).features


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("write", layouts.WITH_NAMES)
def test_named_features_come_back_as_written(tmp_path, write, seed):
    sheet, counts = layouts.simulated(seed)
    found = predictors(joined(tmp_path, sheet, write(tmp_path, counts)))
    assert found.to_dict("list") == counts.T.to_dict("list")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("write", layouts.WITH_LINEAGES)
def test_taxa_come_back_at_one_rank(tmp_path, write, seed):
    sheet, counts = layouts.simulated(seed)
    path, shares = write(tmp_path, counts), (counts / counts.sum()).T.reset_index(drop=True)
    by_default = predictors(joined(tmp_path, sheet, path)).to_numpy()
    fractions = by_default / by_default.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.sort(fractions), np.sort(shares))
    by_reader = read("metaphlan", tmp_path, path=str(path), samples="sheet.csv")
    for table in (joined(tmp_path, sheet, path, rank="species"), by_reader):
        pd.testing.assert_frame_equal(predictors(table), shares, check_like=True)


@pytest.mark.parametrize("write", [layouts.qza, layouts.metaphlan_3, layouts.mothur])
def test_every_command_needs_only_the_files_names(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    sheet, counts = layouts.simulated(0, samples=36)
    # A sample without features comes first, so that later rows lose their places.
    pd.concat([sheet[:1].assign(sample="lost"), sheet]).to_csv("sheet.csv", index=False)
    files = ["sheet.csv", "--features", path := write(tmp_path, counts)]
    rank = [] if write is layouts.mothur else ["--rank", "genus"]
    said = command("evaluate", *files, *rank, *OPTIONS, *QUICK, "--json", "--save-model", "model")
    assert json.loads(said)["predictors"] == (3 if rank else len(counts))
    command("init", *files, *OPTIONS, "-o", "my.yml")
    assert crosscohort.Study.load("my.yml").task().data.features.shape == (36, len(counts))

    genera = counts.groupby(counts.index.str.split().str[0]).sum() / counts.sum()
    expected = crosscohort.load_model("model").score((genera if rank else counts).T).table
    for arguments in (files, [path]):
        command("predict", "model", *arguments, "--output", "out.csv", "--reasons", "0")
        found = pd.read_csv("out.csv")["probability"]
        np.testing.assert_allclose(np.sort(found), np.sort(expected["probability"]), 1e-5)
    command("validate", *files, "--model", "model", *OPTIONS, "--predictions", "out.csv", "--json")
    np.testing.assert_allclose(pd.read_csv("out.csv")["probability"], expected["probability"], 1e-5)


def test_a_model_of_fractions_is_not_given_counts(tmp_path):
    sheet, counts = layouts.simulated(0, samples=36)
    counts = pd.concat([counts.rename(index=f"OTU{at} {{}}".format) + at for at in range(3)])
    shares = (counts / counts.sum()).T.reset_index(drop=True)
    frame = pd.concat([sheet, shares], axis=1)
    model = crosscohort.evaluate(frame, **ROLES, model="logistic", jobs=1).save(tmp_path / "model")
    scores = model.score(model.read(layouts.text(tmp_path / "counts.tsv", counts)))
    np.testing.assert_allclose(
        scores.table["probability"], model.score(shares).table["probability"]
    )


def test_bookkeeping_may_still_be_excluded(tmp_path):
    sheet, counts = layouts.simulated(0)
    table = joined(tmp_path, sheet, layouts.mothur(tmp_path, counts), id="Group")
    assert list(predictors(table, exclude=["label", "numOtus"])) == list(counts.index)


def test_taxa_with_one_name_stay_apart(tmp_path):
    sheet, counts = layouts.simulated(0)
    path = layouts.bracken_merged(tmp_path, counts[:3].set_axis(["Dorea", "Dorea", "Blautia"]))
    assert list(predictors(joined(tmp_path, sheet, path))) == ["Dorea (0)", "Dorea (1)", "Blautia"]


def test_ids_may_be_in_any_column_and_the_first_keeps_its_type(tmp_path):
    sheet, counts = layouts.simulated(0)
    sheet.insert(0, "bmi", np.linspace(20, 31, 12) + 0.5)
    table = joined(tmp_path, sheet, layouts.samples_in_rows(tmp_path, counts))
    assert table.frame["bmi"].tolist() == sheet["bmi"].tolist()
    assert table.frame[counts.index[0]].tolist() == counts.iloc[0].tolist()


def test_row_numbers_never_join_samples_whose_names_differ(tmp_path):
    sheet, counts = layouts.simulated(0)
    path = layouts.saved_row_numbers(tmp_path, counts.add_prefix("other"))
    with pytest.raises(UserError, match="No sample matches"):
        joined(tmp_path, sheet.reset_index(names=""), path)


def test_numbered_taxa_are_not_taken_for_numbered_samples(tmp_path):
    sheet, _ = layouts.simulated(0)
    counts = pd.DataFrame(np.arange(40 * 12).reshape(40, 12)).rename_axis("OTU")
    table = joined(
        tmp_path, sheet.assign(sample=range(12)), layouts.text(tmp_path / "t.tsv", counts)
    )
    assert predictors(table).to_numpy().tolist() == counts.T.to_numpy().tolist()


def test_bytes_in_place_of_text_are_a_clear_error(tmp_path):
    pd.DataFrame({"id": [b"\xff", b"\xfe"], "x": [1, 2]}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(UserError, match="cannot be read"):
        read_frame(tmp_path / "t.parquet")


def test_a_longer_name_is_not_a_suffix_when_others_match_as_they_are():
    sheet = pd.DataFrame({"id": ["S1", "S2", "S3", "S10"]})
    assert find_samples(sheet, {"header": ["S10", "S2", "S1_b"]}, None).rows.tolist() == [
        -1,
        1,
        -1,
        0,
    ]
    assert find_samples(sheet, {"header": ["S10.txt", "S2.txt", "S1.txt"]}, None).rows.tolist() == [
        2,
        1,
        -1,
        0,
    ]
    with pytest.raises(UserError, match="'S1', 'S2'.*'S1_R1', 'S1_R2'"):
        find_samples(sheet, {"header": ["S1_R1", "S1_R2"]}, None)


def test_an_illumina_sheet_names_arrays_in_two_columns(tmp_path):
    rows = [f"P{at},case,20999000000{at // 2},R0{at % 2 + 1}C01\n" for at in range(4)]
    above = "[Header],,,\nDate,1,2,3\n\n[Data],,,\nSample_Name,Group,Sentrix_ID,Sentrix_Position\n"
    (path := tmp_path / "sheet.csv").write_text(above + "".join(rows) + "[Notes],,,\na,b\n")
    arrays = [f"X20999000000{at // 2}_R0{at % 2 + 1}C01" for at in (3, 2, 1, 0)]
    assert find_samples(read_samples(path), {"header": arrays}, None).rows.tolist() == [3, 2, 1, 0]


CLINIC = pd.DataFrame(
    {
        "id": [f"S{at}" for at in range(8)],
        "site": ["Zürich, CH", "Lyon"] * 4,
        "status": ["case"] * 4 + ["control"] * 4,
        "crp": np.arange(8) + 0.5,
        "note": ["a, b, c,\nd, e", *["none"] * 7],
    }
)
TABBED = CLINIC.to_csv(sep="\t", index=False, lineterminator="\n")
HEADER, BODY = TABBED.split("\n", 1)
TYPES = "\n#q2:types\tcategorical\tcategorical\tnumeric\tcategorical\n"
EXPORTS = {
    "windows csv": CLINIC.to_csv(index=False).encode("cp1252"),
    "unicode text": TABBED.encode("utf-16"),
    "qiime 2": (HEADER + TYPES + BODY + "#S9\tLyon\tcase\t1\tnone\n").encode(),
    "qiime 1": ("#SampleID" + HEADER[2:] + "\n#A comment\n" + BODY).encode(),
    "write.table": CLINIC.set_index("id").to_csv(sep=" ", quoting=2, index_label=False).encode(),
    "lefse": CLINIC.iloc[:, [2, 1, 0, 3]].T.to_csv(sep="\t", header=False).encode(),
    "lefse with ids first": CLINIC.iloc[:, :4].T.to_csv(sep="\t", header=False).encode(),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_exports_give_the_same_samples(tmp_path, export):
    (path := tmp_path / "table.txt").write_bytes(EXPORTS[export])
    names = ["site", "status", "crp"]
    assert read_frame(path, text=["site"])[names].to_dict("list") == CLINIC[names].to_dict("list")


def test_a_sample_may_be_called_number_7_and_qiime_may_call_numbers_categories(tmp_path):
    (path := tmp_path / "table.tsv").write_text("tube\tx\na\t1\n#7\t2\nb\t3\n#N/A\t4\n")
    assert read_frame(path)["x"].tolist() == [1, 2, 3, 4]
    path.write_text("id\tward\n#q2:types\tcategorical\na\t1\nb\t2\n")
    assert read_frame(path)["ward"].tolist() == ["1", "2"]


def test_redcaps_repeated_labels_are_no_predictors_and_no_outcome(tmp_path):
    rows = [
        f"{'AB'[at % 2]},{'case' if at % 3 else 'no'},{at / 7},{at % 2},2\n" for at in range(30)
    ]
    (tmp_path / "t.csv").write_text("site,status,x,Complete?,Complete?\n" + "".join(rows))
    table = read("table", tmp_path, path="t.csv")
    assert list(build_dataset(table, Roles.parse(ROLES)).features) == ["x"]
    with pytest.raises(UserError, match="Different columns are named"):
        predictors(table, outcome="Complete?")


def test_a_series_matrix_describes_its_own_samples(tmp_path):
    lines = [
        "!Series_title\tSimulated",
        '!Sample_characteristics_ch1\t"site: A"\t"status: control"',
        '!Sample_characteristics_ch1\t"status: case"\t"site: B"',
        "!series_matrix_table_begin\nID_REF\tGSM1\tGSM2\ncg1\t0.5\tnull\n!series_matrix_table_end",
    ]
    (path := tmp_path / "series.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    assert read_samples(path).to_numpy().tolist() == [
        ["GSM1", "A", "case"],
        ["GSM2", "B", "control"],
    ]
    assert list(read_frame(path)) == ["ID_REF", "GSM1", "GSM2"]
    assert list(read_frame(path, text=["site"])) == ["row_names", "site", "status", "cg1"]


def test_a_file_reads_alike_whole_and_in_blocks(tmp_path):
    values = np.random.default_rng(0).random((30_000, 8)).round(4)
    frame = pd.DataFrame(values).add_prefix("GSM").rename(index="cg{}".format).astype(object)
    frame.iloc[-5:, 0] = "."
    path = layouts.geo_series(tmp_path, frame)
    parts = [typed(grid, "") for grid in delimited.blocks(path, Form(), 100_000)]
    assert len(parts) > 5
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), read_frame(path))
    path.write_text(path.read_text().replace('"cg29000"\t', ""))
    with pytest.raises(UserError, match="line 29006 has 8 fields"):
        list(delimited.blocks(path, Form(), 100_000))


def test_r_objects_are_chosen_as_sheets_are(tmp_path):
    first = pd.DataFrame({"site": pd.Categorical(["A", "B"]), "n": pd.array([1, None], "Int32")})
    first.index += 1
    rdata.write_rda(path := tmp_path / "t.rda", {"a": first, "b": np.eye(2), "c": "a word"})
    assert read_frame(path, text=["site"]).fillna(0).to_numpy().tolist() == [["A", 1], ["B", 0]]
    assert read_frame(path, form=Form(sheet="b")).to_dict("list") == {"V1": [1, 0], "V2": [0, 1]}
    with pytest.raises(UserError, match="several objects hold a table: 'a', 'b'"):
        read_frame(path, form=Form())


def test_real_r_files(real_data):
    if not (path := real_data / "transfer/opt.rda").exists():
        pytest.skip("no R file")
    frame = read_frame(path, text=["Clinic"], numeric=())
    assert len(frame) == 823 and set(frame["Clinic"]) == {"KY", "MN", "MS", "NY"}


def test_archives_and_r_files_have_the_limits_of_tables(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.qza", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("uuid/data/table.tsv", "a\tb\n" + "1\t2\n" * 100_000)
    rdata.write_rds(tmp_path / "big.rds", np.zeros((1000, 100)))
    start = b"X\n" + struct.pack(">4i", 3, 0x40000, 0x30500, 5) + b"UTF-8"
    # R's compact form of 1:10^12.
    symbols = [struct.pack(">4i", 2, 1, 0x40009, len(x)) + x for x in (b"compact_intseq", b"base")]
    state = struct.pack(">7i3di", 2, 13, 1, 13, 254, 14, 3, 1e12, 1, 1, 254)
    (tmp_path / "long.rds").write_bytes(start + struct.pack(">i", 238) + b"".join(symbols) + state)
    for name in ("big.qza", "big.rds", "long.rds"):
        with pytest.raises(UserError, match="limit"):
            read_frame(tmp_path / name, most_cells=10_000)
    (tmp_path / "twice.rds").write_bytes(gzip.compress((tmp_path / "big.rds").read_bytes()))
    with pytest.raises(UserError, match="not a file that R saved"):
        read_frame(tmp_path / "twice.rds")


def test_a_biom_file_cannot_point_outside_itself(tmp_path):
    path = layouts.biom_hdf5(tmp_path, layouts.simulated(0)[1])
    with h5py.File(path, "a") as file:
        file["sample/matrix/indices"][0] = 10**8
    with pytest.raises(UserError, match="not a BIOM table"):
        read_frame(path)
    with h5py.File(path, "a") as file:
        file["sample/metadata/x"] = h5py.ExternalLink(str(tmp_path / "other.h5"), "/x")
    with pytest.raises(UserError, match="links to other data"):
        read_frame(path)
