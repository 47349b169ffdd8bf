"""A table as LaTeX, with every special character kept as text."""

import pandas as pd

from crosscohort.report.html import as_text

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "χ": r"$\chi$", "²": "$^2$", "–": "--", "\n": " "}
)


def latex_table(frame: pd.DataFrame, caption: str) -> str:
    """For the `booktabs` and `longtable` packages."""
    head, *body = (
        " & ".join(str(cell).translate(_ESCAPES) for cell in row) + r" \\"
        for row in [frame.columns, *as_text(frame).to_numpy()]
    )
    lines = [
        rf"\begin{{longtable}}{{{'l' * frame.shape[1]}}}",
        rf"\caption{{{caption.translate(_ESCAPES)}}} \\",
        *[r"\toprule", head, r"\midrule", r"\endhead", *body, r"\bottomrule", r"\end{longtable}"],
    ]
    return "\n".join(lines) + "\n"
