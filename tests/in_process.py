"""A notebook's cells run in the test's own process, which spares the start of a kernel."""

from contextlib import suppress
from types import SimpleNamespace

import matplotlib.pyplot as plt

from crosscohort.engine.loop import Engine
from tests.live import cells


def run(chapter, **parameters):
    """The notebook's variables after its last cell."""
    variables, engine = {}, Engine._current
    try:
        with suppress(SystemExit):  # How a chapter ends early.
            for source in cells(chapter, offline=True, **parameters):
                exec(source, variables)
    finally:
        plt.close("all")
        Engine._current = engine
    return SimpleNamespace(**variables)
