"""One question asked of one table."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from crosscohort.engine.plan import Split
from crosscohort.errors import unknown
from crosscohort.models.presets import PRESETS
from crosscohort.models.recipe import Recipe
from crosscohort.tables import stacking
from crosscohort.tables.readers import reader
from crosscohort.tables.roles import Roles


def expand_preset(values: Any) -> Any:
    """Let `microbiome`, or `{preset: microbiome, ...}`, stand for that preset's recipe."""
    if isinstance(values, str) and values in PRESETS:
        return PRESETS[values]
    if isinstance(values, dict) and "preset" in values:
        if (name := values["preset"]) not in PRESETS:
            raise unknown("preset", name, PRESETS)
        return PRESETS[name] | {key: value for key, value in values.items() if key != "preset"}
    return values


Model = Annotated[Recipe, BeforeValidator(expand_preset)]


def reader_options(data: dict[str, Any]) -> tuple[Any, Any]:
    """The reader that a `data` mapping names, and its validated options."""
    if stacking.applies(data):
        return stacking, stacking.parse(data)
    options = dict(data)
    module = reader(options.pop("reader", "table"))
    return module, module.Options.parse(options, "data")


class Design(Roles):
    """These keys stand under `study`, and a task may override any of them."""

    data: dict[str, Any] = {}
    """`reader` (by default `table`) and that reader's options; also `stack`, `rename`, `recode`
    and `derive`, for [another laboratory's table](other-tables.md)."""
    cohort_word: str = "cohort"
    """What sentences call a cohort: `study`, `site`, `survey cycle`."""
    split: Split = Split()
    """How rows are divided into folds."""
    model: Model = Recipe()
    """The primary model, declared before any result is seen."""
    compare: list[Model] = []
    """Models to set beside it. The majority and logistic baselines are always added."""


class TaskSpec(Design):
    title: str | None = None
    """What pages call the task."""
    auxiliary: bool = False
    """Used only by a chapter that names it, and left out of `03_grouped_cv` and the summary."""
    replication: bool = False
    """A published protocol, flaws included: `03_grouped_cv` shows it apart, under that label."""
