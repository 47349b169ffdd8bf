import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crosscohort.cli import common
from crosscohort.cli.common import console, errors, given, print_table
from crosscohort.errors import UserError

if TYPE_CHECKING:
    from crosscohort.api import Evaluation


def evaluate(
    tables: common.Tables,
    outcome: common.Outcome,
    positive: common.Positive = None,
    cohort: common.Cohort = None,
    subject: common.Subject = None,
    id: common.Id = None,
    exclude: common.Exclude = None,
    model: common.Model = None,
    preset: common.Preset = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    predictions: Annotated[Path | None, Option(help="Write held-out predictions here.")] = None,
    save_model: Annotated[Path | None, Option(help="Fit on all rows and save here.")] = None,
    negative: common.Negative = None,
    classes: Annotated[
        list[str] | None, Option("--class", metavar="VALUE", help="One of three or more classes.")
    ] = None,
    predictor: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Use only these; `features` stands for all of --features."),
    ] = None,
    allow: common.Allow = None,
    categorical: common.Categorical = None,
    single_cohort: common.SingleCohort = False,
    subject_scope: common.SubjectScope = None,
    features: common.Features = None,
    transpose: common.Transpose = False,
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
        cohort=cohort,
        single_cohort=single_cohort,
        subject=subject,
        subject_scope=subject_scope,
        id=id,
        exclude=exclude,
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
    result = evaluate_table(read, design, **run)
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
    from crosscohort.report.html import as_text, cell_text
    from crosscohort.report.words import verdict
    from crosscohort.stats.auc import Estimate

    held_out, summary = result.held_out, result.summary()
    console.print(verdict(held_out), style="bold")
    console.print(
        f"{summary['n']:,} rows, {summary['subjects']:,} subjects, "
        f"{summary['predictors']:,} predictors; tested by {summary['split']}."
    )
    if held_out.plan.headline == "within_cohort":
        rows = [
            [name, cell_text(n), cell_text(events), cell_text(Estimate(*area))]
            for name, n, events, *area in result.cohorts.itertuples(index=False)
        ]
        print_table(["Cohort", "Rows", "Positive", "AUC (95% interval)"], rows)
        console.print(
            f"All predictions together: AUC {cell_text(summary['pooled_auc'])}. "
            f"Each cohort's prevalence alone scores {cell_text(summary['prevalence_auc'])}."
        )
    columns = ["Baseline", "AUC (95% interval)", f"Gain of {held_out.recipe.title}"]
    print_table(columns, as_text(result.comparison).to_numpy().tolist())
    for note in summary["notes"]:
        console.print(f"Note: {note}")
