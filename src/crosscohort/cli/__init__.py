"""The `crosscohort` command. Commands import what they need when run, so help is instant."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from crosscohort import __version__
from crosscohort.errors import UserError, for_options

# Each is a module of this package, with a function of the same name.
COMMANDS = (
    "run",
    "evaluate",
    "init",
    "check",
    "predict",
    "validate",
    "serve",
    "tetramers",
    "download",
    "methylation",
    "publish",
)

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for _name in COMMANDS:
    app.command(_name)(getattr(import_module(f"{__name__}.{_name}"), _name))


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Print it.")] = False) -> None:
    """Will this biomedical model work in a cohort it has never seen?"""
    if version:
        print(__version__)
        raise typer.Exit


def _options(command: str) -> list[str]:
    group = typer.main.get_group(app)
    return [name for option in group.commands.get(command, group).params for name in option.opts]


def main() -> None:
    # A cohort's name may not fit the console's encoding.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="crosscohort")
    except (UserError, OSError) as error:
        print(f"Error: {for_options(str(error), _options(sys.argv[1]))}", file=sys.stderr)
        sys.exit(2)
