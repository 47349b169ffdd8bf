"""Count every tetramer of gzipped files, against `jellyfish count -m 4`."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from xopen import xopen

from benchmarks.race import PeerMissing, Race
from crosscohort.datasets.simulate import simulate_samples
from crosscohort.datasets.simulate_reads import simulate_reads
from crosscohort.tables.sequences.read_files import count_files
from crosscohort.tables.sequences.tetramers import TETRAMERS

CORES = 2
# Mostly high, with a tail: these make the files compress about fourfold, as MiSeq's do.
QUALITIES = np.frombuffer(b"H" * 26 + b"G" * 20 + b"F" * 12 + b"EDCB?/", dtype=np.uint8)


def races(scratch: Path, small: bool) -> Iterator[Race]:
    if not shutil.which("jellyfish"):
        raise PeerMissing("install jellyfish (Debian and Ubuntu: apt install jellyfish)")
    for kind, paths in write_runs(scratch, 2 if small else 8, 2000 if small else 50_000).items():
        count_files(paths[:1], None)
        yield race(kind, paths)


def write_runs(folder: Path, runs: int, reads: int) -> dict[str, list[Path]]:
    rng = np.random.default_rng(0)
    samples = simulate_samples(rng, ["case", "control"], cohorts=1, subjects=runs)
    files: dict[str, list[Path]] = {"FASTQ": [], "FASTA": []}
    generated = simulate_reads(rng, samples, reads=reads, taxa=600, length=250, error=0.002)
    for run, sequences in enumerate(generated):
        qualities = rng.choice(QUALITIES, (reads, len(sequences[0])))
        records = {
            "FASTQ": (
                b"@run%d.%d\n%b\n+\n%b\n" % (run, number, read, qualities[number].tobytes())
                for number, read in enumerate(sequences)
            ),
            "FASTA": (b">run%d.%d\n%b\n" % (run, *pair) for pair in enumerate(sequences)),
        }
        for kind, lines in records.items():
            files[kind].append(folder / f"run{run}.{kind.lower()}.gz")
            with xopen(files[kind][-1], "wb", compresslevel=4, threads=0) as stream:
                stream.write(b"".join(lines))
    return files


def race(kind: str, paths: list[Path]) -> Race:
    def ours() -> np.ndarray:
        return np.array([result["tetramers"] for result in count_files(paths, None, jobs=CORES)])

    def theirs() -> np.ndarray:
        # A file per core: a second thread on one file gains jellyfish almost nothing.
        with ThreadPoolExecutor(CORES) as pool:
            return np.array(list(pool.map(jellyfish, paths)))

    def check(counted: np.ndarray, expected: np.ndarray) -> str:
        np.testing.assert_array_equal(counted, expected)
        start = time.process_time()
        for path in paths:
            with xopen(path, "rb", threads=0) as stream:
                while stream.read(1 << 18):
                    pass
        middle = time.process_time()
        count_files(paths, None)
        share = (middle - start) / (time.process_time() - middle)
        return f"identical counts; {share:.0%} of the speed of ISA-L decompression alone"

    return Race(f"{len(paths)} gzipped {kind} files", "jellyfish", ours, theirs, check)


def jellyfish(path: Path) -> list[int]:
    table = path.with_suffix(".jf")
    with subprocess.Popen(["gzip", "-dc", path], stdout=subprocess.PIPE) as unzip:
        command = ["jellyfish", "count", "-m", "4", "-s", "1024", "-c", "32", "-o", str(table)]
        subprocess.run([*command, "/dev/stdin"], stdin=unzip.stdout, check=True)
    dump = subprocess.check_output(["jellyfish", "dump", "-c", table], text=True)
    counts = dict(line.split() for line in dump.splitlines())
    return [int(counts.get(word, 0)) for word in TETRAMERS]
