from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crosscohort.cli import common
from crosscohort.cli.common import console, given


def predict(
    model_dir: Annotated[Path, Argument(help="A folder made by `evaluate --save-model`.")],
    table: Annotated[Path, Argument(help="A row per sample; columns are matched by name.")],
    output: Annotated[Path, Option(metavar="FILE", help="Write the predictions here.")],
    id: Annotated[
        str | None, Option(metavar="COL", help="A column to copy; by default the table's ids.")
    ] = None,
    reasons: Annotated[int, Option(min=0, max=20, help="SHAP reasons to give for each row.")] = 3,
    absent: common.IfAbsent = common.Absent.refuse,
    sentinel: common.Sentinel = None,
    allow: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Score a column that seems to have another coding or unit."),
    ] = None,
    rename: common.Rename = None,
    recode: common.Recode = None,
    derive: common.Derive = None,
    features: common.Features = None,
    features_sheet: common.FeaturesSheet = None,
    transpose: common.Transpose = False,
    rank: common.Rank = None,
    sheet: common.Sheet = None,
    encoding: common.Encoding = None,
    decimal: common.Decimal = None,
) -> None:
    """Give each row of a table a saved model's prediction, with its reasons."""
    from crosscohort.report.words import count
    from crosscohort.saved import load_model
    from crosscohort.saved.reading import with_features
    from crosscohort.tables.conversion import Conversion
    from crosscohort.tables.formats.grid import Form
    from crosscohort.tables.frames import output_format, write_frame

    output_format(output)
    model = load_model(model_dir)
    common.refuse_overwriting(output, table, features)
    layout = {"transpose": transpose, "sheet": sheet, "encoding": encoding, "decimal": decimal}
    form = Form.parse(given(sentinels=sentinel, rank=rank, **layout))
    conversion = Conversion.from_text(rename, recode, derive)
    own = form.replace(transpose=False, rank=None) if features else form
    frame = model.read(table, id_column=id, form=own, conversion=conversion)
    if features:
        frame = with_features(
            frame, features, form.replace(sheet=features_sheet), model.manifest, id
        )
    scores = model.score(
        frame,
        reasons=reasons,
        absent=absent.value,
        id_column=id,
        allow=allow or (),
        **conversion.model_dump(),
    )
    write_frame(scores.table, output)

    manifest, rows = model.manifest, len(scores.table)
    console.print(f"{manifest.model}: wrote {count(rows, 'row')} to {output}.")
    if manifest.threshold is not None:
        positive = manifest.classes[1]
        console.print(
            f"Called {positive!r}, with a probability of {manifest.threshold:.3g} or more: "
            f"{(scores.table['class'] == positive).sum():,} of {rows:,}."
        )
    for note in scores.notes:
        console.print(f"Note: {note}", soft_wrap=True)
