"""The manual's pages that are written from the schema and from the source registry."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic_core import to_jsonable_python

from crosscohort.data import readers, registry
from crosscohort.models.recipe import Recipe
from crosscohort.schema.study import Parameters, StudySpec
from crosscohort.schema.task import Design, TaskSpec
from crosscohort.settings import Settings

_OPENING = """\
# Parameters

A study is one YAML file, and `crosscohort init` writes a first one. An unknown key is an error.
`crosscohort publish` writes this page from the schema.

```yaml
seed: 0
study:
  format: 1
  name: my_study
  data: {path: samples.csv}
  outcome: diagnosis
  positive: case
  cohort: site
```

Quote any value that YAML would read as something else: `"yes"`, `"no"`, `"007"`.
"""

_SOURCES = """\
# Data sources

No data set is part of this repository. Each public file is pinned to a commit and, but for NHANES
1999's `DEMO`, a SHA-256. It is looked for in `$CROSSCOHORT_DATA`, then in your cache folder (or
`$CROSSCOHORT_CACHE`), then online. A file that fails its checksum is an error. A file's path under
`$CROSSCOHORT_DATA` is its name in `src/crosscohort/data/sources.tsv`.

The data and their labels are the work of the people who collected and curated them. Each repository
below names its papers: cite those, and read its terms before reuse. Some state no licence. The
downloads have been tested against a local server, but not run against these addresses.

| Folder | Repository | Files | Terms, as found there |
|---|---|---|---|
"""


def source_reference() -> str:
    groups: dict[tuple[str, str], list[str]] = {}
    for source in registry.sources().values():
        groups.setdefault((source.name.split("/")[0], source.repository), []).append(source.terms)
    return _SOURCES + "".join(
        f"| `{folder}` | [{name}](https://github.com/{name}) | {len(terms)} | "
        f"{'. '.join(dict.fromkeys(terms))} |\n"
        for (folder, name), terms in groups.items()
    )


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _nested(annotation: Any) -> list[type[Settings]]:
    classes = (part for part in _parts(annotation) if type(part) is type(Settings))
    return [part for part in classes if issubclass(part, Settings)]


def _section(
    heading: str, model: type[Settings], path: str, seen: set[type], base: type[Settings] = Settings
) -> str:
    """A table of the keys that `model` adds to `base`, then tables of the mappings under them."""
    rows, below = [], []
    seen.add(model)
    for name, field in model.model_fields.items():
        if field.exclude or name in base.model_fields:
            continue
        literals = [part for part in _parts(field.annotation) if get_origin(part) is Literal]
        choices = ", ".join(f"`{value}`" for part in literals for value in get_args(part))
        meaning = " ".join((field.description or "").split()) + f" Values: {choices}." * bool(
            choices
        )
        default = (
            "required"
            if field.is_required()
            else _default(field.get_default(call_default_factory=True))
        )
        rows.append(f"| `{name}` | {default} | {meaning.replace('|', '&#124;')} |")
        for inner in _nested(field.annotation):
            if inner not in seen:
                where = f"{path}.{name}".lstrip(".")
                parent = next(
                    (kind for kind in (Recipe, Design) if issubclass(inner, kind)), Settings
                )
                below.append(_section(f"### `{where}`", inner, where, seen, parent))
    table = "| Key | Default | Meaning |\n|---|---|---|\n" + "\n".join(rows) if rows else "No keys."
    return "\n\n".join([heading, table, *below])


def _default(value: Any) -> str:
    if isinstance(value, Settings) or value in (None, "", [], {}, ()):
        return ""
    text = json.dumps(to_jsonable_python(value), ensure_ascii=False).replace('"', "")
    return f"`{text}`" if len(text) < 48 else "see the chapter"


def parameter_reference() -> str:
    seen: set[type] = {Recipe, TaskSpec}
    sections = [
        _section("## Top level", Parameters, "", seen),
        _section("## Design\n\nUnder `study`, or under one of its `tasks`.", Design, "", seen),
        _section("## Tasks\n\nA task takes any key of a design, and:", TaskSpec, "", seen, Design),
        _section("## Models\n\nA name from the catalogue, a preset, or:", Recipe, "model", seen),
        _section("## The study and its chapters", StudySpec, "", seen, Design),
        "## Readers\n\nUnder `data`, `reader` names one of these, and its keys stand beside it.",
    ]
    for name in readers.names():
        module = readers.reader(name)
        heading = f"### `{name}`\n\n{(module.__doc__ or '').splitlines()[0]}"
        sections.append(_section(heading, module.Options, name, seen))
    return "\n\n".join([_OPENING.rstrip(), *sections]) + "\n"
