"""BIOM tables, as JSON (version 1) or HDF5 (version 2)."""

import json
from pathlib import Path
from typing import Any

import biom
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from crosscohort.errors import UserError
from crosscohort.tables.formats.grid import Form, Grid, check_bytes, check_size, unreadable
from crosscohort.tables.formats.packed import contents

_UNUSED_KEYS = {"type": None, "date": None, "generated_by": None, "matrix_element_type": "float"}


def read(path: Path, form: Form, most_cells: int) -> Grid:
    with unreadable("it is not a BIOM table in JSON or HDF5; if it is text, name it .tsv"):
        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                _check_hdf5(file, most_cells)
                table = biom.Table.from_hdf5(file)
        else:
            table = biom.Table.from_json(_UNUSED_KEYS | json.loads(contents(path, most_cells)))
        amounts, samples = table.matrix_data, list(map(str, table.ids()))
        features = list(map(str, table.ids("observation")))
        lineages = list(map(_lineage, table.metadata(axis="observation") or ()))
        about = pd.DataFrame([dict(one) for one in table.metadata() or ()], dtype=object)
    if form.rank and any(lineages):
        # Summed while still sparse, so that a table of very many variants fits.
        codes, distinct = pd.factorize(pd.Index(lineages))
        members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
        amounts, lineages = members @ amounts, list(distinct)
        features = [f"lineage {number}" for number in range(len(lineages))]
    check_size(len(features), len(samples), most_cells)
    names = ["#OTU ID", *samples]
    columns = [pa.array(features, pa.string()), *map(pa.array, amounts.T.toarray(order="C"))]
    if any(lineages):
        names.append("taxonomy")
        columns.append(pa.array(lineages))
    known = {str(name): pa.array(cells.astype("string")) for name, cells in about.items()}
    return Grid(names, columns, np.arange(len(features)) + 1, about=known)


def _lineage(metadata: Any) -> str:
    lineage = metadata.get("taxonomy") or metadata.get("Taxon") or ""
    return lineage if isinstance(lineage, str) else ";".join(map(str, lineage))


def _check_hdf5(file: h5py.File, most_cells: int) -> None:
    """The library would follow links to other files, and trust the sizes and indices stated."""
    names: list[str] = []
    file.visit_links(names.append)
    if not all(isinstance(file.get(name, getlink=True), h5py.HardLink) for name in names):
        raise UserError("it links to other data, which a BIOM table does not.")
    arrays = [file[name] for name in names if isinstance(file[name], h5py.Dataset)]
    if any(array.external or array.is_virtual for array in arrays):
        raise UserError("it keeps its data in other files, which a BIOM table does not.")
    check_bytes(sum(array.nbytes for array in arrays), most_cells)
    shape = len(file["observation/ids"]), len(file["sample/ids"])
    for axis, kind in (("observation", sparse.csr_array), ("sample", sparse.csc_array)):
        parts = tuple(file[f"{axis}/matrix/{key}"][()] for key in ("data", "indices", "indptr"))
        kind(parts, shape=shape).check_format()
