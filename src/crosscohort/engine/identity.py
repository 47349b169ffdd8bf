"""What makes two estimators the same one, for the cache."""

import io
import pickle
import sys
import sysconfig
from pathlib import Path
from types import FunctionType
from typing import Any

from crosscohort.cache import digest, source_digest

_OURS_AND_PYTHON = (Path(__file__).parents[1], Path(sysconfig.get_path("stdlib")))


class _ModuleFinder(pickle.Pickler):
    """Walks an object as pickling would, and notes where each class and function comes from."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            self.modules.add(value.__module__)
        return NotImplemented


def identify(value: Any) -> str | None:
    """A digest of an object's settings and of its code, or None if any code is the user's own.

    Code in a notebook or a script can depend on any variable or file, so nothing identifies it.
    """
    finder = _ModuleFinder()
    try:
        finder.dump(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return None
    code = [_installed_code(name) for name in sorted(finder.modules)]
    return None if None in code else digest(value, code)


def _installed_code(name: str) -> str | None:
    if name in sys.builtin_module_names and name != "__main__":
        return sys.version
    path = Path(getattr(sys.modules.get(name), "__file__", None) or "")
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    if name == "__main__" or not (installed or any(map(path.is_relative_to, _OURS_AND_PYTHON))):
        return None
    package = sys.modules[name.partition(".")[0]]
    return f"{getattr(package, '__version__', '')} {source_digest(path)}"
