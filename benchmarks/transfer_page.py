"""Write the figure and tables of the manual's page on what travels, from the stored results."""

import re
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.transfer import APART, DEFAULT, QUICK, by_task, gains, stored
from benchmarks.transfer_tasks import OTHER_TASKS
from crosscohort.report import style

BOOK = Path(__file__).parents[1] / "book"
PAGE, FIGURE = BOOK / "manual/travels.md", BOOK / "static/travels.svg"
PEERS = QUICK + APART


def markdown(table: pd.DataFrame, corner: str) -> str:
    rows = [[corner, *table.columns], ["---"] * (table.shape[1] + 1)]
    rows += [[name, *map(_cell, cells)] for name, *cells in table.itertuples()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:.3f}".replace("-", "−")
    return str(value)


def tables(results: pd.DataFrame) -> dict[str, str]:
    areas = by_task(results, "auc").sort_values(DEFAULT, ascending=False)
    shown = pd.concat([areas[PEERS], areas[PEERS].mean(skipna=False).to_frame("**Mean**").T])
    gain = gains(areas[PEERS])
    paired = pd.DataFrame(
        {
            "Mean gain": gain["gain"],
            "95% interval": gain["low"].map(_cell) + " to " + gain["high"].map(_cell),
            "Tasks won": gain["won"].astype(str) + " of " + gain["tasks"].astype(str),
        }
    )
    others = results["auc"].unstack().loc[list(OTHER_TASKS), [DEFAULT, "random_forest"]]
    return {
        "tasks": markdown(shown, "Task"),
        "gains": markdown(paired, "Default against"),
        "others": markdown(others.rename(columns={"random_forest": "`random_forest`"}), "Study"),
    }


def with_tables(page: str, results: pd.DataFrame) -> str:
    """Each table goes below its comment, such as `<!-- tasks -->`."""
    for name, table in tables(results).items():
        page = re.sub(rf"(<!-- {name} -->\n\n)(\|.*\n)*", rf"\g<1>{table}\n", page)
    return page


def figure(results: pd.DataFrame) -> Figure:
    areas = by_task(results, "auc")[PEERS].sort_values(DEFAULT)
    whole, (ax,) = style.panels("The task matters more than the model", height=4.6)
    ax.axvline(0.5, color=style.GREY, linestyle=":")
    ax.hlines(areas.index, areas.min(axis=1), areas.max(axis=1), color="#dddddd", zorder=0)
    for position, (method, column) in enumerate(areas.items()):
        look = {"markersize": 7, "zorder": 3} if method == DEFAULT else {"fillstyle": "none"}
        ax.plot(column, areas.index, linestyle="", label=method, **style.cue(position), **look)
    ax.set_xlabel("Mean AUC within held-out cohorts (0.5 is chance)")
    ax.legend(loc="lower right")
    style.finish(whole)
    return whole


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text("utf-8"), stored()), "utf-8")
    figure(stored()).savefig(FIGURE, metadata={"Date": None})
