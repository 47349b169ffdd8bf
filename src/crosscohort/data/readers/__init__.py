"""One module per input layout, chosen by a study's `data.reader`.

Each module has `Options` (a `Settings`) and `read(options, context) -> Table`. One that reads
public files also has `public_files(options) -> list[str]` and `simulate(options) -> Table`,
a seeded twin with the same columns.
"""

import pkgutil
from importlib import import_module
from types import ModuleType

from crosscohort.errors import unknown


def names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def reader(name: str) -> ModuleType:
    if name not in names():
        raise unknown("reader", name, names())
    return import_module(f"{__name__}.{name}")
