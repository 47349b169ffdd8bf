"""What every notebook owes its reader."""

import inspect
import re

import nbformat
import pytest

import crosscohort
from crosscohort import resources
from crosscohort.book.cells import body, tags
from crosscohort.book.python_reference import documented

NAMES = {name: value for names in documented().values() for name, value in names.items()}


def code(name, *, hidden):
    cells = body(nbformat.read(resources.notebooks()[name], 4))
    cells = [cell for cell in cells if cell.cell_type == "code"]
    return [cell.source for cell in cells if ("hide-input" in tags(cell)) == hidden]


@pytest.mark.parametrize("name", NAMES)
def test_a_documented_name_has_its_parameters_returns_and_an_example(name):
    value = NAMES[name]
    text = inspect.getdoc(value)
    assert callable(value) and "Examples\n---" in text
    if inspect.isfunction(value):
        assert "Returns\n---" in text or value.__annotations__["return"] is None
        for parameter in inspect.signature(value).parameters:
            assert re.search(rf"(?m)^[\w*, ]*\b{parameter}\b[\w*, ]*( :|$)", text), parameter


@pytest.mark.parametrize("name", resources.notebooks())
def test_a_notebook_shows_its_method_with_documented_names(name):
    visible, hidden = code(name, hidden=False), code(name, hidden=True)
    source = "\n".join(visible + hidden)
    assert set(re.findall(r"\bcc\.(\w+)", source)) <= set(crosscohort.__all__)
    assert not re.search(r"globals\(\)|import crosscohort\.|from crosscohort import", source)
    lines = [line for cell in visible for line in cell.splitlines() if line.strip()]
    assert 30 <= len(lines) <= 90
    assert max(len(cell.splitlines()) for cell in hidden) <= 6
