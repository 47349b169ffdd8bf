"""A file's bytes: unpacked within the size limit, and decoded."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np
from xopen import xopen

from crosscohort.errors import UserError, listing
from crosscohort.tables.formats.grid import check_bytes, unreadable

ARCHIVES = (".qza", ".zip")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A file that may be compressed with gzip, bzip2 or xz. Only read it within the block."""
    with unreadable("it cannot be opened or unpacked"), xopen(path, "rb", threads=0) as stream:
        yield stream


def contents(path: Path, most_cells: int) -> bytes:
    """A file that grows when it is unpacked is measured first, without being held."""
    check_bytes(size := path.stat().st_size, most_cells)
    with opened(path) as stream:
        if len(data := stream.read(size + 1)) <= size:
            return data
        size = len(data)
        while block := stream.read(1 << 20):
            check_bytes(size := size + len(block), most_cells)
    with opened(path) as stream:
        return stream.read(size)


def count_lines(data: bytes, start: int = 0, end: int | None = None) -> int:
    text, step = np.frombuffer(data, np.uint8)[start:end], 1 << 18
    blocks = (text[at : at + step] for at in range(0, len(text), step))
    return sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    """Text that is UTF-8, UTF-16 with its mark, or Excel's Windows CSV; and a note on the last."""
    if encoding:
        with unreadable(f"it is not {encoding} text. Set `encoding` (--encoding) to its own"):
            return data.decode(encoding).removeprefix("\ufeff").encode(), []
    if data.isascii():
        return data, []
    from bs4 import UnicodeDammit

    read = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    note = (
        f"The text is not UTF-8, and was read as {read.original_encoding}. If accents look wrong, "
        "set `encoding` (--encoding)."
    )
    is_unicode = str(read.original_encoding).startswith("utf")
    return (read.unicode_markup or "").encode(), [] if is_unicode else [note]


@contextmanager
def only_member(path: Path, suffixes: tuple[str, ...], most_cells: int) -> Iterator[Path]:
    """The one file of these kinds in a zip archive, or among a QIIME 2 artifact's data."""
    with TemporaryDirectory() as folder:
        with unreadable("it is not a readable archive"), zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if (name := PurePosixPath(member.filename)).suffix.lower() in suffixes
                and not name.name.startswith(".")
                and (path.suffix.lower() != ".qza" or name.parts[1:-1] == ("data",))
            ]
            if len(members) != 1:
                held = listing(member.filename for member in members) or "none"
                raise UserError(f"it must hold one file to read, but holds {held}. Unzip it.")
            # zipfile never unpacks more than the size that the index states.
            check_bytes(members[0].file_size, most_cells)
            copy = Path(folder, PurePosixPath(members[0].filename.replace("\\", "/")).name)
            with archive.open(members[0]) as source, copy.open("wb") as target:
                copyfileobj(source, target)
        yield copy
