"""A live kernel, in which a test edits and runs a notebook's cells as a reader would."""

import os
from contextlib import contextmanager

import nbformat
from jupyter_client.manager import start_new_kernel

from crosscohort import resources
from crosscohort.book.cells import body, parameters_of


def cells(chapter, **parameters):
    """A notebook's code, after a scratch variable and its parameters with these changes."""
    notebook = nbformat.read(resources.notebooks()[chapter], 4)
    changes = "".join(f"\n{name} = {value!r}" for name, value in (parameters | {"jobs": 1}).items())
    code = [cell.source for cell in body(notebook) if cell.cell_type == "code"]
    return ["scratch, drive = 3, '/content/drive'", parameters_of(notebook) + changes, *code]


def edited(code, old, new):
    assert sum(old in cell for cell in code) == 1, old
    return [cell.replace(old, new) for cell in code]


@contextmanager
def kernel(folder, **environment):
    """Yields a function that runs cells in an empty namespace, and returns what each displayed."""
    manager, client = start_new_kernel(300, cwd=str(folder), env=os.environ | environment)

    def run_cell(source):
        shown = []
        reply = client.execute_interactive(source, output_hook=shown.append, timeout=900)["content"]
        assert reply["status"] == "ok", f"{source}\n{reply.get('ename')}: {reply.get('evalue')}"
        return [message["content"]["data"] for message in shown if "data" in message["content"]]

    try:
        yield lambda code: [run_cell(source) for source in ["%reset -f", *code]][1:]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
