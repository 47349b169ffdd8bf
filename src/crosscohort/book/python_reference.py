"""The manual's Python reference, written from the docstrings of all that notebooks use."""

import ast
import inspect
import re
from functools import cached_property
from pkgutil import resolve_name
from textwrap import dedent
from typing import Any

import nbformat

import crosscohort
from crosscohort import resources

_OPENING = """\
# Python reference

Every name that a notebook uses, from its docstring. [Python](python.md) shows them at work. Other
modules may change between releases.
"""


def notebook_imports(name: str) -> list[tuple[str, str]]:
    """The modules and names that a notebook takes from this package's inner modules."""
    cells = nbformat.read(resources.notebooks()[name], 4).cells
    tree = ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code"))
    return [
        (node.module, alias.name)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module
        if node.module.startswith("crosscohort.")
        for alias in node.names
    ]


def documented() -> dict[str, dict[str, Any]]:
    """By heading, each full name and what it names. A name is under its first notebook."""
    top = {f"crosscohort.{name}": getattr(crosscohort, name) for name in crosscohort.__all__}
    sections, seen = {"`crosscohort`": top}, set()
    for notebook in resources.notebooks():
        names = [pair for pair in notebook_imports(notebook) if pair not in seen]
        seen.update(names)
        sections[f"For `{notebook}`"] = {
            f"{module}.{name}": resolve_name(f"{module}.{name}") for module, name in names
        }
    return {heading: names for heading, names in sections.items() if names}


def python_reference() -> str:
    parts = [_OPENING.rstrip()]
    for heading, names in documented().items():
        parts += [f"## {heading}", *(_entry(name, value) for name, value in names.items())]
    return "\n\n".join(parts) + "\n"


def _entry(path: str, value: Any) -> str:
    module, _, name = path.rpartition(".")
    summary, *sections = re.split(r"(?m)^(\w+)\n-{3,}\n", inspect.getdoc(value) or "")
    call = f"```text\nfrom {module} import {name}\n{name}{_signature(value)}\n```"
    parts = [f"### `{name}`", call, summary.strip()]
    for heading, text in zip(sections[::2], sections[1::2], strict=True):
        if heading == "Examples":
            parts.append(f"```pycon\n{text.strip()}\n```")
        else:
            parts += [f"**{heading}**", _items(text)]
    if inspect.isclass(value) and (members := _members(value)):
        parts += ["**Members**", members]
    return "\n\n".join(parts)


def _signature(value: Any) -> str:
    """Without annotations, which the docstring puts into words."""
    if inspect.isclass(value) and issubclass(value, Exception):
        return ""
    parameters = inspect.signature(value).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return re.sub(r" at 0x\w+", "", str(inspect.Signature(bare)))


def _items(text: str) -> str:
    lines = []
    for entry in re.split(r"\n(?=\S)", dedent(text).strip()):
        head, _, meaning = entry.partition("\n")
        name, _, kind = head.partition(" : ")
        line = f"- `{name}` ({kind})" if kind else f"- `{name}`"
        lines.append(f"{line}: {' '.join(meaning.split())}" if meaning else line)
    return "\n".join(lines)


def _members(kind: type) -> str:
    lines = {}
    for base in reversed(kind.__mro__):
        for name, member in vars(base).items() if base.__module__.startswith("crosscohort") else ():
            is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
            is_public = is_method or isinstance(member, property | cached_property)
            if is_public and not name.startswith("_") and member.__doc__:
                call = _signature(getattr(kind, name)) if is_method else ""
                lines[name] = f"- `{name}{call}`: {member.__doc__.strip().splitlines()[0]}"
    return "\n".join(lines.values())
