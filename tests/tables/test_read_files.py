import bz2
import gzip
import re
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from joblib import parallel_config

from crosscohort.cache import Cache
from crosscohort.errors import UserError
from crosscohort.tables.sequences import fastx, read_files, tetramers
from crosscohort.tables.sequences.read_files import Sampling, count_files, sample_reads
from crosscohort.tables.sequences.reads import Reads

EVERY = Sampling(skip=0, minimum=1)


def by_hand(sequences):
    windows = Counter(s[i : i + 4].upper().decode() for s in sequences for i in range(len(s)))
    return [windows[word] for word in tetramers.TETRAMERS]


def fastq(sequences):
    # A quality line may itself start with '@', '+' or '>'.
    quality = b"@+>I" * 100
    return b"".join(b"@ACGT x\n%b\n+\n%b\n" % (s, quality[: len(s)]) for s in sequences)


def fasta(sequences, width=1000):
    wrapped = (b"\n".join(s[i : i + width] for i in range(0, len(s), width)) for s in sequences)
    return b"".join(b">ACGT x\n%b\n" % lines for lines in wrapped)


@pytest.fixture(scope="module")
def sequences():
    rng = np.random.default_rng(0)
    letters = np.frombuffer(b"ACGTACGTacgtNR-", dtype=np.uint8)
    return [rng.choice(letters, size).tobytes() for size in [*rng.integers(0, 90, 200), 0]]


@pytest.mark.parametrize("block", [37, 1 << 18])
@pytest.mark.parametrize("write", [fastq, fasta, lambda reads: fasta(reads, 7)])
@pytest.mark.parametrize(
    "save",
    [
        bytes,
        gzip.compress,
        bz2.compress,
        lambda text: gzip.compress(text[:999]) + gzip.compress(text[999:]),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: b"\n" + text + b"\n" * 99,
        bytes.rstrip,
        lambda text: text.replace(b"\n+", b" \t\n+"),
    ],
)
def test_every_form_gives_the_counts_made_by_hand(
    tmp_path, monkeypatch, sequences, block, write, save
):
    monkeypatch.setattr(fastx, "BLOCK_BYTES", block)
    (path := tmp_path / "reads").write_bytes(save(write(sequences)))
    for sampling in (None, EVERY):
        (result,) = count_files([path], sampling)
        assert result["tetramers"].tolist() == by_hand(sequences)
        assert result["records"] == len(sequences)


def test_a_real_file_is_parsed_as_dnaio_parses_it(real_data):
    dnaio = pytest.importorskip("dnaio")
    path = next((real_data / "reads/crc_fastq/crc").glob("*.gz"))
    with dnaio.open(path) as records:
        expected = [record.sequence.encode() for record in records]
    assert [read for batch in fastx.batches(path) for read in batch.sequences()] == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b">a\rACGT\r", "carriage return"),
        (b"sample,value\n", "neither"),
        (b">only a header\n", "no sequence"),
        (b"@a\nACGT\n+\nIIII\n@b\nACGT\n+\nII", "line 5 has a sequence and a quality"),
        (b"@a\nACGT\n+\nIIII\n@b\nAC", "line 5 has no '\\+'"),
        (b"@a\nACGT\n+\nIIII\n@b", "line 5 has no '\\+'"),
        (b"@a\nACGT\n+\nIIII\nb\nACGT\n+\nIIII\n", "line 5 does not start"),
        (gzip.compress(fastq([b"ACGT"] * 500), mtime=0)[:-12], "truncated"),
        (gzip.compress(fastq([b"ACGT"] * 500), mtime=0)[:-8] + bytes(8), "damaged"),
    ],
)
def test_a_faulty_file_is_named_with_its_cause(tmp_path, content, cause):
    (path := tmp_path / "faulty.fq").write_bytes(content)
    with pytest.raises(UserError, match=f"faulty.fq: .*{cause}"):
        count_files([path], None)


def test_an_endless_record_is_refused(monkeypatch):
    monkeypatch.setattr(fastx, "LONGEST_RECORD_BYTES", 1 << 20)
    with pytest.raises(UserError, match="too long"):
        list(fastx.batches(b">a\n" + b"A" * (3 << 20)))


def test_sound_files_stay_cached_when_another_is_faulty(tmp_path, monkeypatch, sequences):
    paths = [tmp_path / name for name in ("bad.fq", "good.fq")]
    paths[0].write_bytes(b"@a\nACGT")
    paths[1].write_bytes(fastq(sequences))
    cache = Cache(tmp_path / "cache")
    with pytest.raises(UserError, match="bad.fq"):
        count_files(paths, None, cache=cache)
    paths[0].write_bytes(fastq([b"AAAAA"]))
    scanned, attempt = [], read_files._attempt
    monkeypatch.setattr(read_files, "_attempt", lambda *a: scanned.append(a[1]) or attempt(*a))
    repaired, good = count_files(paths, None, cache=cache)
    assert scanned == paths[:1]
    assert (repaired["tetramers"][0], good["tetramers"].tolist()) == (2, by_hand(sequences))


def test_sampling_is_uniform_after_the_skip_and_blind_to_the_format(monkeypatch):
    numbered = [b"%04d" % number for number in range(3000)]
    sampling = Sampling(sample=200)
    run, records = sample_reads(fastq(numbered), sampling)
    assert (run.total, len(run.counts), records) == (200, 200, 3000)
    monkeypatch.setattr(fastx, "BLOCK_BYTES", 1000)
    assert sample_reads(gzip.compress(fasta(numbered)), sampling)[0] == run
    drawn = [
        int(read)
        for seed in range(20)
        for read in sample_reads(fasta(numbered), sampling.replace(seed=seed))[0].sequences()
    ]
    quarters, _ = np.histogram(drawn, [0, 1000, 1500, 2000, 2500, 3000])
    assert quarters[0] == 0
    np.testing.assert_allclose(quarters[1:], 1000, atol=100)


def test_sampling_holds_much_less_than_the_file():
    packed = gzip.compress(fastq([b"ACGT" * 60] * 60_000), 1)
    tracemalloc.start()
    sample_reads(packed, Sampling(sample=500))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 60_000 * 480 / 5


def test_dask_workers_are_sent_bytes(tmp_path, monkeypatch, sequences):
    distributed = pytest.importorskip("distributed")
    cluster = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", **cluster), parallel_config(backend="dask"):
        # The worker started in another folder, so it cannot open this relative path.
        monkeypatch.chdir(tmp_path)
        (path := tmp_path.relative_to(tmp_path) / "a.fq.gz").write_bytes(
            gzip.compress(fastq(sequences))
        )
        results = count_files([path, path], None)
    assert [result["tetramers"].tolist() for result in results] == [by_hand(sequences)] * 2


def test_merged_strands_count_a_read_and_its_reverse_complement_alike(sequences):
    opposite = [s.upper()[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA")) for s in sequences]
    merged = tetramers.count_each(sequences, canonical=True)
    np.testing.assert_array_equal(merged, tetramers.count_each(opposite, canonical=True))
    assert merged.shape[1] == 136 and merged.sum() == sum(by_hand(sequences))
    counted = tetramers.count_each([b"TTTTT", b"ACGT"], canonical=True).sum(axis=0)
    named = dict(zip(tetramers.names(True), counted, strict=True))
    assert (named["AAAA"], named["ACGT"]) == (2, 1)


def test_weights_stand_for_repeated_reads(sequences):
    weights = np.arange(len(sequences)) % 4
    expanded = [read for read, n in zip(sequences, weights, strict=True) for _ in range(n)]
    run = Reads.of(sequences, weights)
    assert run == Reads.of(reversed(expanded)) == Reads.from_arrays(run.to_arrays())
    assert tetramers.count_run(run, length=20).tolist() == by_hand(s[:20] for s in expanded)
    assert len(run.draw(50)) == 50 and run.draw(50) == run.draw(50) != run.draw(50, seed=1)
    assert Counter(run.draw(10**6)) == Counter(map(bytes.upper, expanded))
    assert not re.search("[ACGT]{4}", repr(run))
