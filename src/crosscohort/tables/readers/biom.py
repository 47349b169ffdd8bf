"""A BIOM table, as JSON (version 1) or HDF5 (version 2)."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from crosscohort.errors import UserError
from crosscohort.tables.formats.grid import SheetForm
from crosscohort.tables.lineages import Rank, levels, taxon_name
from crosscohort.tables.table import Context, Table
from crosscohort.tables.taxa import join_profiles, read_sample_sheet

MOST_CELLS = 200_000_000


class Options(SheetForm):
    path: str
    """The BIOM file."""
    samples: str | None = None
    """A sample sheet. Without one, the metadata inside the file is used, with ids as `sample`."""
    sample_column: str | None = None
    """The sheet's column of sample names. By default, its first."""
    ranks: list[Rank] = []
    """Sum to these ranks, a block for each. By default, block `features` holds the file's rows."""


class Contents(NamedTuple):
    amounts: sparse.csr_array
    """Features by samples."""
    features: list[str]
    taxonomy: list[Any]
    metadata: pd.DataFrame


def read(options: Options, context: Context) -> Table:
    path = context.path(options.path)
    try:
        biom = _read_hdf5(path) if h5py.is_hdf5(path) else _read_json(path)
        if biom.amounts.shape != (len(biom.features), len(biom.metadata)):
            raise ValueError("its matrix does not match its ids")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is not a BIOM table in JSON or HDF5 ({error}).") from None
    lineages = [each if isinstance(each, str) else ";".join(each) for each in biom.taxonomy]
    if options.ranks and not any(map(levels, lineages)):
        raise UserError(f"{path} has no taxonomy such as 'g__Blautia', so remove `ranks`.")
    names: dict[str, list[str]] = {
        rank: [taxon_name(lineage, rank) for lineage in lineages] for rank in options.ranks
    }
    blocks = names or {"features": biom.features}
    profiles = {block: _summed(biom, labels) for block, labels in blocks.items()}
    if options.samples:
        sheet = read_sample_sheet(options.samples, options.sample_column, context, options.form)
    elif options.sample_column:
        raise UserError("`sample_column` names a column of `samples`, which is not set.")
    else:
        sheet = biom.metadata.replace("", np.nan)
        for column in sheet.columns.difference(list(context.text)):
            with suppress(ValueError, TypeError):
                sheet[column] = pd.to_numeric(sheet[column])
        sheet["sample"] = sheet.index
    return join_profiles(sheet, profiles)


def _summed(biom: Contents, labels: list[str]) -> pd.DataFrame:
    """Samples by labels, adding up the features that share one."""
    codes, names = pd.factorize(pd.Index(labels))
    if len(names) * len(biom.metadata) > MOST_CELLS:
        raise UserError(f"The table has over {MOST_CELLS:,} cells. Set `ranks` to sum its taxa.")
    members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    return pd.DataFrame((members @ biom.amounts).T.toarray(), biom.metadata.index, names)


def _read_json(path: Path) -> Contents:
    biom = json.loads(path.read_bytes())
    data = np.array(biom["data"], dtype=float)
    if biom["matrix_type"] == "sparse":
        rows, columns, values = data.reshape(-1, 3).T
        amounts = sparse.csr_array((values, (rows.astype(int), columns.astype(int))), biom["shape"])
    else:
        amounts = sparse.csr_array(data)
    return Contents(
        amounts,
        [str(row["id"]) for row in biom["rows"]],
        [(row.get("metadata") or {}).get("taxonomy") or "" for row in biom["rows"]],
        pd.DataFrame(
            [column.get("metadata") or {} for column in biom["columns"]],
            index=[str(column["id"]) for column in biom["columns"]],
        ),
    )


def _read_hdf5(path: Path) -> Contents:
    def values(dataset: h5py.Dataset) -> list[Any]:
        text = h5py.check_string_dtype(dataset.dtype)
        return (dataset.asstr("utf-8") if text else dataset)[()].tolist()

    with h5py.File(path) as biom:
        parts = tuple(
            biom[f"observation/matrix/{key}"][()] for key in ("data", "indices", "indptr")
        )
        amounts = sparse.csr_array(parts, shape=tuple(biom.attrs["shape"]))
        amounts.check_format()
        features = values(biom["observation/ids"])
        taxonomy = biom.get("observation/metadata/taxonomy")
        metadata = {name: values(each) for name, each in biom.get("sample/metadata", {}).items()}
        return Contents(
            amounts,
            features,
            [""] * len(features) if taxonomy is None else values(taxonomy),
            pd.DataFrame(metadata, index=values(biom["sample/ids"])),
        )
