from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Option

from crosscohort.cli import common
from crosscohort.cli.common import console, given
from crosscohort.errors import UserError


def init(
    tables: common.Tables,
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
    predictor: common.Predictor = None,
    against: common.Against = None,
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
    sheet: common.Sheets = None,
    encoding: common.Encoding = None,
    decimal: common.Decimal = None,
    sentinel: common.Sentinel = None,
    rename: common.Rename = None,
    recode: common.Recode = None,
    derive: common.Derive = None,
) -> None:
    """Write a commented parameter file for a table. What you leave out is left for you to fill."""
    from crosscohort.api import make_design
    from crosscohort.cli.template import draft
    from crosscohort.files import write_text
    from crosscohort.tables.conversion import Conversion
    from crosscohort.tables.stacking import SOURCE, is_stacked

    output = output or Path(f"{Path(tables[0].name.removesuffix('.gz')).stem}.yml")
    if output.exists():
        raise UserError(f"{output} exists already. Remove it, or name another file with --output.")
    form = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "sentinels": sentinel}
    form |= {"rank": rank, "features_sheet": features_sheet}
    data = common.table_options(tables, id, features, transpose, **form)
    data |= Conversion.from_text(rename, recode, derive).model_dump(exclude_defaults=True)
    if is_stacked(data) and not single_cohort:
        cohort = cohort or SOURCE
    keys = given(
        data=data,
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
        predictors=predictor,
        against=against,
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
