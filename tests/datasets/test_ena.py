import csv
import gzip
import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from typer.testing import CliRunner

from crosscohort.chapters.tetramer_models.design import Design
from crosscohort.cli import app, download
from crosscohort.datasets import brecol, ena, registry
from crosscohort.datasets.simulate_reads import simulate_reads
from crosscohort.errors import UserError
from crosscohort.files import read_json
from crosscohort.study import Study
from crosscohort.tables.table import Context


class Archive(BaseHTTPRequestHandler):
    """ENA's file report and files. `server.mishaps` scripts what goes wrong with a name."""

    def do_GET(self):
        url = urlsplit(self.path)
        query = {key: value for key, (value,) in parse_qs(url.query).items()}
        name = query.get("accession") or url.path.rpartition("/")[2]
        self.server.asked.append((name, self.headers["Range"]))
        mishap = (self.server.mishaps.get(name) or [None]).pop(0)
        body = self.report(query) if query else self.server.files[name]
        status = mishap if isinstance(mishap, int) else 200
        if self.headers["Range"] and not mishap:
            status, body = 206, body[int(self.headers["Range"][6:-1]) :]
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("Retry-After", 7 * (status == 429))
        self.end_headers()
        self.wfile.write({"cut": body[:100_000], "garble": body[::-1]}.get(mishap, body))

    def report(self, query):
        assert (query["result"], query["format"]) == ("read_run", "tsv")
        fields = query["fields"].split(",")
        lines = [fields]
        for run, names in self.server.runs.items():
            if query["accession"] in (run, "PRJNA1") or query["accession"] in self.server.projects:
                files = [self.server.files[name] for name in names]
                row = {
                    "run_accession": [run],
                    "fastq_ftp": [f"{self.headers['Host']}/vol1/fastq/{name}" for name in names],
                    "fastq_md5": [hashlib.md5(file).hexdigest() for file in files],
                    "fastq_bytes": [str(len(file)) for file in files],
                }
                lines.append([";".join(row[field]) for field in fields])
        return "".join("\t".join(line) + "\n" for line in lines).encode()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def archive(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Archive) as server:
        server.runs = {
            "SRR1": ["SRR1.fastq.gz"],
            "SRR2": ["SRR2.fastq.gz", "SRR2_1.fastq.gz", "SRR2_2.fastq.gz"],
            "SRR3": [],
        }
        rng = np.random.default_rng(0)
        server.files = {name: rng.bytes(200_000) for run in server.runs.values() for name in run}
        server.mishaps, server.asked, server.pauses, server.projects = {}, [], [], ()
        server.portal = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=server.pauses.append))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def names(plan):
    return [file.name for file in plan.files]


def test_the_plan_covers_single_paired_empty_and_unknown_runs(archive):
    plan = ena.plan(["PRJNA1", "SRR2", "SRR9"], portal=archive.portal)
    assert (names(plan), plan.empty) == (["SRR1.fastq.gz", "SRR2_1.fastq.gz"], ["SRR3", "SRR9"])
    archive.asked.clear()
    plan = ena.plan(["SRR2"], projects=["PRJNA1"], both_mates=True, portal=archive.portal)
    assert (sorted(names(plan)), len(archive.asked)) == (archive.runs["SRR2"], 1)
    with pytest.raises(UserError, match="not an accession"):
        ena.plan(["sample 1"], portal=archive.portal)


def test_a_real_report_gives_forward_files(real_data, archive, monkeypatch):
    # The saved report was made without checksums and sizes, so they are filled in.
    with next((real_data / "reads/ena").iterdir()).open() as saved:
        rows = list(csv.reader(saved, delimiter="\t"))
    text = [rows[0] + ["fastq_md5", "fastq_bytes"]] + [row + ["a;b", "1;2"] for row in rows[1:]]
    monkeypatch.setattr(Archive, "report", lambda *_: "\n".join(map("\t".join, text)).encode())
    plan = ena.plan(["PRJNA566284"], portal=archive.portal)
    assert names(plan) == [f"{row[0]}_1.fastq.gz" for row in rows[1:]]
    assert plan.files[0].url.endswith(
        "ebi.ac.uk/vol1/fastq/SRR101/026/SRR10142826/" + names(plan)[0]
    )


def test_a_page_that_is_no_report_is_refused(archive, monkeypatch):
    monkeypatch.setattr(Archive, "report", lambda *_: b"<html>Sign in to this network</html>")
    with pytest.raises(UserError, match="not as expected"):
        ena.plan(["SRR1"], portal=archive.portal)


def test_it_backs_off_for_as_long_as_it_is_asked(archive):
    archive.mishaps["SRR1"] = [429, 503, 503]
    assert names(ena.plan(["SRR1"], portal=archive.portal)) == ["SRR1.fastq.gz"]
    assert archive.pauses == [7, 2, 4]


@pytest.mark.parametrize(
    ("mishaps", "ranges"),
    [
        (["cut"], [None, "bytes=65536-"]),
        (["cut", "ignore the range"], [None, "bytes=65536-"]),
        (["garble"], [None, None]),
    ],
)
def test_a_bad_transfer_is_resumed_or_repeated(archive, tmp_path, mishaps, ranges):
    files = ena.plan(["SRR1"], portal=archive.portal).files
    archive.mishaps["SRR1.fastq.gz"] = mishaps
    ena.download(files, tmp_path)
    assert [asked for _, asked in archive.asked[1:]] == ranges
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [archive.files["SRR1.fastq.gz"]]


def test_a_failed_file_leaves_the_others_and_a_rerun_fetches_it_alone(archive, tmp_path):
    files = ena.plan(["PRJNA1"], portal=archive.portal).files
    archive.mishaps["SRR1.fastq.gz"] = ["garble"] * 6
    with pytest.raises(UserError, match="1 of 2 files failed.*SRR1.*checksum"):
        ena.download(files, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["SRR2_1.fastq.gz"]
    archive.asked.clear()
    ena.download(files, tmp_path)
    assert archive.asked == [("SRR1.fastq.gz", None)]


def test_another_file_of_the_same_name_is_not_replaced(archive, tmp_path):
    (mine := tmp_path / "SRR1.fastq.gz").write_bytes(b"trimmed reads")
    with pytest.raises(UserError, match="SRR1.fastq.gz.*another size"):
        ena.download(ena.plan(["SRR1"], portal=archive.portal).files, tmp_path)
    assert mine.read_bytes() == b"trimmed reads"


def command(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_a_large_download_waits_to_be_asked(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "UNASKED_BYTES", 300_000)
    (listed := tmp_path / "SRR_Acc_List.txt").write_bytes(b"\xef\xbb\xbfSRR1\r\nSRR2\r\nSRR3\r\n")
    arguments = "download", listed, "--portal", archive.portal, "--output", tmp_path / "reads"
    with pytest.raises(UserError, match="--yes"):
        command(*arguments)
    assert sorted(name for name, _ in archive.asked) == ["SRR1", "SRR2", "SRR3"]
    assert "no FASTQ file for 'SRR3'" in command(*arguments, "--yes")
    assert "0 of 2 files to fetch" in command(*arguments)


def serve_brecol(archive, length):
    """Generate reads for every run of the design. The archive lacks the first."""
    runs = brecol.design(Context(offline=True)).frame
    samples = runs.rename(columns={"study": "cohort", "diagnosis": "label"})
    generated = simulate_reads(np.random.default_rng(0), samples, reads=2100, length=length)
    archive.runs, archive.projects = {}, set(runs["BioProject"].str.split(",").explode())
    for run, reads in zip(runs["run"], generated, strict=True):
        text = b"".join(b"@r\n%b\n+\n%b\n" % (read, b"I" * len(read)) for read in reads)
        archive.files[f"{run}_1.fastq.gz"] = gzip.compress(text, 1)
        archive.runs[run] = [f"{run}_1.fastq.gz"] * bool(archive.runs)
    command("download", "brecol", "--portal", archive.portal, "--yes")


def test_the_brecol_file_fits_models_once_the_reads_are_downloaded(archive, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSCOHORT_CACHE", str(tmp_path))
    monkeypatch.setattr(registry, "fetch", lambda name, offline: tmp_path / name.split("/")[-1])
    studies = ["study_name,study_year,cancer_type,ncbi_bioproject,partition"]
    for number in range(8):
        cancer, part = ["breast", "colorectal"][number % 2], ["development", "holdout"][number > 5]
        studies.append(f"S{number},2020,{cancer},PRJNA2,{part}")
        labels = ["healthy", f"{cancer}_cancer"] * 8
        rows = [f"SRR{number}0{row},{label},TRUE" for row, label in enumerate(labels)]
        (tmp_path / f"S{number}.csv").write_text("\n".join(["Run,sample_label,sample_used", *rows]))
    (tmp_path / "datasets.csv").write_text("\n".join(studies))

    def diagnosis():
        return Design(Study.load("brecol", output=tmp_path, quick=True, jobs=1).task())

    assert not diagnosis().has_reads
    serve_brecol(archive, length=40)
    design = diagnosis()
    fit = design.score({"logistic": design.logistic})["logistic"]
    assert len(design.data) == 127 and fit.holdout.headline.value > 0.6


@pytest.mark.skipif(not os.environ.get("CROSSCOHORT_SLOW"), reason="set CROSSCOHORT_SLOW=1")
def test_the_whole_brecol_design_runs_on_generated_reads(real_data, archive, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSCOHORT_CACHE", str(tmp_path))
    serve_brecol(archive, length=60)
    command("run", "brecol", "--quick", "--offline", "--jobs", 1, "--output", tmp_path)
    summary = read_json(tmp_path / "brecol/summary.json")
    assert [task["n"] for task in summary["tasks"].values()] == [803, 466]
    assert summary["tasks"]["diagnosis"]["headline"]["ci"][0] > 0.5
    assert "cancer_type_knn_on_cap_1_holdout_auc" in summary["facts"]
    assert len(summary["answers"]) == 1
