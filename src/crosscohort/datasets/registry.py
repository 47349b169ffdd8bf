"""Public files, each pinned by address and checksum in `sources.tsv`."""

import csv
import gzip
import hashlib
import os
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlsplit

from platformdirs import user_cache_path

from crosscohort.cache import file_digest
from crosscohort.errors import DataUnavailable, UserError, unknown
from crosscohort.files import atomic

HOST = "https://raw.githubusercontent.com"
CDC = "https://wwwn.cdc.gov/Nchs/Data/Nhanes/Public"
GIT_BLOB = "git-blob:"
STAND_INS = {
    "nhanes/1999/DEMO.xpt.gz": "3623125dd7263173201e99f0e228c9ef15b6ca2450385eab3fb410e3cf4ca179"
}
"""The SHA-256 of reduced copies that are accepted on disk, but never from a download."""

_failed_hosts: set[str] = set()


@dataclass(frozen=True)
class Source:
    name: str
    checksum: str
    """A SHA-256, or `git-blob:` and the id that git gives the file."""
    repository: str
    commit: str
    path: str
    terms: str
    unpacked_sha256: str = ""
    """For NHANES, of which the repository has gzipped copies: the file that the CDC serves."""

    @property
    def url(self) -> str:
        return f"{HOST}/{self.repository}/{self.commit}/{quote(self.path)}"

    @property
    def cdc_url(self) -> str | None:
        if not self.unpacked_sha256:
            return None
        _, cycle, file = self.name.split("/")
        return f"{CDC}/{cycle}/DataFiles/{file.removesuffix('.gz')}"

    def matches(self, path: Path) -> bool:
        if self.checksum.startswith(GIT_BLOB):
            blob = b"blob %d\0" % path.stat().st_size + path.read_bytes()
            found = GIT_BLOB + hashlib.sha1(blob, usedforsecurity=False).hexdigest()
        else:
            found = file_digest(path)
        return found == self.checksum or _unpacked_digest(path) == self.unpacked_sha256


@cache
def sources() -> dict[str, Source]:
    lines = Path(__file__).with_name("sources.tsv").read_text(encoding="utf-8").splitlines()
    rows = csv.DictReader(lines, delimiter="\t", restval="")
    return {row["name"]: Source(**row) for row in rows}


def download_folder() -> Path:
    return Path(os.environ.get("CROSSCOHORT_CACHE") or user_cache_path("crosscohort"))


def locate(name: str) -> Path:
    """A file's place in `$CROSSCOHORT_DATA` if it is there, or else in the user's cache."""
    local = os.environ.get("CROSSCOHORT_DATA")
    return Path(local, name) if local and Path(local, name).is_file() else download_folder() / name


def is_stand_in(name: str, path: Path) -> bool:
    return file_digest(path) == STAND_INS.get(name)


def fetch(name: str, *, offline: bool = False) -> Path:
    """Find a file in `$CROSSCOHORT_DATA`, then in the user's cache, then online.

    DataUnavailable, after which a bundled study runs on its twin, is raised only when offline or
    when every address is out of reach or bars access. Any other failure is a UserError.
    """
    if name not in sources():
        raise unknown("public file", name, sources())
    source, path = sources()[name], locate(name)
    if path.is_file():
        if not (is_stand_in(name, path) or source.matches(path)):
            raise UserError(f"{path} does not match its checksum. Delete it or replace it.")
        return path
    if offline:
        raise DataUnavailable(f"{name} is not in $CROSSCOHORT_DATA or the download cache.")
    failures = []
    # A host that has failed is asked last, so that a hundred files do not each wait for it.
    addresses = filter(None, [source.url, source.cdc_url])
    for url in sorted(addresses, key=lambda url: urlsplit(url).netloc in _failed_hosts):
        try:
            _download(source, url, path)
            return path
        except UserError as failure:
            failures.append(failure)
            _failed_hosts.add(urlsplit(url).netloc)
    causes = " ".join(map(str, failures))
    if all(isinstance(failure, DataUnavailable) for failure in failures):
        raise DataUnavailable(causes)
    raise UserError(
        f"{causes} What arrived whole is kept. Try again later, or put this file at {path}."
    )


def _download(source: Source, url: str, path: Path) -> None:
    from crosscohort.datasets import transfer

    with atomic(path) as scratch:
        transfer.patiently(lambda: transfer.resume(url, scratch), url)
        if url == source.cdc_url:
            scratch.write_bytes(gzip.compress(scratch.read_bytes(), mtime=0))
        if not source.matches(scratch):
            raise UserError(f"{url} does not match its checksum.")


def _unpacked_digest(path: Path) -> str | None:
    try:
        with gzip.open(path) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return None
