from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def publish(
    studies: Annotated[list[str] | None, Argument(metavar="[STUDY]...")] = None,
    output: Annotated[Path, Option(help="Where the studies were run.")] = Path("runs"),
) -> None:
    """Copy finished real runs into book/studies, and refresh the prose and generated pages."""
    from crosscohort.book.publish import publish

    publish(studies or [], output)
