import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crosscohort.cli import common
from crosscohort.cli.common import console, errors, given, print_table
from crosscohort.errors import UserError

if TYPE_CHECKING:
    from crosscohort.validation.result import Validation


def validate(
    tables: common.Tables,
    model: Annotated[
        Path | None, Option(metavar="DIR", help="A saved model; its outcome is the default.")
    ] = None,
    score: Annotated[
        str | None, Option(metavar="COL", help="Or a column: higher is positive, larger or sooner.")
    ] = None,
    outcome: common.Outcome = None,
    positive: common.Positive = None,
    negative: common.Negative = None,
    classes: common.Classes = None,
    continuous: common.Continuous = False,
    time: common.Time = None,
    event: common.Event = None,
    horizon: common.Horizon = None,
    cohort: common.Cohort = None,
    single_cohort: Annotated[
        bool, Option("--single-cohort", help="Measure all rows as one cohort.")
    ] = False,
    subject: common.Subject = None,
    subject_scope: common.SubjectScope = None,
    id: common.Id = None,
    against: common.Against = None,
    probability: Annotated[
        bool, Option("--probability", help="The score is one: give calibration and net benefit.")
    ] = False,
    same_unit: Annotated[
        bool, Option("--same-unit", help="The score is in the outcome's unit: give its errors.")
    ] = False,
    threshold: Annotated[float | None, Option(help="Call a row positive from this score.")] = None,
    specificity: common.Specificity = None,
    prevalence: common.Prevalence = None,
    training: Annotated[
        Path | None, Option(metavar="TABLE", help="The model's training table: omit its people.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a report.")] = None,
    predictions: Annotated[Path | None, Option(help="Write each tested row here.")] = None,
    absent: common.IfAbsent = common.Absent.refuse,
    allow: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Use a column that seems to have another coding or unit."),
    ] = None,
    exclude: Annotated[list[str] | None, Option(hidden=True)] = None,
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
    seed: common.Seed = None,
    jobs: common.Jobs = None,
    offline: common.Offline = False,
) -> None:
    """Test a saved model, or a column of scores, on a labelled table. Nothing is fitted."""
    from threadpoolctl import threadpool_limits

    from crosscohort.engine.design import reader_options
    from crosscohort.tables.conversion import Conversion
    from crosscohort.tables.frames import output_format, write_frame
    from crosscohort.tables.table import Context
    from crosscohort.validation.frozen import Options, frozen_model, reading, validate_table
    from crosscohort.validation.report import check_report_path

    keys = given(score=score, outcome=outcome, positive=positive, negative=negative, id=id)
    keys |= given(classes=classes, continuous=continuous, time=time, event=event, horizon=horizon)
    keys |= given(cohort=cohort, single_cohort=single_cohort, subject=subject, against=against)
    keys |= given(subject_scope=subject_scope, probability=probability, same_unit=same_unit)
    keys |= given(threshold=threshold, specificity=specificity, prevalence=prevalence, seed=seed)
    keys |= given(absent=absent.value, allow=allow, exclude=exclude, sentinels=sentinel)
    options, conversion = Options.parse(keys), Conversion.from_text(rename, recode, derive)
    saved = frozen_model(model, options)
    for path, check in (report, check_report_path), (predictions, output_format):
        if path:
            check(path)
            common.refuse_overwriting(path, *tables, features, training)
            if model and path.resolve().is_relative_to(model.resolve()):
                raise UserError(f"{model} is for the model alone: write {path.name} elsewhere.")
    text, codes = reading(options, saved, conversion)
    names = frozenset(saved.manifest.names("number") if saved else ())
    context = Context(offline=offline, text=text, known=names)
    form = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "sentinels": codes or None}
    form |= {"rank": rank, "features_sheet": features_sheet}
    data = common.table_options(tables, id, features, transpose, **form)
    reader, settings = reader_options(data | conversion.model_dump(exclude_defaults=True))
    table, known = reader.read(settings, context), None
    if training:
        reader, settings = reader_options({"path": str(training), "sentinels": codes})
        known = reader.read(settings, context).frame
    with threadpool_limits(jobs):
        result = validate_table(table, options, saved, known)
        if predictions:
            write_frame(result.predictions, predictions)
            errors.print(f"Wrote the tested rows to {predictions}.", soft_wrap=True)
        if report:
            result.report(report)
            errors.print(f"Wrote the report to {report}.", soft_wrap=True)
        if as_json:
            print(json.dumps(result.summary(), allow_nan=False))
        else:
            _print(result)


def _print(result: "Validation") -> None:
    from crosscohort.report import against
    from crosscohort.report.html import as_text
    from crosscohort.validation.report import tables, usefulness

    console.print(result.verdict, style="bold")
    for name, table, caption in tables(result):
        console.print(f"\n{caption}")
        shown = as_text(table.iloc[:, :4] if name == "cohorts" else table)
        print_table(list(shown), shown.to_numpy().tolist())
    for found in result.against.values():
        console.print(against.sentence(found))
    if result.net_benefit is not None:
        console.print(f"{usefulness(result.net_benefit)}, by net benefit.")
    for note in result.notes:
        console.print(f"Note: {note}", soft_wrap=True)
