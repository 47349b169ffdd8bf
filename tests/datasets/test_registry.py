import gzip
import hashlib
import random
import socket
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from crosscohort.datasets import registry, transfer
from crosscohort.errors import DataUnavailable, UserError
from crosscohort.study import Study

UNPACKED = random.Random(0).randbytes(200_000)
PACKED = gzip.compress(UNPACKED, compresslevel=1, mtime=1)
PLAIN, NHANES, SECOND = "plain", "nhanes/2001/BMX_B.xpt.gz", "nhanes/2001/BPX_B.xpt.gz"
ALWAYS = 99


class Host(BaseHTTPRequestHandler):
    """Serves `server.body`, after the mishaps in `server.script`."""

    def do_GET(self):
        server, body = self.server, self.server.body
        server.asked.append((self.path, self.headers["Range"]))
        mishap = server.script.pop(0) if server.script else None
        if mishap == "hang up":
            return
        status, wait = mishap if isinstance(mishap, tuple) else (200, None)
        if self.headers["Range"] and not mishap:
            status, body = 206, body[int(self.headers["Range"][6:-1]) :]
        self.send_response(status)
        self.send_header("Content-Length", len(body) if status < 400 else 0)
        if wait is not None:
            self.send_header("Retry-After", wait)
        self.end_headers()
        if status < 400:
            self.wfile.write({"cut": body[:100_000], "garble": body[::-1]}.get(mishap, body))

    def log_message(self, *_):
        pass


@contextmanager
def serving(body):
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        server.body, server.script, server.asked = body, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    with serving(PACKED) as mirror, serving(UNPACKED) as cdc:
        monkeypatch.setattr(registry, "HOST", mirror.url)
        monkeypatch.setattr(registry, "CDC", cdc.url)
        monkeypatch.setattr(registry, "_failed_hosts", set())
        monkeypatch.setattr(transfer, "_reached", set())
        pauses = []
        monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=pauses.append))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("CROSSCOHORT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("CROSSCOHORT_DATA", str(tmp_path))
        yield SimpleNamespace(mirror=mirror, cdc=cdc, pauses=pauses, cache=tmp_path / "cache")


@pytest.fixture
def listed(hosts, monkeypatch):
    packed, unpacked = (hashlib.sha256(body).hexdigest() for body in (PACKED, UNPACKED))
    listed = {
        name: registry.Source(name, packed, "o/r", "c", name, "", "" if name == PLAIN else unpacked)
        for name in (PLAIN, NHANES, SECOND)
    }
    monkeypatch.setattr(registry, "sources", lambda: listed)
    return listed


def fails(name, cause, *, falls_back):
    with pytest.raises(UserError, match=cause) as failure:
        registry.fetch(name)
    assert isinstance(failure.value, DataUnavailable) == falls_back
    assert not list(registry.locate(name).parent.glob(f"*{name.rpartition('/')[2]}"))


def test_a_download_is_kept_for_offline_use(hosts, listed):
    with pytest.raises(DataUnavailable):
        registry.fetch(PLAIN, offline=True)
    assert not hosts.mirror.asked
    assert registry.fetch(PLAIN).read_bytes() == PACKED
    assert registry.fetch(PLAIN, offline=True) == hosts.cache / PLAIN


def test_it_waits_as_long_as_it_is_asked_and_resumes(hosts, listed):
    hosts.mirror.script = [(429, 7), (503, None), (429, "nonsense"), (403, 9), "cut"]
    assert registry.fetch(PLAIN).read_bytes() == PACKED
    assert hosts.pauses == [7, 2, 4, 9, 16]
    assert hosts.mirror.asked[-1][1] == "bytes=65536-"


@pytest.mark.parametrize(
    ("script", "cause", "falls_back"),
    [
        ([(403, None)], "403", True),
        ([(451, None)], "451", True),
        ([(429, None)] * ALWAYS, "429", False),
        ([(403, 1)] * ALWAYS, "403", False),
        ([(429, 1), (403, None)], "403", False),
        ([(429, 3600)], "3,600 seconds", False),
        ([(503, None)] * ALWAYS, "503", False),
        ([(404, None)], "404", False),
        (["cut"] * ALWAYS, "Could not get", False),
        (["hang up"] * ALWAYS, "Could not get", False),
        (["garble"], "checksum", False),
    ],
)
def test_only_a_host_that_bars_access_leads_to_a_twin(hosts, listed, script, cause, falls_back):
    hosts.mirror.script = list(script)
    fails(PLAIN, cause, falls_back=falls_back)
    assert sum(hosts.pauses) <= 30


def test_a_host_out_of_reach_leads_to_a_twin_without_a_wait(hosts, listed, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(registry, "HOST", f"http://127.0.0.1:{closed.getsockname()[1]}")
        fails(PLAIN, "ConnectionError", falls_back=True)
    assert not hosts.pauses


def test_a_host_lost_between_files_has_broken_off(hosts, listed):
    first = registry.fetch(NHANES)
    hosts.mirror.shutdown()
    hosts.mirror.server_close()
    fails(PLAIN, "ConnectionError", falls_back=False)
    assert first.read_bytes() == PACKED


@pytest.mark.parametrize("mishap", [(404, None), (403, None), (429, 1), "garble"])
def test_nhanes_comes_from_the_cdc_when_the_mirror_fails(hosts, listed, mishap):
    hosts.mirror.script = [mishap] * ALWAYS
    assert gzip.decompress(registry.fetch(NHANES).read_bytes()) == UNPACKED
    assert hosts.cdc.asked == [("/2001/DataFiles/BMX_B.xpt", None)]
    hosts.mirror.asked.clear()
    registry.fetch(SECOND)
    assert registry.fetch(NHANES, offline=True) and not hosts.mirror.asked


@pytest.mark.parametrize(
    ("mirror", "cdc", "falls_back"),
    [
        ((403, None), (403, None), True),
        ((429, 1), (403, None), False),
        ((403, None), "garble", False),
    ],
)
def test_a_twin_needs_both_hosts_to_be_unavailable(hosts, listed, mirror, cdc, falls_back):
    hosts.mirror.script, hosts.cdc.script = [mirror] * ALWAYS, [cdc]
    fails(NHANES, "BMX_B", falls_back=falls_back)


def test_a_throttled_study_stops_where_a_barred_one_is_simulated(hosts):
    hosts.mirror.script = [(403, None)]
    assert Study.load("listeria").simulated
    hosts.mirror.script = [(429, 1)] * ALWAYS
    with pytest.raises(UserError, match="429"):
        _ = Study.load("listeria").simulated


def test_a_git_blob_pins_a_download_and_a_stand_in_is_only_for_the_disk(hosts, listed, monkeypatch):
    # From `echo hello | git hash-object --stdin`.
    blob = "git-blob:ce013625030ba8dba906f756967f9e9ca394464a"
    listed[PLAIN] = replace(listed[PLAIN], checksum=blob)
    monkeypatch.setitem(registry.STAND_INS, PLAIN, hashlib.sha256(PACKED).hexdigest())
    fails(PLAIN, "checksum", falls_back=False)
    hosts.mirror.body = b"hello\n"
    assert not registry.is_stand_in(PLAIN, path := registry.fetch(PLAIN))
    path.write_bytes(PACKED)
    assert registry.is_stand_in(PLAIN, registry.fetch(PLAIN))


def test_the_data_folder_comes_first_and_is_verified(hosts, listed):
    (local := hosts.cache.parent / PLAIN).write_bytes(PACKED)
    assert registry.fetch(PLAIN) == local
    local.write_bytes(b"edited")
    with pytest.raises(UserError, match="checksum"):
        registry.fetch(PLAIN)


def test_every_file_is_pinned():
    for name, source in registry.sources().items():
        assert len(source.checksum.removeprefix(registry.GIT_BLOB)) in (40, 64)
        assert (len(source.unpacked_sha256) == 64) == name.startswith("nhanes/")


def test_every_listed_file_matches_its_checksum(real_data):
    for name, source in registry.sources().items():
        path = registry.fetch(name, offline=True)
        assert path.is_relative_to(real_data)
        if source.cdc_url and not registry.is_stand_in(name, path):
            unpacked = gzip.decompress(path.read_bytes())
            assert hashlib.sha256(unpacked).hexdigest() == source.unpacked_sha256
