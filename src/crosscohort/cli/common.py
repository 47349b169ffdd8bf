"""Options and printing that several commands share."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from rich import box
from rich.console import Console
from rich.table import Table
from typer import Argument, Option

from crosscohort.errors import UserError


class Devices(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class Absent(StrEnum):
    refuse = "refuse"
    missing = "missing"
    zero = "zero"


Jobs = Annotated[int | None, Option(min=1, help="Cores to use; by default all.")]
Device = Annotated[Devices | None, Option(help="Where models are fitted; by default auto.")]
Seed = Annotated[int | None, Option(min=0, help="Seeds folds, models and resampling.")]
Offline = Annotated[bool, Option("--offline", help="Download nothing.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Send work to a Dask cluster.")]
Outcome = Annotated[str | None, Option(metavar="COL", help="The column to predict.")]
Continuous = Annotated[bool, Option("--continuous", help="The outcome is a number.")]
Time = Annotated[
    str | None, Option(metavar="COL", help="In place of --outcome: the time to an event.")
]
Event = Annotated[
    str | None, Option(metavar="COL", help="With --time: 1 if the event happened, 0 if not.")
]
Horizon = Annotated[
    float | None, Option(metavar="T", help="With --time: predict the risk of the event by then.")
]
Specificity = Annotated[
    float | None, Option(help="Report the sensitivity at this specificity; by default 0.9.")
]
Prevalence = Annotated[
    float | None, Option(help="Report PPV and NPV at this prevalence, such as 0.05.")
]
Positive = Annotated[list[str] | None, Option(metavar="VALUE", help="The positive class.")]
Negative = Annotated[
    list[str] | None, Option(metavar="VALUE", help="The negative class, if several are left.")
]
Classes = Annotated[
    list[str] | None, Option("--class", metavar="VALUE", help="One of three or more classes.")
]
Cohort = Annotated[str | None, Option(metavar="COL", help="Each row's study, site or batch.")]
SingleCohort = Annotated[
    bool, Option("--single-cohort", help="There is one cohort: internal validation.")
]
SubjectScope = Annotated[
    str | None, Option(metavar="table|cohort", help="Where a subject id is unique.")
]
Subject = Annotated[str | None, Option(metavar="COL", help="Each row's person, if they repeat.")]
Id = Annotated[str | None, Option(metavar="COL", help="The column of sample ids.")]
Against = Annotated[
    list[str] | None, Option(metavar="COL", help="An existing test or score to compare with.")
]
Exclude = Annotated[list[str] | None, Option(metavar="COL", help="Not a predictor; repeatable.")]
Predictor = Annotated[
    list[str] | None,
    Option(metavar="COL", help="Use only these; `features` stands for all of --features."),
]
Allow = Annotated[
    list[str] | None, Option(metavar="COL", help="Keep a predictor that looks like a leak.")
]
Categorical = Annotated[
    list[str] | None, Option(metavar="COL", help="A numeric column that holds codes.")
]
Model = Annotated[
    str | None, Option(metavar="NAME", help="By default, blend: ridge and small trees.")
]
Preset = Annotated[str | None, Option(metavar="NAME", help="A ready-made recipe: microbiome.")]
IfAbsent = Annotated[
    Absent, Option(help="If a feature has no column: stop, impute it, or take it as zero.")
]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook, or an R file's object.")]
Tables = Annotated[
    list[Path],
    Argument(
        metavar="TABLE...",
        help="A row per sample: CSV, Excel, Parquet, SAS... Several are stacked as cohorts.",
    ),
]
Sheets = Annotated[
    list[str] | None, Option(help="A workbook's sheet. Several, or '*', are stacked as cohorts.")
]
Rename = Annotated[list[str] | None, Option(metavar="OLD=NEW", help="Rename a column.")]
Recode = Annotated[
    list[str] | None, Option(metavar="COL:OLD=NEW,...", help="Replace values: sex:1=M,2=F.")
]
Derive = Annotated[
    list[str] | None, Option(metavar="COL=FORMULA", help="Compute a column: 'glucose=glucose*18'.")
]
Encoding = Annotated[str | None, Option(help="If not Unicode or Windows-1252: cp1250, gbk...")]
Decimal = Annotated[str | None, Option(help="The decimal mark, . or , if it is ambiguous.")]
Sentinel = Annotated[
    list[str] | None, Option(metavar="CODE", help="A code that means missing, such as -99.")
]
Features = Annotated[
    Path | None, Option(help="A second file of predictors, or a folder of profiles, joined by id.")
]
FeaturesSheet = Annotated[str | None, Option(help="The sheet or R object of --features.")]
Transpose = Annotated[
    bool, Option("--transpose", help="The samples are columns, and the names do not show it.")
]
Rank = Annotated[
    str | None, Option(metavar="phylum|...|species", help="Sum taxa to this rank, as fractions.")
]

# Markup is off, so that a column called [red] stays text.
console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True)


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {
        name: value.value if isinstance(value, Devices) else value
        for name, value in options.items()
        if value is not None and value is not False
    }


def table_options(
    table: Path | list[Path], id: str | None, features: Path | None, transpose: bool, **form: Any
) -> dict[str, Any]:
    """The `data` mapping that the options about a table stand for."""
    paths = list(map(str, table if isinstance(table, list) else [table]))
    path = paths if len(paths) > 1 else paths[0]
    if isinstance(sheets := form.get("sheet"), list) and len(sheets) == 1:
        form["sheet"] = sheets[0]
    own_sheet = form.pop("features_sheet", None)
    if features is None:
        if own_sheet:
            raise UserError("--features-sheet is for the file that --features names.")
        return given(path=path, id=id if transpose else None, transpose=transpose, **form)
    block = given(path=str(features), transpose=transpose, **(form | {"sheet": own_sheet}))
    return given(path=path, id=id, blocks={"features": block}, **(form | {"rank": None}))


def refuse_overwriting(output: Path | None, *inputs: Path | None) -> None:
    from crosscohort.saved.folder import is_model_file

    if not (output and output.exists()):
        return
    if any(path and path.exists() and output.samefile(path) for path in inputs):
        raise UserError(f"{output} is an input. Choose another file to write.")
    if is_model_file(output.resolve()):
        raise UserError(f"{output} is part of a saved model. Choose another file to write.")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in columns:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*row)
    console.print(table)
