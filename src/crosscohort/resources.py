"""The notebooks, parameter files and manual: in the checkout, or inside an installed wheel."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from crosscohort.errors import UserError, unknown

_PACKAGED = Path(__file__).with_name("bundled")
ROOT = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2]
MOST_PARAMETER_BYTES = 5_000_000


def notebooks() -> dict[str, Path]:
    return {path.stem: path for path in sorted(ROOT.glob("notebooks/[0-9]*.ipynb"))}


def chapter_name(chapter: str) -> str:
    """A notebook's name, from its name or its number."""
    for name in notebooks():
        if chapter == name or chapter.zfill(2) == name[:2]:
            return name
    raise unknown("chapter", chapter, notebooks())


def bundled_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(ROOT.glob("params/*.yml"))}


def find_study(study: str | Path) -> Path:
    """The parameter file of a bundled name or a path."""
    if str(study) in bundled_studies():
        return bundled_studies()[str(study)]
    if (path := Path(study).expanduser()).is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise UserError(f"There is no parameter file at {path}.")
    raise unknown("study", study, bundled_studies())


class _Loader(yaml.SafeLoader):
    """PyYAML lets a repeated key silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"repeated key {key.value!r}", key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_parameters(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MOST_PARAMETER_BYTES:
        raise UserError(f"{path} is over 5 MB, too large for a parameter file.")
    try:
        with path.open("rb") as stream:
            values = yaml.load(stream, _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise UserError(f"{path} is not a parameter file. `crosscohort init TABLE` writes one.")
    return values
