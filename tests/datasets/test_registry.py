import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crosscohort.datasets import registry
from crosscohort.errors import DataUnavailable, UserError

BODY = b"a,b\n" + b"1,2\n" * 5000
KINDS = ("whole", "truncated", "corrupt", "missing", "slow")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        kind = self.path.rsplit("/", 1)[-1]
        self.send_response(404 if kind == "missing" else 200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        cut = {"truncated": BODY[:999], "slow": BODY[:9], "corrupt": BODY[::-1]}
        self.wfile.write(cut.get(kind, BODY))
        if kind == "slow":
            self.server.finished.wait(5)

    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.finished = threading.Event()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    checksum = hashlib.sha256(BODY).hexdigest()
    listed = {kind: registry.Source(kind, checksum, "o/r", "c", kind, "") for kind in KINDS}
    monkeypatch.setattr(registry, "sources", lambda: listed)
    monkeypatch.setattr(registry, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(registry, "TIMEOUT_SECONDS", 1)
    monkeypatch.setenv("CROSSCOHORT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CROSSCOHORT_DATA", str(tmp_path))
    yield tmp_path / "cache"
    server.finished.set()
    server.shutdown()
    server.server_close()


def test_a_download_is_kept_for_offline_use(cache):
    with pytest.raises(DataUnavailable):
        registry.fetch("whole", offline=True)
    assert registry.fetch("whole").read_bytes() == BODY
    assert registry.fetch("whole", offline=True) == cache / "whole"


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_failed_download_leaves_nothing(cache, kind):
    with pytest.raises(UserError, match=kind) as failure:
        registry.fetch(kind)
    # Only an absent file may lead to a simulated twin; a wrong one may not.
    assert isinstance(failure.value, DataUnavailable) == (kind != "corrupt")
    assert not list(cache.iterdir())


def test_the_data_folder_comes_first_and_is_verified(cache):
    (local := cache.parent / "missing").write_bytes(BODY)
    assert registry.fetch("missing") == local
    local.write_bytes(b"edited")
    with pytest.raises(UserError, match="checksum"):
        registry.fetch("missing")


def test_every_listed_file_matches_its_checksum(real_data):
    found = [registry.fetch(name, offline=True) for name in registry.sources()]
    assert all(path.is_relative_to(real_data) for path in found)
