"""Download runs from the European Nucleotide Archive: resumable, and checked against its MD5s."""

import csv
import hashlib
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode, urlsplit

from crosscohort.datasets.registry import download_folder
from crosscohort.datasets.transfer import Damaged, get, patiently, resume
from crosscohort.errors import UserError, listing

PORTAL = "https://www.ebi.ac.uk/ena/portal/api"
FIELDS = ("run_accession", "fastq_ftp", "fastq_md5", "fastq_bytes")
ACCESSION = re.compile(r"([EDS]R[RXSP]|PRJ[EDN][A-Z]|SAM[EDN][A-Z]?)\d+")
CONNECTIONS = 4

T = TypeVar("T")


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    md5: str
    size: int

    def is_in(self, folder: Path) -> bool:
        """A file gets its final name only after its checksum has matched."""
        return (folder / self.name).is_file() and (folder / self.name).stat().st_size == self.size


@dataclass(frozen=True)
class Plan:
    files: list[RemoteFile]
    empty: list[str]
    """Accessions for which the archive lists no FASTQ file."""


def default_folder() -> Path:
    return download_folder() / "ena"


def local_files(folder: Path, runs: Iterable[str]) -> list[Path | None]:
    """Each run's forward or only reads, in the folder or up to two levels below it.

    Files are named as by the archive or by NCBI's tools. BreCol's are `fasta/STUDY/RUN.fasta.gz`.
    """
    paths = (path for depth in ("*/*/*", "*/*", "*") for path in sorted(folder.glob(depth)))
    files = {path.name: path for path in paths if path.is_file()}
    endings = [
        f"{mate}.{kind}{packed}"
        for mate in ("_1", "", "_subreads", "_consensus")
        for kind in ("fastq", "fasta", "fq", "fa", "fna")
        for packed in (".gz", "")
    ]
    return [next(filter(None, (files.get(run + end) for end in endings)), None) for run in runs]


def plan(
    accessions: Sequence[str],
    *,
    projects: Collection[str] = (),
    both_mates: bool = False,
    portal: str = PORTAL,
) -> Plan:
    """List the files of runs, samples or projects. Naming the runs' `projects` saves requests."""
    for accession in (*accessions, *projects):
        if not ACCESSION.fullmatch(accession):
            raise UserError(f"{accession[:40]!r} is not an accession such as SRR123 or PRJNA123.")
    known: dict[str, list[RemoteFile]] = {}
    for report in _each(lambda project: _report(project, portal), projects):
        known |= report
    runs = {run: known[run] for run in accessions if run in known}
    rest = [accession for accession in dict.fromkeys(accessions) if accession not in known]
    for accession, report in zip(rest, _each(lambda a: _report(a, portal), rest), strict=True):
        runs |= report or {accession: []}
    chosen = [files if both_mates else files[:1] for files in runs.values()]
    return Plan(
        [file for files in chosen for file in files], [run for run in runs if not runs[run]]
    )


def download(
    files: Sequence[RemoteFile], folder: Path, progress: Callable[[int], object] = int
) -> None:
    """Fetch what `folder` lacks. A file that fails does not stop the others."""
    folder.mkdir(parents=True, exist_ok=True)
    waiting = [file for file in files if not file.is_in(folder)]
    if others := [file.name for file in waiting if (folder / file.name).exists()]:
        raise UserError(
            f"{folder} holds {listing(others, 3)} with another size than the archive's. "
            "Move what is there, or choose another folder."
        )
    needed = sum(file.size - _size(_partial(file, folder)) for file in waiting)
    if needed > (free := shutil.disk_usage(folder).free):
        raise UserError(f"{folder} has {free / 1e9:.1f} GB free, and {needed / 1e9:.1f} is needed.")

    def attempt(file: RemoteFile) -> str:
        try:
            patiently(lambda: _fetch(file, folder), file.url)
        except UserError as error:
            return str(error)
        progress(file.size)
        return ""

    if faults := list(filter(None, _each(attempt, waiting))):
        raise UserError(
            f"{len(faults)} of {len(files)} files failed. {' '.join(faults[:3])} "
            "The others are kept: run the same command again to resume."
        )


def _each(task: Callable[..., T], items: Iterable[object]) -> Iterator[T]:
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        yield from pool.map(task, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _report(accession: str, portal: str) -> dict[str, list[RemoteFile]]:
    """Each run's files, the forward mate first. The list's fields run in parallel, split by ';'."""
    query = {"accession": accession, "result": "read_run", "fields": ",".join(FIELDS)}
    address = f"{portal.rstrip('/')}/filereport?{urlencode(query | {'format': 'tsv'})}"
    text = patiently(lambda: get(address).text, address)
    rows = csv.DictReader(text.strip().splitlines(), delimiter="\t", restval="")
    scheme, runs = urlsplit(portal).scheme, {}
    try:
        if rows.fieldnames and not set(FIELDS) <= set(rows.fieldnames):
            raise ValueError(f"it lacks some of the fields {', '.join(FIELDS)}")
        for row in rows:
            run, *lists = (row[field] for field in FIELDS)
            entries = zip(*(cell.split(";") for cell in lists), strict=True) if lists[0] else ()
            files = [
                RemoteFile(path.rpartition("/")[2], f"{scheme}://{path}", md5, int(size))
                for path, md5, size in entries
            ]
            if not all(re.fullmatch(r"\w+\.fastq\.gz", file.name) for file in files):
                raise ValueError(f"a file of {run} is not named RUN.fastq.gz")
            runs[run] = sorted(files, key=lambda file: file.name != f"{run}_1.fastq.gz")
    except ValueError as error:
        raise UserError(f"The report on {accession} is not as expected: {error}.") from None
    return runs


def _fetch(file: RemoteFile, folder: Path) -> None:
    partial = _partial(file, folder)
    if _size(partial) < file.size:
        resume(file.url, partial)
    if _size(partial) < file.size:
        raise Damaged("the transfer ended early")
    with partial.open("rb") as stream:
        md5 = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    if md5 != file.md5.lower():
        partial.unlink()
        raise Damaged("it does not match its checksum")
    partial.replace(folder / file.name)


def _partial(file: RemoteFile, folder: Path) -> Path:
    return folder / f"{file.name}.partial"


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
