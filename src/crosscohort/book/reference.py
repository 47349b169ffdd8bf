"""The manual's pages that are written from the schema and from the source registry."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from crosscohort.datasets import registry
from crosscohort.engine.design import Design, TaskSpec
from crosscohort.models.recipe import Recipe
from crosscohort.parameters import Parameters, StudySpec
from crosscohort.report.words import count, sentence_case
from crosscohort.settings import Settings
from crosscohort.tables import readers, stacking

_OPENING = """\
# Parameters

A study is one YAML file, and `crosscohort init` writes a first one. An unknown key is an error.
[Chapters](chapters.md) lists the notebooks that are named here.

```yaml
seed: 0
study:
  format: 2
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

No data set is part of this repository. Each public file is pinned to a commit and a checksum. It is
looked for in `$CROSSCOHORT_DATA`, then in your cache folder (or `$CROSSCOHORT_CACHE`), then
[online](commands.md#downloads). A file that fails its checksum is an error. A file's path under
`$CROSSCOHORT_DATA` is its name in `src/crosscohort/datasets/sources.tsv`.

An NHANES file comes from the CDC's own address if the pinned copy fails, and is checked on its
unpacked bytes. For 1999's `DEMO`, one reduced copy is also accepted on disk, under its own
checksum; a study's notes say which of the two it read.

The data and their labels are the work of the people who collected and curated them. Each repository
below names its papers: cite those, and read its terms before reuse. The terms here are as found
there, and some state no licence. The downloads have been tested against a local server, but not run
against these addresses.

## The original studies

The designs and published figures come from these. None of their code or text is used.

- IBD: [Kingsolima/microbiome-disease-predictor](https://github.com/Kingsolima/microbiome-disease-predictor)
- Multi-omics: Riya Shet's analysis of colorectal cancer in UK Biobank
- Listeria: [tkinley/Listeria-CatBoost-Predictor](https://github.com/tkinley/Listeria-CatBoost-Predictor)
- BreCol: [jedick/BreCol](https://github.com/jedick/BreCol)
- Insulin resistance and methylation: [changlabtw/CrossIR](https://github.com/changlabtw/CrossIR)
- Immunotherapy: [rootchang/LORIS](https://github.com/rootchang/LORIS)
"""

_FOLDERS = {
    "ibd": "Inflammatory bowel disease",
    "multiomics": "Multi-omics",
    "listeria": "Listeria",
    "brecol": "BreCol's run tables",
    "reads": "16S reads",
    "nhanes": "NHANES",
    "methylation": "Methylation",
    "transfer": "Immunotherapy, and the tasks of the transfer benchmark",
    "formats": "Examples of file formats, for tests",
}


def source_reference() -> str:
    folders: dict[str, dict[str, list[str]]] = {folder: {} for folder in _FOLDERS}
    for source in registry.sources().values():
        repositories = folders.setdefault(source.name.split("/")[0], {})
        repositories.setdefault(source.repository, []).append(source.terms)
    page = _SOURCES
    for folder, repositories in folders.items():
        page += f"\n## {_FOLDERS.get(folder, folder)}\n\n"
        for name, terms in repositories.items():
            stated = ". ".join(map(sentence_case, dict.fromkeys(terms)))
            link = f"[{name}](https://github.com/{name})"
            page += f"- {link}, {count(len(terms), 'file')}. {stated}.\n"
    return page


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
        rows.append(f"| `{name}` | {_meaning(field).replace('|', '&#124;')} |")
        for inner in _nested(field.annotation):
            if inner not in seen:
                where = f"{path}.{name}".lstrip(".")
                parent = next(
                    (kind for kind in (Recipe, Design) if issubclass(inner, kind)), Settings
                )
                below.append(_section(f"### `{where}`", inner, where, seen, parent))
    table = ["| Key | Meaning |\n|---|---|\n" + "\n".join(rows)] if rows else []
    return "\n\n".join([heading, *table, *below])


def _meaning(field: FieldInfo) -> str:
    sentences = (field.description or "").split()
    literals = [part for part in _parts(field.annotation) if get_origin(part) is Literal]
    if choices := ", ".join(f"`{value}`" for part in literals for value in get_args(part)):
        sentences.append(f"Values: {choices}.")
    default = field.get_default(call_default_factory=True)
    if field.is_required():
        sentences.append("Required.")
    elif not (isinstance(default, Settings) or default in (None, "", [], {}, ())):
        text = json.dumps(to_jsonable_python(default), ensure_ascii=False).replace('"', "")
        # A long default is put into words by its description.
        sentences += [f"Default: `{text}`."] if len(text) < 48 else []
    return " ".join(sentences)


def parameter_reference() -> str:
    seen: set[type] = {Recipe, TaskSpec}
    sections = [
        _section("## Top level", Parameters, "", seen),
        _section("## Design\n\nUnder `study`, or under one of its `tasks`.", Design, "", seen),
        _section("## Tasks\n\nA task takes any key of a design, and:", TaskSpec, "", seen, Design),
        _section("## Models\n\nA name from the catalogue, a preset, or:", Recipe, "model", seen),
        _section("## The study and its chapters", StudySpec, "", seen, Design),
        "## Readers\n\nUnder `data`, `reader` names one of these, and any keys stand beside it.",
        _section("### Any reader", stacking.Stack, "data", seen),
    ]
    for name in readers.READERS:
        module = readers.reader(name)
        heading = f"### `{name}`\n\n{(module.__doc__ or '').splitlines()[0]}"
        sections.append(_section(heading, module.Options, name, seen))
    return "\n\n".join([_OPENING.rstrip(), *sections]) + "\n"
