"""The one figure style: Okabe-Ito colours, with a marker or a dash as a second cue."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from string import ascii_lowercase
from typing import Any

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter
from matplotlib.transforms import blended_transform_factory
from PIL import Image

BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#777777"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<", ">")
DASHES = ("-", "--", "-.", ":")
HATCHES = ("", "//", "..", "xx")
WIDTH = 7.2
TITLE_CHARACTERS = 80
# What each label that was cut short stands for. No two names are cut to the same label.
WHOLE_NAMES: dict[str, str] = {}

mpl.rcParams.update(
    {
        "font.size": 9,
        "figure.figsize": (WIDTH, 3.2),
        "figure.constrained_layout.h_pad": 0.06,
        "figure.constrained_layout.w_pad": 0.06,
        "axes.titlesize": 9.5,
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=COLOURS),
        "legend.frameon": False,
        "legend.fontsize": 8,
        "lines.markersize": 5,
        "image.cmap": "cividis",
        # A column called $x_$ is text, not mathematics.
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "crosscohort",
    }
)


def cue(position: int, *, line: bool = False) -> dict[str, Any]:
    """Keyword arguments that set one series apart, in colour and in shape or dash."""
    colour = {"color": COLOURS[position % len(COLOURS)]}
    if line:
        return colour | {"linestyle": DASHES[position % len(DASHES)]}
    return colour | {"marker": MARKERS[position % len(MARKERS)]}


def bar_cue(position: int) -> dict[str, Any]:
    """The same for a bar, in colour and in hatching."""
    hatch = HATCHES[position % len(HATCHES)]
    return {"color": cue(position)["color"], "hatch": hatch, "edgecolor": "white"}


def panels(
    title: str, rows: int = 1, columns: int = 1, *, height: float = 3.2, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure whose title states its point, and a flat list of its axes."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    figure.suptitle(title)
    return figure, list(np.ravel(figure.subplots(rows, columns, **options)))


def short(label: object, most: int = 40) -> str:
    """A label cut short. It keeps its ending, which is often all that tells two apart."""
    text = " ".join(str(label).split())
    if len(text) <= most:
        return text
    cut = f"{text[: most - 8]}…{text[-7:]}"
    return cut if WHOLE_NAMES.setdefault(cut, text) == text else short(text, most + 4)


def figure_of(drawn: Axes | Figure) -> Figure:
    figure = drawn if isinstance(drawn, Figure) else drawn.get_figure()
    assert isinstance(figure, Figure)
    return figure


def title_of(figure: Figure) -> str:
    """The figure's own title, or else those of its panels."""
    titles = filter(None, (axes.get_title("left") or axes.get_title() for axes in figure.axes))
    return " ".join((figure.get_suptitle() or "; ".join(titles)).split())


def _balanced(title: str, width: float) -> str:
    """Lines of about equal length, so that no word is left alone on the last."""
    title, most = " ".join(title.split()), round(TITLE_CHARACTERS * width / WIDTH)
    lines = len(title) // (most + 1) + 1
    return textwrap.fill(title, min(most, len(title) // lines + 12))


def _set_titles(figure: Figure) -> None:
    titled = [axes for axes in figure.axes if axes.get_title("left")]
    font: dict[str, Any] = {"fontsize": 10.5, "weight": "bold"}
    if text := figure.get_suptitle():
        figure.suptitle(_balanced(text, figure.get_figwidth()), x=0.01, ha="left", **font)
    elif len(titled) == 1:
        text = _balanced(titled[0].get_title("left"), figure.get_figwidth())
        title = titled[0].set_title(text, **font)
        # From the figure's edge, since long row labels push the axes to the right.
        place = blended_transform_factory(figure.transFigure, title.get_transform())
        title.set(x=0.01, transform=place)
    if 1 < len(titled) <= len(ascii_lowercase):
        for letter, axes in zip(ascii_lowercase, titled, strict=False):
            axes.set_title(f"({letter}) {axes.get_title('left').removeprefix(f'({letter}) ')}")


def finish(figure: Figure, stamp: str | None = None) -> None:
    """Set the titles, spell log axes plainly, and stamp the figure if need be. It can be redone."""
    _set_titles(figure)
    if figure.get_layout_engine() is None:
        figure.set_layout_engine("tight")
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if type(axis.get_major_formatter()).__name__.startswith("LogFormatter"):
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        if type(axis.get_minor_formatter()).__name__.startswith("LogFormatter"):
            axis.set_minor_formatter(NullFormatter())
    if stamp and stamp not in [text.get_text() for text in figure.texts]:
        figure.text(0.5, 0.5, stamp, size=36, alpha=0.16, ha="center", va="center", rotation=20)


def png(figure: Figure) -> bytes:
    """In 256 colours, which is a third of the size and looks the same."""
    figure.set_dpi(130)
    canvas = FigureCanvasAgg(figure)
    with any_script():
        canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(stream := io.BytesIO(), "png")
    return stream.getvalue()


def svg(figure: Figure) -> bytes:
    """Laid out as it was last drawn: working that out again would cost as much as drawing."""
    engine, stale = figure.get_layout_engine(), figure.stale
    figure.set_layout_engine("none")
    with any_script():
        figure.savefig(stream := io.BytesIO(), format="svg", metadata={"Date": None})
    figure.set_layout_engine(engine)
    figure.stale = stale
    return stream.getvalue()


@contextmanager
def any_script() -> Iterator[None]:
    """A label may be in a script that the font lacks. The SVG and the CSV keep it as text."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
