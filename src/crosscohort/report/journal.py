"""A figure as journals ask for it: at a column's width, with whole names and no title."""

import io
import re
from copy import deepcopy
from textwrap import fill

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from crosscohort.report import style

COLUMN_MM = {"single": 89, "double": 183}
DPI = 300
# Text of 9 points becomes 7, which is the most that Nature's guide allows.
TEXT_SCALE = 7 / 9
NAME_CHARACTERS = 40


def journal_files(drawn: Axes | Figure) -> dict[str, bytes]:
    """Render a copy of a figure for a journal, as PDF and as 300 dpi PNG.

    The title is left for the legend, and names that were cut short are written in full.
    Every figure is made 183 mm wide, and one with a
    single panel also 89 mm wide, if its labels leave room.

    Parameters
    ----------
    drawn : Axes or Figure
        It is not changed.

    Returns
    -------
    dict
        Each file's content, by its ending: `double.pdf`, `double.png`, `single.pdf`, `single.png`.

    Examples
    --------
    >>> Path("figure-1.pdf").write_bytes(journal_files(forest_plot(held_out))["double.pdf"])
    """
    files = {}
    # Journals refuse matplotlib's usual Type 3 fonts.
    with mpl.rc_context({"pdf.fonttype": 42}), style.any_script():
        figure = _without_titles_or_cuts(deepcopy(style.figure_of(drawn)))
        for column, width in sorted(COLUMN_MM.items(), key=lambda item: -item[1]):
            if column == "single" and not _fits(figure, width / 25.4):
                continue
            height = figure.get_figheight() * (0.85 if column == "single" else 1)
            figure.set_size_inches(width / 25.4, height)
            for kind, metadata in (("pdf", {"CreationDate": None}), ("png", None)):
                figure.savefig(stream := io.BytesIO(), format=kind, dpi=DPI, metadata=metadata)
                files[f"{column}.{kind}"] = stream.getvalue()
    return files


def _without_titles_or_cuts(figure: Figure) -> Figure:
    style.finish(figure)
    title, lines = figure.get_suptitle(), 1
    for text in figure.texts:
        text.set_visible(not title or text.get_text() != title)
    for axes in figure.axes:
        letter = re.match(r"\([a-z]\) ", panel := axes.get_title("left"))
        # What follows the letter says which class or measure the panel shows, so it stays.
        axes.set_title(panel if letter else "", loc="left")
        for axis in (axes.xaxis, axes.yaxis):
            labels = [label.get_text() for label in axis.get_ticklabels()]
            if (whole := [_whole(label) for label in labels]) != labels:
                axis.set_ticks(axis.get_ticklocs(), whole)
                lines = max(lines, *(label.count("\n") + 1 for label in whole))
    for text in figure.findobj(Text):
        text.set(text=_whole(text.get_text()), fontsize=float(text.get_fontsize()) * TEXT_SCALE)
    figure.set_figheight(figure.get_figheight() * max(1, lines / 2))
    return figure


def _whole(label: str) -> str:
    if "…" not in label:
        return label
    for cut in sorted(style.WHOLE_NAMES, key=len, reverse=True):
        label = label.replace(cut, style.WHOLE_NAMES[cut])
    return fill(label, NAME_CHARACTERS)


def _fits(figure: Figure, inches: float) -> bool:
    """Whether a lone panel would keep a third of this width, and its axis label would fit."""
    if len(figure.axes) > 1 or figure.legends:
        return False
    figure.draw_without_rendering()
    (axes,) = figure.axes
    left = inches - figure.get_figwidth() * (1 - axes.get_position().width)
    label = axes.xaxis.label.get_window_extent().width / figure.dpi
    return bool(left > inches / 3 and label < left + 1)
