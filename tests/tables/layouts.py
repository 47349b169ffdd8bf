"""One simulated table of taxa, written as each tool would write it."""

import gzip
import zipfile

import biom
import numpy as np
import pandas as pd
import rdata

ABOVE = ["k__Bacteria", "p__Bacillota", "c__Clostridia", "o__Eubacteriales", "f__Lachnospiraceae"]


def simulated(seed, samples=12):
    """A sample sheet, and counts with a row per species."""
    rng = np.random.default_rng(seed)
    ids = [f"{name}{at}" for at, name in enumerate(rng.choice(["S", "00", "7-"], samples))]
    species = [f"Genus{'abc'[at % 3]} epithet{'abcdefgh'[at]}" for at in range(rng.integers(4, 9))]
    counts = pd.DataFrame(rng.integers(1, 900, (len(species), samples)), species, ids)
    counts.iloc[1, 2] = 0
    status, site = np.resize(["case", "control"], samples), np.resize(list("ABC"), samples)
    return pd.DataFrame({"sample": ids, "status": status, "site": site}), counts


def lineage(species, separator="|"):
    return separator.join([*ABOVE, f"g__{species.split()[0]}", f"s__{species.replace(' ', '_')}"])


def every_rank(counts, separator="|"):
    """Each clade with all the reads below it, in the order of the tree."""
    paths = [lineage(name).split("|") for name in counts.index]
    ranks = [
        counts.groupby([separator.join(path[:depth]) for path in paths]).sum()
        for depth in range(1, 8)
    ]
    return pd.concat(ranks).sort_index()


def text(path, frame, above="", **options):
    path.write_text(above + frame.to_csv(**{"sep": "\t", "lineterminator": "\n"} | options))
    return path


def as_biom(counts):
    taxonomy = [{"taxonomy": lineage(name).split("|")} for name in counts.index]
    otus = [f"otu{at}" for at in range(len(counts))]
    return biom.Table(counts.to_numpy(), otus, list(counts), taxonomy, type="OTU table")


def samples_in_rows(folder, counts):
    return text(folder / "t.csv", counts.T.rename_axis("run"), sep=",")


def saved_row_numbers(folder, counts):
    return text(folder / "t.csv", counts.T.rename_axis("run").reset_index()[::-1], sep=",")


def numbered_taxa(folder, counts):
    return text(folder / "t.csv", counts.rename_axis("taxon").reset_index(), sep=",")


def names_last(folder, counts):
    return text(folder / "t.tsv", counts.assign(feature=counts.index), index=False)


def ids_last(folder, counts):
    return text(folder / "t.tsv", counts.T.assign(run=counts.columns), index=False)


def r_write_table(folder, counts):
    names = ["X" + name.replace("-", ".") if name[0].isdigit() else name for name in counts]
    frame = counts.set_axis(names, axis=1)
    return text(folder / "t.txt", frame, sep=" ", quoting=2, index_label=False)


def unicode_text(folder, counts):
    (path := folder / "t.txt").write_bytes(counts.to_csv(sep="\t").encode("utf-16"))
    return path


def with_file_names(folder, counts):
    frame = counts.rename(columns="out/{}_S1_L001.sorted.bam".format).rename_axis("Geneid")
    frame.insert(0, "Length", 1500)
    frame.insert(0, "Chr", "chr1")
    return text(folder / "t.txt", frame, "# Program:featureCounts v2\n")


def for_r(frame):
    return frame.astype(float).set_axis(frame.index.astype(object))


def rds(folder, counts):
    rdata.write_rds(folder / "t.rds", for_r(counts))
    return folder / "t.rds"


def rdata_among_others(folder, counts):
    other = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
    rdata.write_rda(folder / "t.RData", {"other": other, "study": {"otu": for_r(counts.T)}})
    return folder / "t.RData"


def biom_json(folder, counts):
    (path := folder / "t.biom").write_text(as_biom(counts).to_json("test"))
    return path


def biom_hdf5(folder, counts):
    biom.save_table(as_biom(counts), str(folder / "t.biom"))
    return folder / "t.biom"


def biom_convert(folder, counts):
    written = as_biom(counts).to_tsv("taxonomy", "taxonomy", "; ".join)
    (path := folder / "t.tsv.gz").write_bytes(gzip.compress(written.encode()))
    return path


def qza(folder, counts):
    with zipfile.ZipFile(path := folder / "t.qza", "w") as archive:
        archive.write(biom_hdf5(folder, counts), "uuid/data/feature-table.biom")
        archive.writestr("uuid/provenance/action/metadata.tsv", "id\tx\na\t1\n")
    return path


def mothur(folder, counts):
    frame = counts.T.rename_axis("Group").reset_index()
    frame.insert(0, "label", 0.03)
    frame.insert(2, "numOtus", len(counts))
    return text(folder / "t.shared", frame, index=False)


def rank_columns(folder, counts):
    genus, species = zip(*(name.split() for name in counts.index), strict=True)
    frame = counts.assign(Kingdom="Bacteria", Genus=genus, Species=species)
    return text(folder / "t.tsv", frame.rename(index="ASV {}".format))


def metaphlan_2(folder, counts):
    header = "\t".join(["ID", *counts]), "\t".join(["#SampleID", *["Metaphlan2_Analysis"] * 12])
    return text(folder / "t.txt", every_rank(counts), "\n".join(header) + "\n", header=False)


def metaphlan_3(folder, counts):
    frame = every_rank(counts).add_suffix("_metaphlan").rename_axis("clade_name")
    frame.loc["UNKNOWN"] = 5
    frame.insert(0, "NCBI_tax_id", "2|1239")
    return text(folder / "t.txt", frame, "#mpa_v30_CHOCOPhlAn_201901\n")


def metaphlan_gtdb(folder, counts):
    frame = every_rank(counts, ";").rename(index=lambda name: "d" + name[1:])
    return text(folder / "t.txt", frame.rename_axis("clade_name"), "#mpa_vOct22\n")


def each_sample(folder, counts, suffix):
    (profiles := folder / "profiles").mkdir()
    return [(profiles / f"{name}{suffix}", counts[[name]][counts[name] > 0]) for name in counts]


def metaphlan_folder(folder, counts):
    above = "#mpa_vOct22\n#metaphlan a,b\n#SampleID\tMetaphlan_Analysis\n"
    above += "#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species\n"
    for path, one in each_sample(folder, counts, "_profile.txt"):
        rows = (f"{name}\t2|3\t{n}\n" for name, n in every_rank(one).iloc[:, 0].items())
        path.write_text(above + "".join(rows))
    return path.parent


def kraken_mpa_folder(folder, counts):
    for path, one in each_sample(folder, counts, ".mpa.txt"):
        text(path, every_rank(one), header=False)
    return path.parent


def kraken_tree(counts):
    """Each clade's reads, rank code and indented name."""
    for clade, reads in every_rank(counts).iterrows():
        rank, name = clade.split("|")[-1].split("__")
        yield reads.tolist(), rank.upper(), "  " * (clade.count("|") + 1) + name.replace("_", " ")


def kraken_reports(folder, counts):
    for path, one in each_sample(folder, counts, ".kraken2.report"):
        lines = [" 1.00\t9\t9\tU\t0\tunclassified", "99.00\t99\t0\tR\t1\troot"]
        lines += [f" 5.00\t{n}\t0\t{rank}\t7\t{name}" for (n,), rank, name in kraken_tree(one)]
        path.write_text("\n".join(lines) + "\n")
    return path.parent


def kraken_combined(folder, counts):
    lines = ["#Number of Samples: 12", *(f"#{name}\t{name}.report" for name in counts)]
    pairs = "\t".join(f"{name}_all\t{name}_lvl" for name in counts)
    lines.append(f"#perc\ttot_all\ttot_lvl\t{pairs}\tlvl_type\ttaxid\tname")
    for reads, rank, name in kraken_tree(counts):
        pairs = "\t".join(f"{n}\t0" for n in reads)
        lines.append(f"5.0\t{sum(reads)}\t0\t{pairs}\t{rank}\t7\t{name}")
    (path := folder / "t.txt").write_text("\n".join(lines) + "\n")
    return path


def bracken_merged(folder, counts):
    columns = {"taxonomy_id": range(len(counts)), "taxonomy_lvl": "S"}
    for name, column in counts.items():
        columns |= {f"{name}.bracken_num": column, f"{name}.bracken_frac": column / column.sum()}
    return text(folder / "t.tsv", pd.DataFrame(columns, counts.index).rename_axis("name"))


def bracken_folder(folder, counts):
    for path, one in each_sample(folder, counts, ".bracken"):
        reads = one.iloc[:, 0]
        columns = {"taxonomy_id": range(len(one)), "taxonomy_lvl": "S", "new_est_reads": reads}
        frame = pd.DataFrame(columns | {"fraction_total_reads": reads / reads.sum()})
        text(path, frame.rename_axis("name"))
    return path.parent


def geo_series(folder, counts):
    titles = "\t".join(f'"tube {at}"' for at in range(counts.shape[1]))
    above = f'!Series_title\t"Simulated"\n\n!Sample_title\t{titles}\n!series_matrix_table_begin\n'
    path = text(folder / "t.txt", counts.rename_axis("ID_REF"), above, quoting=2)
    path.write_text(path.read_text() + "!series_matrix_table_end\n")
    return path


WITH_LINEAGES = [
    *(biom_json, biom_hdf5, biom_convert, qza, rank_columns, metaphlan_2, metaphlan_3),
    *(metaphlan_gtdb, metaphlan_folder, kraken_mpa_folder, kraken_reports),
    *(kraken_combined, bracken_merged, bracken_folder),
]
WITH_NAMES = [
    *(samples_in_rows, saved_row_numbers, numbered_taxa, r_write_table, unicode_text),
    *(names_last, ids_last, with_file_names, rds, rdata_among_others, mothur, geo_series),
]
