import socket
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crosscohort.cli.common import errors
from crosscohort.errors import UserError


def serve(
    model_dir: Annotated[Path, Argument(help="A folder from `evaluate --save-model`.")],
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    max_upload_mb: Annotated[int, Option(min=1, help="The largest request accepted.")] = 10,
) -> None:
    """Serve a saved model: one web page, and POST /predict."""
    try:
        import uvicorn

        from crosscohort.serve.app import create_app
    except ModuleNotFoundError as error:
        raise UserError(
            f"Serving needs {error.name}: install crosscohort with its `serve` extra "
            "(in a checkout, pip install '.[serve]')."
        ) from None
    from crosscohort.saved import load_model

    model = load_model(model_dir)
    is_v6 = ":" in host
    try:
        family = socket.AF_INET6 if is_v6 else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}, port {port} ({error.strerror}). Try another --port."
        ) from None
    with listener:
        address, port = listener.getsockname()[:2]
        local = ip_address(address).is_loopback
        if not local:
            errors.print("Anyone who can reach this address can use the model: there is no login.")
        shown = f"[{address}]" if is_v6 else address
        hosts = {"localhost", address} if local else None
        app = create_app(model, most_bytes=max_upload_mb * 1_000_000, hosts=hosts)
        print(f"Serving on http://{shown}:{port}/ (Ctrl+C stops it)", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
