from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Option

from crosscohort.cli import common
from crosscohort.cli.common import console, given
from crosscohort.errors import UserError


def init(
    table: common.SampleTable,
    outcome: common.Outcome = None,
    positive: common.Positive = None,
    negative: common.Negative = None,
    continuous: common.Continuous = False,
    time: common.Time = None,
    event: common.Event = None,
    horizon: common.Horizon = None,
    cohort: common.Cohort = None,
    single_cohort: common.SingleCohort = False,
    subject: common.Subject = None,
    id: common.Id = None,
    exclude: common.Exclude = None,
    describe: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Describes people, and is not a predictor; repeatable."),
    ] = None,
    allow: common.Allow = None,
    categorical: common.Categorical = None,
    model: common.Model = None,
    preset: common.Preset = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file to write; by default TABLE.yml.")
    ] = None,
    subject_scope: common.SubjectScope = None,
    features: common.Features = None,
    features_sheet: common.FeaturesSheet = None,
    transpose: common.Transpose = False,
    rank: common.Rank = None,
    sheet: common.Sheet = None,
    encoding: common.Encoding = None,
    decimal: common.Decimal = None,
    sentinel: common.Sentinel = None,
) -> None:
    """Write a commented parameter file for a table. What you leave out is left for you to fill."""
    from crosscohort.api import make_design
    from crosscohort.cli.template import draft
    from crosscohort.files import write_text

    output = output or Path(f"{Path(table.name.removesuffix('.gz')).stem}.yml")
    if output.exists():
        raise UserError(f"{output} exists already. Remove it, or name another file with --output.")
    form = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "sentinels": sentinel}
    form |= {"rank": rank, "features_sheet": features_sheet}
    keys = given(
        data=common.table_options(table, id, features, transpose, **form),
        outcome=outcome,
        positive=positive,
        negative=negative,
        continuous=continuous,
        time=time,
        event=event,
        horizon=horizon,
        cohort=cohort,
        single_cohort=single_cohort,
        subject=subject,
        subject_scope=subject_scope,
        id=id,
        exclude=exclude,
        describe=describe,
        allow=allow,
        categorical=categorical,
    )
    text, unsettled = draft(make_design(keys, model, preset), preset or model, output)
    write_text(output, text)
    console.print(f"Wrote {output}.", soft_wrap=True)
    if unsettled:
        console.print(f"Still to settle in that file: {unsettled}")
    name = quote(str(output))
    console.print(f"Then:\n  crosscohort check {name}\n  crosscohort run {name}", soft_wrap=True)
