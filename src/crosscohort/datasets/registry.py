"""Public files, each pinned by address and SHA-256 in `sources.tsv`."""

import csv
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from crosscohort.cache import file_digest
from crosscohort.errors import DataUnavailable, UserError, unknown

TIMEOUT_SECONDS = 20.0
HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Source:
    name: str
    sha256: str
    repository: str
    commit: str
    path: str
    terms: str

    @property
    def url(self) -> str:
        return f"{HOST}/{self.repository}/{self.commit}/{quote(self.path)}"


@cache
def sources() -> dict[str, Source]:
    lines = Path(__file__).with_name("sources.tsv").read_text(encoding="utf-8").splitlines()
    return {row["name"]: Source(**row) for row in csv.DictReader(lines, delimiter="\t")}


def download_folder() -> Path:
    import pooch

    return Path(os.environ.get("CROSSCOHORT_CACHE") or pooch.os_cache("crosscohort"))


def fetch(name: str, *, offline: bool = False) -> Path:
    """Find a file in `$CROSSCOHORT_DATA`, then in the user's cache, then online."""
    if name not in sources():
        raise unknown("public file", name, sources())
    source = sources()[name]
    local = os.environ.get("CROSSCOHORT_DATA")
    if local and (path := Path(local, name)).is_file():
        return _verified(path, source)
    if (path := download_folder() / name).is_file():
        return _verified(path, source)
    if offline:
        raise DataUnavailable(f"{name} is not in $CROSSCOHORT_DATA or the download cache.")
    return _download(source, path)


def _verified(path: Path, source: Source) -> Path:
    if source.sha256 and file_digest(path) != source.sha256:
        raise UserError(f"{path} does not match its checksum. Delete it or replace it.")
    return path


def _download(source: Source, path: Path) -> Path:
    import pooch
    import requests

    pooch.get_logger().setLevel("ERROR")
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=1 << 16)
    try:
        pooch.retrieve(source.url, source.sha256 or None, path.name, path.parent, None, downloader)
    except requests.RequestException as error:
        cause = getattr(error.response, "status_code", None) or type(error).__name__
        raise DataUnavailable(f"Could not download {source.url} ({cause}).") from error
    except ValueError as error:
        raise UserError(f"{source.url} does not match its checksum; nothing was kept.") from error
    return path
