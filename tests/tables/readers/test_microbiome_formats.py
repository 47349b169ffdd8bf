import json

import biom
import numpy as np
import pandas as pd
import pytest

from crosscohort.errors import UserError
from crosscohort.resources import ROOT
from crosscohort.study import Study
from crosscohort.tables.readers import reader
from crosscohort.tables.table import Context


def read(name, folder, **options):
    return reader(name).read(reader(name).Options.parse(options), Context(folder))


PROFILE = """#mpa_{version}
#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species
UNCLASSIFIED\t-1\t20\t
k__B\t2\t80\t
k__B|g__Dorea\t2|3\t80\t
k__B|g__Dorea|s__Dorea_longicatena\t2|3|4\t60\t
k__B|g__Dorea|s__Dorea_longicatena|t__SGB1\t2|3|4|\t60\t
k__B|g__Dorea|s__Dorea_{other}\t2|3|5\t20
"""


@pytest.fixture
def profiles(tmp_path):
    (tmp_path / "007_profile.txt").write_text(PROFILE.format(version="v30", other="a"))
    (tmp_path / "08.txt").write_text(PROFILE.format(version="vOct22", other="b"))
    (tmp_path / "extra.txt").write_text(PROFILE.format(version="v30", other="b"))
    (tmp_path / "sheet.tsv").write_text("id\tdisease\n08\tUC\n007\tCD\n9\tCD\n")
    return tmp_path


def test_metaphlan_counts_each_read_once_and_reports_what_is_left_out(profiles):
    table = read("metaphlan", profiles, path=".", samples="sheet.tsv", ranks=["species", "genus"])
    assert table.blocks == {
        "species": ["Dorea a", "Dorea b", "Dorea longicatena"],
        "genus": ["Dorea"],
    }
    assert table.frame.to_numpy().tolist() == [
        ["08", "UC", 0, 0.25, 0.75, 1],
        ["007", "CD", 0.25, 0, 0.75, 1],
    ]
    assert ("With a profile", 2) in table.flow
    assert "lacks them: 1" in str(table.notes) and "mpa_v30, mpa_vOct22" in str(table.notes)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("sheet.tsv", "id\tdisease\nx\tUC\n", "No sample matches"),
        ("sheet.tsv", "id\tdisease\n08\tUC\n08\tCD\n", "repeat in the column 'id': '08'"),
        ("08.txt", "a,b\n1,2\n", "08.txt is not a profile"),
        ("08.txt", "clade_name\t08\nk__B|s__X\t-1\n", "negative"),
        ("08.txt", "clade_name\t08\t9\nk__B|s__X\t\t1\n", "blank"),
        ("08.txt", "clade_name\t007\nk__B|s__X\t1\n", "repeat in the features: '007'"),
    ],
)
def test_metaphlan_names_the_problem(profiles, file, text, message):
    (profiles / file).write_text(text)
    with pytest.raises(UserError, match=message):
        read("metaphlan", profiles, path=".", samples="sheet.tsv")


@pytest.mark.parametrize(
    ("file", "sample", "taxon", "share"),
    [
        ("metaphlan3_SRR1761667", None, "Escherichia coli", 11.6693 / (100 - 70.84224)),
        ("metaphlan4_ERR7569997", None, "GGB25847 SGB37835", 0.2416898),
        (
            "metaphlan3_merged_kefir",
            "Subj054_time3_S43_metaphlan3_new",
            "Methanobrevibacter smithii",
            1.484867 / (100 - 64.28014),
        ),
    ],
)
def test_real_metaphlan_files(real_data, tmp_path, file, sample, taxon, share):
    (tmp_path / "sheet.csv").write_text(f"id,disease\n{sample or file},CD\n")
    table = read("metaphlan", tmp_path, path=f"public:formats/{file}.txt", samples="sheet.csv")
    assert table.frame[taxon].item() == pytest.approx(share, rel=1e-4)


TAXONOMY = [["f__F", "g__Dorea"], ["f__F", "g__Dorea"], ["f__F", "g__"]]


def write_biom(path, layout):
    if layout == "hdf5":
        taxonomy, ages = [{"taxonomy": one} for one in TAXONOMY], [{"age": "30"}, {"age": "41"}]
        counts = np.array([[1, 0], [2, 5], [1, 0]])
        biom.save_table(biom.Table(counts, list("abc"), ["s1", "s2"], taxonomy, ages), str(path))
        return
    data = {
        "dense": [[1, 0], [2, 5], [1, 0]],
        "sparse": [[0, 0, 1], [1, 0, 2], [1, 1, 5], [2, 0, 1]],
    }
    rows = [
        {"id": id_, "metadata": {"taxonomy": t}} for id_, t in zip("abc", TAXONOMY, strict=True)
    ]
    columns = [{"id": "s1", "metadata": {"age": "30"}}, {"id": "s2", "metadata": {"age": "41"}}]
    table = {"rows": rows, "columns": columns, "shape": [3, 2], "matrix_type": layout}
    path.write_text(json.dumps(table | {"data": data[layout]}))


@pytest.mark.parametrize("layout", ["dense", "sparse", "hdf5"])
def test_every_biom_layout_gives_the_same_table(tmp_path, layout):
    path = tmp_path / "table.biom"
    write_biom(path, layout)
    assert read("biom", tmp_path, path=path.name, ranks=["genus"]).frame.to_dict("list") == {
        "age": [30, 41],
        "sample": ["s1", "s2"],
        "Dorea": [0.75, 1],
        "F (unnamed genus)": [0.25, 0],
    }
    assert read("biom", tmp_path, path=path.name).blocks == {"features": list("abc")}
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(UserError, match="not a BIOM table"):
        read("biom", tmp_path, path=path.name)


def test_real_biom_files(real_data, tmp_path):
    json_, hdf5 = (
        read(
            "biom",
            tmp_path,
            path=f"public:formats/rich_sparse_otu_table{end}.biom",
            ranks=["genus"],
        )
        for end in ("", "_hdf5")
    )
    pd.testing.assert_frame_equal(json_.frame, hdf5.frame, check_like=True)
    morgan = {"path": "public:formats/morgan2012_gg_otutable.biom"}
    labels = "public:formats/morgan2012_labels.txt"
    table = read("biom", tmp_path, **morgan, samples=labels)
    assert len(table.blocks["features"]) == 4131
    assert table.frame.set_index("#SampleID").loc["100143.518580", "Var"] == "Ulcerative Colitis"
    with pytest.raises(UserError, match="no taxonomy"):
        read("biom", tmp_path, **morgan, samples=labels, ranks=["genus"])


@pytest.mark.parametrize(("suffix", "separator"), [(".csv", ","), (".txt.gz", "\t")])
def test_gmrepo(tmp_path, suffix, separator):
    tables = {
        "runs": pd.DataFrame(
            [
                ("P1", "R1", "Colitis, Ulcerative"),
                ("P1", "R1", "Colitis, Ulcerative"),
                ("P1", "R2", "Healthy"),
                ("P1", "no profile", "Crohn Disease"),
                ("P1", "other disease", "Obesity"),
                ("P1", "both", "Healthy"),
                ("P1", "both", "Crohn Disease"),
                ("P2", "no case", "Healthy"),
            ],
            columns=["project_id", "run_id", "phenotype"],
        ).assign(country=None, experiment_type="Metagenomics", more="two\nlines"),
        "abundances": pd.DataFrame(
            [
                ("R1", "species", 562, 10),
                ("R1", "species", 562, 20),
                ("R1", "species", -1, 70),
                ("R1", "genus", 561, 30),
                ("R2", "species", 853, 50),
                ("R2", "genus", 561, 1),
                ("no case", "species", 999, 100),
            ],
            columns=["accession_id", "taxon_rank_level", "ncbi_taxon_id", "relative_abundance"],
        ),
        "taxonomy": pd.DataFrame({"ncbi_taxon_id": [562], "scientific_name": "Escherichia coli"}),
    }
    options = {name: name + suffix for name in tables}
    for name, frame in tables.items():
        frame.to_csv(tmp_path / options[name], sep=separator, index=False)
    (tmp_path / "people.csv").write_text("run_id,subject\nR1,ann\n")
    table = read("gmrepo", tmp_path, **options, subjects="people.csv")
    assert table.blocks == {
        "species": ["Escherichia coli", "NCBI species 853"],
        "genus": ["NCBI genus 561"],
    }
    assert table.frame[["disease", "subject"]].to_numpy().tolist() == [
        ["UC", "ann"],
        ["control", "R2"],
    ]
    np.testing.assert_allclose(table.frame.iloc[:, -3:], [[0.3, 0, 0.3], [0, 0.5, 0.01]])
    assert [rows for _, rows in table.flow] == [8, 7, 6, 5, 3, 2, 2]
    with pytest.raises(UserError, match="accession_id"):
        read("gmrepo", tmp_path, **options | {"abundances": options["runs"]})
    with pytest.raises(UserError, match="did you mean 'Crohn Disease'"):
        read("gmrepo", tmp_path, **options, cases={"Crohn's Disease": "CD"})


def test_the_gmrepo_study_runs_on_generated_files(tmp_path):
    rng, folder = np.random.default_rng(0), tmp_path / "data/gmrepo"
    folder.mkdir(parents=True)
    runs = pd.DataFrame({"run_id": [f"R{at}" for at in range(360)], "country": "X"}).assign(
        project_id=lambda frame: frame.index % 6,
        phenotype=rng.choice(["Crohn Disease", "Colitis, Ulcerative", "Healthy"], 360),
        experiment_type="Metagenomics",
    )
    taxa = pd.DataFrame({"ncbi_taxon_id": range(10), "taxon_rank_level": ["species", "genus"] * 5})
    long = runs.rename(columns={"run_id": "accession_id"}).merge(taxa, how="cross")
    marker = (long["ncbi_taxon_id"] == 0) & (long["phenotype"] == "Crohn Disease")
    long["relative_abundance"] = rng.lognormal(1.2 * marker, 0.7)
    runs.to_csv(folder / "sample_to_run_info.csv", index=False)
    long.to_csv(folder / "species_abundance.csv", index=False)
    path = ROOT / "params/restricted/ibd_gmrepo.yml"
    study = Study.load(path, folder=tmp_path, output=tmp_path, quick=True, jobs=1)
    assert [len(task.plan.folds) for task in study.tasks] == [2, 3]
    assert study.task().held_out().headline.value > 0.75
