import json
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from crosscohort.cli import common
from crosscohort.cli.common import console, errors, given, print_table
from crosscohort.errors import UserError

if TYPE_CHECKING:
    from crosscohort.api import Evaluation


def evaluate(
    tables: common.Tables,
    outcome: common.Outcome = None,
    positive: common.Positive = None,
    continuous: common.Continuous = False,
    time: common.Time = None,
    event: common.Event = None,
    horizon: common.Horizon = None,
    cohort: common.Cohort = None,
    subject: common.Subject = None,
    id: common.Id = None,
    exclude: common.Exclude = None,
    against: common.Against = None,
    model: common.Model = None,
    preset: common.Preset = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    predictions: Annotated[Path | None, Option(help="Write held-out predictions here.")] = None,
    save_model: Annotated[Path | None, Option(help="Fit on all rows and save here.")] = None,
    specificity: common.Specificity = None,
    prevalence: common.Prevalence = None,
    negative: common.Negative = None,
    classes: common.Classes = None,
    predictor: common.Predictor = None,
    allow: common.Allow = None,
    categorical: common.Categorical = None,
    single_cohort: common.SingleCohort = False,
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
    seed: common.Seed = None,
    jobs: common.Jobs = None,
    device: common.Device = None,
    offline: common.Offline = False,
) -> None:
    """Test a model on a table, in cohorts that it has never seen."""
    from crosscohort.api import evaluate_table, make_design
    from crosscohort.engine.design import reader_options
    from crosscohort.tables.conversion import Conversion
    from crosscohort.tables.frames import output_format, write_frame
    from crosscohort.tables.stacking import SOURCE, is_stacked
    from crosscohort.tables.table import Context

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
        classes=classes,
        continuous=continuous,
        time=time,
        event=event,
        horizon=horizon,
        specificity=specificity,
        cohort=cohort,
        single_cohort=single_cohort,
        subject=subject,
        subject_scope=subject_scope,
        id=id,
        exclude=exclude,
        against=against,
        predictors=predictor,
        allow=allow,
        categorical=categorical,
    )
    design = make_design(keys, model, preset)
    if predictions:
        common.refuse_overwriting(predictions, *tables, features)
        output_format(predictions)
    if save_model:
        from crosscohort.saved import check_destination

        check_destination(save_model)
        if predictions and predictions.resolve().is_relative_to(save_model.resolve()):
            raise UserError(f"{save_model} is for the model alone: write --predictions elsewhere.")
    reader, options = reader_options(design.data)
    read = reader.read(options, Context(offline=offline, text=design.text_columns))
    run = given(seed=seed, jobs=jobs, device=device, offline=offline)
    result = evaluate_table(read, design, prevalence, **run)
    if predictions:
        write_frame(result.predictions, predictions)
        errors.print(f"Wrote the held-out predictions to {predictions}.", soft_wrap=True)
    if save_model:
        errors.print(result.save(save_model).description(save_model), soft_wrap=True)
    if as_json:
        print(json.dumps(result.summary(), allow_nan=False))
    else:
        _print(result)


def _print(result: "Evaluation") -> None:
    from crosscohort.report import against, words
    from crosscohort.report.html import as_text, cell_text
    from crosscohort.stats.auc import Estimate

    held_out, summary = result.held_out, result.summary()
    measure = f"{words.sentence_case(held_out.kind.measure_name)} (95% interval)"
    console.print(words.verdict(held_out), style="bold")
    console.print(
        f"{summary['n']:,} rows, {summary['subjects']:,} subjects, "
        f"{summary['predictors']:,} predictors; tested by {summary['split']}."
    )
    if held_out.within_cohorts:
        table = held_out.cohorts.reset_index()
        estimates = [cell_text(Estimate(*row)) for row in table.to_numpy()[:, -3:]]
        rows = as_text(table.iloc[:, :-3]).assign(estimate=estimates).to_numpy().tolist()
        events = "Positive" if held_out.data.binary else "Events"
        print_table([*["Cohort", "Rows", events][: table.shape[1] - 3], measure], rows)
        for sentence in filter(None, [words.heterogeneity(held_out), _together(summary)]):
            console.print(sentence)
    if rows := _metric_rows(result):
        print_table(["Measure", "Estimate (95% interval)", "Range over cohorts"], rows)
    columns = ["Baseline", measure, f"Gain of {held_out.title}"]
    print_table(columns, as_text(result.comparison).to_numpy().tolist())
    for found in result.against.values():
        console.print(against.sentence(found))
    for note in summary["notes"]:
        console.print(f"Note: {note}")


def _together(summary: dict[str, Any]) -> str:
    if summary.get("pooled_auc") is None:
        return ""
    return (
        f"All predictions together: AUC {summary['pooled_auc']:.2f}. "
        f"Each cohort's prevalence alone scores {summary['prevalence_auc']:.2f}."
    )


def _metric_rows(result: "Evaluation") -> list[list[str]]:
    """The outcome's key metrics, and those at a stated specificity or prevalence."""
    held_out, rows = result.held_out, []
    for name, estimate in result.metrics.items():
        if (name in held_out.kind.key_metrics or " at " in name) and not isnan(estimate.value):
            span = name in held_out.metrics and held_out.range_over_cohorts(name)
            rows.append([name, str(estimate), f"{span[0]:z.2f} to {span[1]:z.2f}" if span else ""])
    return rows
