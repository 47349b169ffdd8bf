"""Colab's set-up: install only what is missing, and change no version that is already there."""

import re
import subprocess
import sys
import tempfile
from importlib.metadata import distributions, requires
from pathlib import Path

# These run and render the book, not a notebook, and Jupyter Book would replace Colab's Sphinx.
NOT_NEEDED = {"jupyter-book", "papermill"}


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def missing(requirements: list[str], installed: dict[str, str]) -> list[str]:
    names = {line: _canonical(re.split(r"[^\w.-]", line)[0]) for line in requirements}
    present = {*installed, *NOT_NEEDED}
    return [line for line, name in names.items() if "extra ==" not in line and name not in present]


def main() -> None:
    # Reversed, so that of two copies the one that Python imports has the last word.
    installed = {_canonical(one.name): one.version for one in reversed(list(distributions()))}
    if wanted := missing(requires("crosscohort") or [], installed):
        with tempfile.TemporaryDirectory() as folder:
            pins = Path(folder, "installed.txt")
            pins.write_text("".join(f"{name}=={at}\n" for name, at in installed.items()))
            install = [
                sys.executable,
                "-m",
                "pip",
                "install",
                "--quiet",
                "--no-warn-conflicts",
                "--constraint",
                str(pins),
            ]
            subprocess.run([*install, *wanted], check=True)


if __name__ == "__main__":
    main()
