"""Put the notebooks, parameter files and manual in the wheel, but not in an editable install."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = ("notebooks", "params", "book/manual", "book/static", "book/*.md", "_*.yml")


class BundleHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        for pattern in () if version == "editable" else BUNDLED:
            for path in root.glob(pattern):
                target = f"crosscohort/bundled/{path.relative_to(root).as_posix()}"
                build_data["force_include"][str(path)] = target
