"""The commented parameter file that `init` writes."""

import os
import re
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from crosscohort.engine.design import Design, reader_options
from crosscohort.engine.plan import make_plan
from crosscohort.errors import UserError, listing, unknown
from crosscohort.parameters import FORMAT, StudySpec
from crosscohort.tables.build import as_labels, build_dataset
from crosscohort.tables.dataset import expand
from crosscohort.tables.labels import label_key, match_columns
from crosscohort.tables.privacy import common_levels
from crosscohort.tables.table import Context, Table

_MOST_DESCRIBED, _MOST_LEVELS = 60, 12

_TEMPLATE = """\
# A crosscohort study. `crosscohort check` inspects it, and `crosscohort run` builds its book.
# Paths start from this file's folder. Put quotes round values such as '007', 'yes' and 'no'.
seed: 0
study:
  format: {format}
  name: {name}
  title: {title}

  # If the file leaves doubt, add: sheet, encoding, decimal, transpose, rank, or
  # sentinels (codes for a missing value, such as [-9, unknown]).
  data:
{data}

{outcome_keys}
  # Each row's study, site or batch. Each cohort in turn is held out and predicted.
  cohort: {cohort}
  # With one cohort, leave `cohort` empty and set this. The result is then internal validation.
  single_cohort: {single_cohort}
  # Each row's person, if people repeat. Nobody is then on both sides of a split.
  subject: {subject}
  # Make this `cohort` if each cohort numbers its own people, so that equal ids are not one person.
  subject_scope: {subject_scope}
  # The sample id.
  id: {id}

  # Columns, blocks or patterns such as 'lab_*'. If none is listed: {by_default}.
  predictors: {predictors}
  # Whatever would not be known at prediction, such as stage, treatment or follow-up time.
  # Ids, row numbers and dates are left out anyway.
  exclude: {exclude}
  # Columns that describe people or how samples were taken, such as age or sampling time. They are
  # never predictors: they make the participants' table, and are checked for confounding.
  describe: {describe}
  # Existing tests or scores to compare the model with. They are never predictors.
  against: {against}
  # Numbers that are really codes, such as 1, 2, 3 for a region.
  categorical: {categorical}
  # Predictors to keep although they look like ids, missing-value codes or the outcome.
  allow: {allow}

  # The primary model. Choose it before you see any result: blend (ridge and small trees, for taxa
  # too), random_forest, logistic, xgboost, catboost, lightgbm...
  model: {model}
  # Models to set beside it. A constant and a linear baseline are always there.
  compare: []

  reporting:
    # For two classes: the prevalence where the model would be used, such as 0.05.
    target_prevalence:
    # Columns whose groups are reported apart, such as [sex, age].
    subgroups: []

  chapters:
{chapters}

# The table has {rows:,} rows and these {columns:,} columns:
{described}
"""

_OUTCOME_KEYS = {
    "classes": """\
  # The column to predict, and its positive class, which is never guessed.
  # For a number, write `continuous: true` in place of `positive`. For a time to an event, write
  # `time` and `event` in place of both.
{hint}\
  outcome: {outcome}
  positive: {positive}
  # If more than one other value is left, list the negative class. Other rows are dropped.
  negative: {negative}
""",
    "number": """\
  # The column to predict, as a number.
  outcome: {outcome}
  continuous: true
""",
    "time": """\
  # The time to the event or to the end of follow-up, and 1 if the event happened or 0 if not.
  time: {time}
  event: {event}
  # If the event has other codes, the value that means it happened, and those that mean it did not.
  positive: {positive}
  negative: {negative}
  # The time, in that unit, by which to predict the risk. Without it, risks are only relative.
  horizon: {horizon}
""",
}


def draft(design: Design, model: str | None, output: Path) -> tuple[str, str | None]:
    """The file's text, and the first thing that would stop a run of it, if any."""
    reader, options = reader_options(design.data)
    table = reader.read(options, Context(text=design.text_columns))
    frame = table.frame
    keys = "outcome", "time", "event", "cohort", "subject", "id"
    roles = {key: getattr(design, key) for key in keys}
    named = [*filter(None, roles.values()), *design.describe, *design.against]
    found = match_columns([*named, *design.exclude], frame.columns)
    for name in named:
        if name not in found:
            raise unknown("column", name, frame.columns)
    expand([found.get(name, name) for name in design.exclude], frame.columns, table.blocks)

    hint = ""
    if design.outcome and design.kind == "classes":
        levels = as_labels(frame[found[design.outcome]])[0].dropna().unique()
        for value in [*design.positive, *design.negative]:
            if label_key(value) not in map(label_key, levels):
                raise unknown(f"{design.outcome} value", value, levels)
        hint = f"  # It holds {listing(levels, _MOST_LEVELS)}.\n"

    path = design.data["path"]
    first = path[0] if isinstance(path, list) else path
    values = roles | {
        "name": re.sub(r"[^A-Za-z0-9-]+", "_", output.stem).strip("_-")[:64] or "study",
        "title": Path(first).name.partition(".")[0].replace("_", " "),
        "positive": design.positive,
        "negative": design.negative,
        "horizon": design.horizon,
        "single_cohort": design.single_cohort,
        "subject_scope": design.subject_scope,
        "predictors": design.predictors,
        "against": design.against,
        "exclude": design.exclude,
        "describe": design.describe,
        "categorical": design.categorical,
        "allow": design.allow,
        "model": model or design.model.name,
    }
    data = _with_paths_from(output.parent, design.data)
    kind = design.model_dump(include={"data", "continuous", "time", "event"})
    chapters = StudySpec.parse({"name": "default", **kind}).chapters
    values = {key: _inline(value) for key, value in values.items()}
    text = _TEMPLATE.format(
        **values,
        format=FORMAT,
        data=_block(data),
        chapters=_block(chapters),
        outcome_keys=_OUTCOME_KEYS[design.kind].format(**values, hint=hint),
        by_default="the blocks" if table.blocks else "every other column",
        rows=len(frame),
        columns=frame.shape[1],
        described=_described(frame, [found[name] for name in (design.subject, design.id) if name]),
    )
    return re.sub(r" +\n", "\n", text), _obstacle(table, design)


def _obstacle(table: Table, design: Design) -> str | None:
    try:
        make_plan(build_dataset(table, design), design.split, 0)
    except UserError as error:
        return str(error)
    return None


def _inline(value: Any) -> str:
    """YAML on one line, quoted wherever a name could be read as something else."""
    if value is None:
        return ""
    dumped = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=1e9)
    return dumped.strip()[1:-1]


def _block(value: Any) -> str:
    dumped = yaml.safe_dump(value, sort_keys=False, allow_unicode=True)
    return textwrap.indent(dumped.rstrip(), "    ")


def _with_paths_from(folder: Path, data: dict[str, Any]) -> dict[str, Any]:
    moved = {
        key: _with_paths_from(folder, value) if isinstance(value, dict) else value
        for key, value in data.items()
    }
    if isinstance(path := data.get("path"), list):
        moved["path"] = [_path_from(folder, one) for one in path]
    elif path:
        moved["path"] = _path_from(folder, path)
    return moved


def _path_from(folder: Path, path: str) -> str:
    if Path(path).is_absolute():
        return path
    return Path(os.path.relpath(path, folder.resolve())).as_posix()


def _described(frame: pd.DataFrame, ids: list[str]) -> str:
    """A line per column. The file may be shared, so it quotes only what many people hold."""
    lines, people = [], frame[ids[0]] if ids else None
    for name, column in frame.iloc[:, :_MOST_DESCRIBED].items():
        counts = column.value_counts()
        kind = "numbers" if pd.api.types.is_numeric_dtype(column) else "text"
        few = name not in ids and len(counts) <= _MOST_LEVELS
        if few and (levels := common_levels(labels := as_labels(column)[0], people)):
            kind += f": {listing(sorted(levels), _MOST_LEVELS)}"
            kind += " and rarer values" if len(levels) < labels.nunique() else ""
        else:
            kind += f", {len(counts):,} different"
        missing = f"; {column.isna().sum():,} missing" if column.hasnans else ""
        lines.append(f"#   {name!r}: {kind}{missing}")
    if frame.shape[1] > _MOST_DESCRIBED:
        lines.append(f"#   and {frame.shape[1] - _MOST_DESCRIBED:,} more")
    return "\n".join(lines)
