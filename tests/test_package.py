import ast
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

import crosscohort
from crosscohort import colab, resources

PACKAGE = Path(crosscohort.__file__).parent
# Each may import from its own layer and from those before it.
LAYERS = [
    "errors files settings cache outputs format_1 resources colab",
    "tables datasets stats results",
    "device models",
    "engine",
    "report saved",
    "parameters study",
    "api chapter",
    "validation",
    "chapters",
    "book serve",
    "cli __main__",
]
RANK = {name: rank for rank, layer in enumerate(LAYERS) for name in layer.split()}


def test_imports_point_one_way():
    upward = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = RANK[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("crosscohort"):
                # A parameter file is checked whole, so its schema names each chapter's settings.
                if path.stem == "parameters" and node.module.endswith(".settings"):
                    continue
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upward += [f"{path.name} -> {name}" for name in used if RANK.get(name, 0) > own]
    assert not upward


def test_the_wheel_carries_all_that_a_book_needs(tmp_path):
    (wheel,) = WheelBuilder(str(resources.ROOT)).build(
        directory=str(tmp_path), versions=["standard"]
    )
    names = {name.removeprefix("crosscohort/") for name in zipfile.ZipFile(wheel).namelist()}
    files = ["_config.yml", "_toc.yml", "book/index.md", "book/static/book.css"]
    files += ["book/manual/methods.md", "params/listeria.yml", "notebooks/03_grouped_cv.ipynb"]
    assert {"datasets/sources.tsv", *(f"bundled/{file}" for file in files)} <= names
    assert not any("book/studies" in name for name in names)


def test_colab_installs_only_what_is_missing():
    needs = ["scikit-learn>=1.6.1", "CatBoost>=1.2", "jupyter-book<2", "torch; extra == 'deep'"]
    assert colab.missing(needs, {"scikit-learn": "1.6.1"}) == ["CatBoost>=1.2"]
