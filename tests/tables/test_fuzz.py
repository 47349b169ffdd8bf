"""Any bytes give a table or a UserError, within a cap on time and memory.

Set CROSSCOHORT_FUZZ to the number of damaged copies of each layout, for a longer run.
"""

import os
import random
import subprocess
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import pytest

from crosscohort.errors import UserError
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import read_blocks, read_frame, read_samples
from crosscohort.tables.readers import reader
from crosscohort.tables.sequences.fastx import batches
from crosscohort.tables.table import Context
from tests.tables import layouts

COPIES = int(os.environ.get("CROSSCOHORT_FUZZ", 6))
MOST_BYTES, MOST_SECONDS = 4 << 30, 60 + 5 * COPIES
PIECES = [b"\t", b",", b";", b"\n", b"\r", b'"', b"#", b"|", b" ", b"\0", b"\xff", b"__", b"-"]
PIECES += [
    b"1e999",
    b"NA",
    b"9" * 30,
    b"\xc2\xb2",
    b"[Data]\n",
    b"#q2:types\t",
    b"\n\n",
    b"a" * 999,
]


def damaged(data, rng):
    for _ in range(rng.choice([1, 1, 2, 6])):
        start = int(len(data) * rng.random() ** 2)
        end = start + rng.choice([0, 1, 1, 8, 80, len(data)])
        data = (
            data[:start]
            + rng.choice([b"", data[start:end] * 2, *rng.sample(PIECES, 3)])
            + data[end:]
        )
    return data


def attempts(path, folder):
    yield lambda: read_frame(path, numeric=["Genusa", "Genusb", "x"], refuse=False)
    yield lambda: read_frame(path, form=Form(transpose=True, rank="genus"))
    yield lambda: list(read_blocks(path))
    yield lambda: read_samples(path)
    for kind, options in {
        "table": {"path": "sheet.csv", "blocks": {"features": {"path": str(path)}}},
        "metaphlan": {"path": str(path), "samples": "sheet.csv"},
    }.items():
        module = reader(kind)
        yield lambda m=module, o=options: m.read(m.Options.parse(o), Context(folder))


def fuzz(root):
    sheet, counts = layouts.simulated(0)
    for write in layouts.WITH_NAMES + layouts.WITH_LINEAGES:
        (folder := root / write.__name__).mkdir()
        sheet.to_csv(folder / "sheet.csv", index=False)
        path = write(folder, counts)
        if path.is_dir():
            for other in sorted(path.iterdir())[2:]:
                other.unlink()
        file = min(path.iterdir()) if path.is_dir() else path
        sound = file.read_bytes()
        for seed in range(COPIES):
            print(write.__name__, seed, flush=True)
            file.write_bytes(damaged(sound, random.Random(f"{write.__name__} {seed}")))
            for attempt in attempts(path, folder):
                with suppress(UserError):
                    attempt()
    for seed in range(20 * COPIES):
        sound = (b">a\nACGT\nAC\n" if seed % 2 else b"@a\nACGT\n+\nIIII\n") * 5
        with suppress(UserError):
            [batch.sequences() for batch in batches(damaged(sound, random.Random(seed)))]


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_damaged_files_give_a_table_or_a_clear_error(tmp_path):
    command = [sys.executable, "-m", "tests.tables.test_fuzz", str(tmp_path)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-60:] + done.stderr[-3000:]


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    warnings.simplefilter("error")
    fuzz(Path(sys.argv[1]))
