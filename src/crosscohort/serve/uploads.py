"""From a request to a table: a form's file, a bare CSV body, or JSON rows."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self

import pandas as pd
import python_multipart  # noqa: F401  (forms need it; better to learn so before the first upload)
from fastapi import Request
from pydantic import Field
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from crosscohort.errors import UserError
from crosscohort.saved import SavedModel
from crosscohort.saved.inputs import Absent
from crosscohort.settings import Settings
from crosscohort.tables.conversion import Conversion
from crosscohort.tables.formats.grid import Form

MOST_ROWS, MOST_CELLS = 10_000, 10_000_000
_FORM_KEYS = {"sheet", "encoding", "decimal", "transpose"}


class Query(Settings):
    reasons: int = Field(default=3, ge=0, le=20)
    absent: Absent = "refuse"
    format: Literal["json", "csv", "both"] = "json"
    id: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    transpose: bool = False
    sentinels: list[str] = []
    allow: list[str] = []
    rename: list[str] = []
    recode: list[str] = []
    derive: list[str] = []

    @classmethod
    def of(cls, request: Request) -> Self:
        """A key that holds a list may be given several times."""
        given = request.query_params
        lists = {
            key: given.getlist(key) for key in ("sentinels", "allow", *Conversion.model_fields)
        }
        return cls.parse(dict(given) | lists)

    @property
    def conversion(self) -> Conversion:
        return Conversion.from_text(self.rename, self.recode, self.derive)


@dataclass(frozen=True)
class Upload:
    content: bytes
    name: str | None
    """The file's name, or None for JSON."""

    def frame(self, model: SavedModel, query: Query) -> pd.DataFrame:
        form = query.model_dump(include=_FORM_KEYS, exclude_defaults=True)
        if self.name is None:
            if form:
                raise UserError(f"`{min(form)}` is for files, not for JSON rows.")
            return _json_rows(self.content, len(model.manifest.features))
        with TemporaryDirectory() as folder:
            (path := Path(folder, self.name)).write_bytes(self.content)
            layout = Form.parse(form | {"sentinels": query.sentinels})
            frame = model.read(
                path,
                id_column=query.id,
                form=layout,
                conversion=query.conversion,
                most_cells=MOST_CELLS,
            )
        _check_size(len(frame), len(model.manifest.features))
        return frame


async def receive(request: Request, most_bytes: int) -> Upload:
    too_large = HTTPException(413, f"The upload is over the limit of {most_bytes / 1e6:g} MB.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():  # a chunked request states no length
        body += chunk
        if len(body) > most_bytes:
            raise too_large
    kind = request.headers.get("content-type", "")
    if not kind.startswith("multipart/form-data"):
        is_json = "json" in kind or body[:1] in (b"[", b"{")
        return Upload(bytes(body), None if is_json else "upload.csv")

    async def replay() -> dict[str, Any]:
        return {"type": "http.request", "body": bytes(body)}

    async with Request(request.scope, replay).form() as form:
        parts = [value for _, value in form.multi_items()]
        if len(parts) != 1 or not isinstance(file := parts[0], UploadFile):
            raise UserError("Send one file in the form, and any options in the address.")
        # The name only picks the format and appears in messages.
        name = re.sub(r"[^\w.-]", "_", file.filename or "", flags=re.ASCII)[-100:].lstrip(".")
        return Upload(await file.read(), name or "upload.csv")


def _json_rows(content: bytes, features: int) -> pd.DataFrame:
    try:
        rows = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(f"The body is not valid JSON: {error}.") from None
    if isinstance(rows, dict):
        rows = rows["rows"] if isinstance(rows.get("rows"), list) else [rows]
    if not (isinstance(rows, list) and rows and all(row and type(row) is dict for row in rows)):
        raise UserError('Send a list of rows, each like {"age": 61, "sex": "female"}.')
    if any(isinstance(value, list | dict) for row in rows for value in row.values()):
        raise UserError("Each value in a row must be a number, text or null.")
    _check_size(len(rows), max(features, len(set().union(*rows))))
    return pd.DataFrame(rows)


def _check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise HTTPException(
            413,
            f"One request takes up to {MOST_ROWS:,} rows and {MOST_CELLS:,} cells. "
            "`crosscohort predict` takes larger tables.",
        )
