"""The routes. An upload lives only for its request, and nothing is logged about its rows."""

import json
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from crosscohort import __version__
from crosscohort.errors import UserError, for_options
from crosscohort.saved import SavedModel, Scores
from crosscohort.saved.inputs import Fault, UnfitTable
from crosscohort.serve.uploads import Query, Upload, receive
from crosscohort.tables.frames import write_frame

NOTICE = "For research only. This is not a medical device, and must not guide anyone's care."
_STATIC = Path(__file__).with_name("static")
_CHART_BARS = 10
_DESCRIBED = {"model", "outcome", "classes", "threshold", "calibration", "simulated", "features"}
_DESCRIBED |= {"id_column", "training_rows", "performance", "time_column", "horizon"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(model: SavedModel, *, most_bytes: int, hosts: Collection[str] | None) -> FastAPI:
    """`hosts` are the names that the server answers to; None answers to any."""
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(openapi_url=None)
    app.mount("/static", StaticFiles(directory=_STATIC))
    one_at_a_time = Lock()

    @app.middleware("http")
    async def protect(
        request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        # A web page elsewhere could otherwise reach a local server through a name of its own.
        if hosts is not None and request.url.hostname not in hosts:
            return JSONResponse({"error": "This server answers only to localhost."}, 400)
        response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(UserError)
    def bad_input(_: Request, error: UserError) -> Response:
        found = error.faults if isinstance(error, UnfitTable) else [Fault(str(error), {})]
        faults = [{"message": for_options(one.message), "fixes": one.fixes} for one in found]
        return JSONResponse({"error": for_options(str(error)), "faults": faults}, 422)

    @app.exception_handler(HTTPException)
    def refused(_: Request, error: HTTPException) -> Response:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.get("/")
    def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/health")
    def health() -> dict[str, str]:
        return {"status": "ok", "model": model.manifest.model, "version": __version__}

    @app.get("/model")
    def describe() -> dict[str, Any]:
        described = model.manifest.model_dump(mode="json", include=_DESCRIBED)
        if model.manifest.format_version == 1:
            # Its ranges, levels and notes may be single people's.
            for feature in described["features"]:
                feature |= {"minimum": None, "median": None, "maximum": None, "categories": []}
            described["performance"].pop("notes", None)
        return described | {"most_bytes": most_bytes, "notice": NOTICE}

    @app.get("/template.csv")
    def template() -> Response:
        manifest = model.manifest
        names = [manifest.id_column or "id", *(one.name for one in manifest.features)]
        return _download(pd.DataFrame(columns=list(dict.fromkeys(names))), "template.csv")

    def answer(upload: Upload, query: Query) -> Response:
        with one_at_a_time:
            frame = upload.frame(model, query)
            options = query.model_dump(include={"reasons", "absent", "sentinels", "allow"})
            options |= query.conversion.model_dump()
            scores = model.score(frame, id_column=query.id, **options)
        if query.format == "csv":
            return _download(scores.table, "predictions.csv")
        body = {"predictions": _records(scores.table), "shap": _largest_contributions(scores)}
        if query.format == "both":
            body["csv"] = _csv(scores.table)
        return JSONResponse(
            body | {"notes": list(map(for_options, scores.notes)), "notice": NOTICE}
        )

    @app.post("/predict")
    async def predict(request: Request) -> Response:
        query = Query.of(request)
        return await run_in_threadpool(answer, await receive(request, most_bytes), query)

    return app


def _records(frame: pd.DataFrame) -> Any:
    return json.loads(frame.to_json(orient="records", double_precision=15))


def _largest_contributions(scores: Scores) -> list[dict[str, float]] | None:
    """For each row, its largest SHAP values by predictor."""
    if scores.contributions is None:
        return None
    values, names = scores.contributions.to_numpy(float), scores.contributions.columns.tolist()
    order = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :_CHART_BARS]
    return [
        {} if blank else {names[at]: row[at] for at in largest if row[at]}
        for row, largest, blank in zip(values, order, scores.inputs.empty, strict=True)
    ]


def _csv(frame: pd.DataFrame) -> str:
    with TemporaryDirectory() as folder:
        write_frame(frame, path := Path(folder, "table.csv"))
        text = path.read_bytes().decode()
    # Without a byte order mark, Excel takes UTF-8 for the system's own code page.
    return text if text.isascii() else f"\ufeff{text}"


def _download(frame: pd.DataFrame, name: str) -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(_csv(frame), media_type="text/csv", headers=disposition)
