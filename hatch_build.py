"""Put the notebooks, parameter files and manual in the wheel, but not in an editable install."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = (
    "notebooks/[0-9]*.ipynb",
    "params/**/*.yml",
    "book/*.md",
    "book/manual/*.md",
    "book/static/*.css",
    "book/static/*.svg",
    "_config.yml",
    "_toc.yml",
)


class BundleHook(BuildHookInterface):
    """Every site serves the wheel, so it takes nothing that a user left in the checkout."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root, self.scratch = Path(self.root), tempfile.TemporaryDirectory()
        for name in () if version == "editable" else bundled_names(root):
            path = root / name
            if path.suffix == ".ipynb":
                path = Path(self.scratch.name, path.name)
                path.write_text(without_outputs(root / name), encoding="utf-8")
            build_data["force_include"][str(path)] = f"crosscohort/bundled/{name}"

    def finalize(self, *_: Any) -> None:
        self.scratch.cleanup()


def bundled_names(root: Path) -> list[str]:
    names = {path.relative_to(root).as_posix() for one in BUNDLED for path in root.glob(one)}
    if (root / ".git").exists() and shutil.which("git"):
        command = ["git", "ls-files", "--others", "-z", "--", "notebooks", "params", "book"]
        untracked = subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8").stdout
        names -= set(untracked.split("\0"))
    return sorted(names)


def without_outputs(path: Path) -> str:
    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
