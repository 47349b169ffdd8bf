"""Published scores, as a parameter file quotes them."""

from collections.abc import Sequence

import pandas as pd

from crosscohort.report import words


def quoted_scores(tables: Sequence[pd.DataFrame], titles: Sequence[str]) -> pd.DataFrame | None:
    """By task and method, the published test and holdout AUC, less any `± SD`."""
    found = {}
    for table in tables:
        for title in titles:
            parts = {f"{title}: {part.lower()}": part for part in ("Test", "Holdout")}
            if set(parts) <= set(table.columns[1:]):
                cells = table.set_index(table.columns[0])[list(parts)].rename(columns=parts)
                values = cells.map(lambda cell: cell.partition("±")[0].strip())
                if len(scores := values.apply(pd.to_numeric, errors="coerce").dropna()):
                    found[title] = scores
    return pd.concat(found, names=["Task", "Method"]) if found else None


def quoted_best(quoted: pd.DataFrame, cohort: str) -> str:
    """The method is picked on test, because picking on the holdout would flatter it."""
    scores = quoted.xs(title := quoted.index[0][0])
    test, holdout = scores.iloc[scores["Test"].argmax()]
    return (
        f"As published, the best model for {title.lower()} scores an AUC of {test:.2f} on test "
        f"runs from the {words.plural(cohort)} it trained on, and {holdout:.2f} in unseen ones."
    )
