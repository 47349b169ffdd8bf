"""A table as LaTeX, with every special character kept as text."""

import pandas as pd

from crosscohort.report.html import as_text

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "χ": r"$\chi$", "τ": r"$\tau$", "μ": r"$\mu$", "²": "$^2$"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "−": "$-$", "–": "--", "“": "``", "”": "''", "\n": " "}
)
LONGEST_UNWRAPPED = 40


def latex_table(frame: pd.DataFrame, caption: str) -> str:
    """For the `booktabs` and `longtable` packages."""
    rows = [[*map(str, frame.columns)], *as_text(frame).to_numpy()]
    head, *body = (" & ".join(cell.translate(_ESCAPES) for cell in row) + r" \\" for row in rows)
    columns = "".join(
        r"p{0.4\linewidth}" if max(map(len, column)) > LONGEST_UNWRAPPED else "l"
        for column in zip(*rows, strict=True)
    )
    lines = [
        rf"\begin{{longtable}}{{{columns}}}",
        rf"\caption{{{caption.translate(_ESCAPES)}}} \\",
        *[r"\toprule", head, r"\midrule", r"\endhead", *body, r"\bottomrule", r"\end{longtable}"],
    ]
    return "\n".join(lines) + "\n"
