"""The notebooks, parameter files and manual: in the checkout, or inside an installed wheel."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from crosscohort.errors import UserError, unknown
from crosscohort.files import user_path

_PACKAGED = Path(__file__).with_name("bundled")
ROOT = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2]
MOST_PARAMETER_BYTES = 5_000_000
MOST_VALUES = 200_000
MOST_ALIASES = 1_000
MOST_LEVELS = 20
MOST_DIGITS = 100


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
    if (path := user_path(study)).is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise UserError(f"There is no parameter file at {path}.")
    raise unknown("study", study, bundled_studies())


def read_parameters(path: Path) -> dict[str, Any]:
    with path.open("rb") as stream:
        content = stream.read(MOST_PARAMETER_BYTES + 1)
    try:
        _limit(len(content), MOST_PARAMETER_BYTES, "bytes")
        _check_size(content)
        values = yaml.load(content, _Loader)
    except UserError as error:
        raise UserError(f"{path} is too large for a parameter file: {error}") from None
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise UserError(f"{path} is not valid YAML: {problem}") from None
    if not isinstance(values, dict):
        raise UserError(f"{path} is not a parameter file. `crosscohort init TABLE` writes one.")
    return values


def _check_size(content: bytes) -> None:
    """Measure YAML without building it, counting an alias as all that it stands for."""
    values = characters = aliases = 0
    anchors: dict[str | None, tuple[int, int, int]] = {}
    # For each list or mapping that is still open: its anchor, and the totals before it.
    opened: list[tuple[str | None, int, int]] = []
    deepest = [0]
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters))
            deepest.append(len(opened))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, *before), level = opened.pop(), deepest.pop()
            anchors[anchor] = values - before[0], characters - before[1], level - len(opened)
            deepest[-1] = max(deepest[-1], level)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = 1, len(event.value), 0
            values, characters = values + 1, characters + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise _invalid("an alias must come after the whole of its anchor", event)
            size, length, levels = anchors[event.anchor]
            values, characters, aliases = values + size, characters + length, aliases + 1
            deepest[-1] = max(deepest[-1], len(opened) + levels)
        _limit(aliases, MOST_ALIASES, "aliases")
        _limit(values, MOST_VALUES, "values, counting those that aliases repeat")
        _limit(characters, MOST_PARAMETER_BYTES, "characters, counting those that aliases repeat")
        _limit(deepest[-1], MOST_LEVELS, "levels of nesting")


def _limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise UserError(f"it has over {most:,} {what}.")


class _Loader(yaml.CSafeLoader):
    """Builds only what a notebook's parameters can hold, and refuses a repeated key."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        kind = node.tag.rpartition(":")[2]
        if kind in ("binary", "set", "omap", "pairs"):
            raise _invalid(f"a parameter cannot be a YAML {kind}", node)
        if kind in ("int", "float") and len(node.value) > MOST_DIGITS:
            raise _invalid(f"a number has over {MOST_DIGITS} digits (quote it if it is text)", node)
        if isinstance(node, yaml.ScalarNode) and "\0" in node.value:
            raise _invalid("a value holds a null character", node)
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError):  # PyYAML lets these through.
            text = str(node.value)[:40]
            raise _invalid(
                f"{text!r} is not a valid {kind} (quote it if it is text)", node
            ) from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if not isinstance(key, yaml.ScalarNode):
                raise _invalid("a key cannot be a list or a mapping", key)
            if key.value in seen:
                raise _invalid(f"repeated key {key.value[:40]!r}", key)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def _invalid(problem: str, where: Any) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=where.start_mark)
