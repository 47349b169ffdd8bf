"""What a chapter needs from IPython: showing figures, and the parameters that papermill set."""

import ast
from base64 import b64encode
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib.pyplot as plt
from IPython.core.getipython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure

from crosscohort.report import style


class FigureDisplay:
    """Shows every figure that a cell draws in the book's style, with its alt text and any stamp."""

    def __init__(self, stamp: str | None) -> None:
        self.stamp = stamp
        self._shown: WeakKeyDictionary[Figure, bytes] = WeakKeyDictionary()
        shell: Any = get_ipython()
        if hasattr(shell, "kernel"):
            shell.display_formatter.ipython_display_formatter.for_type(Figure, self.show)
            if plt.get_backend().lower() == "agg":  # As MPLBACKEND may be on a cluster.
                shell.enable_matplotlib("inline")

    def show(self, figure: Figure) -> None:
        plt.close(figure)  # Or the cell's end would show it again.
        style.finish(figure, self.stamp)
        self._shown[figure] = picture = style.png(figure)
        content = {"image/png": b64encode(picture).decode(), "text/plain": repr(figure)}
        display(content, metadata={"image/png": {"alt": style.title_of(figure)}}, raw=True)

    def picture(self, figure: Figure) -> bytes:
        """The PNG that is on the page. A new or changed figure is shown first."""
        if figure not in self._shown or figure.stale:
            self.show(figure)
        return self._shown[figure]


def injected_names() -> list[str]:
    """What papermill assigned, in the cell that it adds after the notebook's own parameters."""
    shell: Any = get_ipython()
    for before, cell in pairwise(shell.history_manager.input_hist_parsed if shell else []):
        if before.startswith("# The parameters.") and cell.startswith("# Parameters\n"):
            lines = [line for line in ast.parse(cell).body if isinstance(line, ast.Assign)]
            names = [ast.unparse(line.targets[0]) for line in lines]
            return [name for name in names if not name.startswith("PAPERMILL_")]
    return []
