"""What the field's tools write beside the data. Each step leaves other files as they are."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosscohort.errors import UserError, listing
from crosscohort.tables.formats.grid import NUMBER, QIIME_ID, Grid, as_text, flags, is_number
from crosscohort.tables.lineages import is_lineage

_KRAKEN_LINE = re.compile(r" *[\d.]+\t\d+\t\d+\t(\d+\t\d+\t)?[A-Z-]\d*\t\d+\t[^\t]*")
_METAPHLAN_HEADER = re.compile(r"#?clade_name\t(.*\t)?relative_abundance(\t.*)?")
_BRACKEN = "name", "taxonomy_id", "taxonomy_lvl"
_NOT_GENES = r"^(__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
_NOT_GENES += r"|N_(unmapped|multimapping|noFeature|ambiguous))$"


def sample_name(path: Path) -> str:
    """Of a file that holds one sample."""
    return Path(path.name.removesuffix(".gz")).stem.removesuffix("_profile")


def profile_columns(head: list[str]) -> dict[str, int] | None:
    """In one sample's profile, which has no usable header: the fields to read, the amount last."""
    lines = [line.rstrip("\r\n") for line in head if line.strip()]
    comments = next((at for at, line in enumerate(lines) if not line.startswith("#")), len(lines))
    for line in lines[: comments + 1]:
        if _METAPHLAN_HEADER.fullmatch(line):
            return {"clade_name": 0, "": line.split("\t").index("relative_abundance")}
    if not (body := lines[comments : comments + 3]):
        return None
    above = lines[comments - 1] if comments else ""
    if _KRAKEN_LINE.fullmatch(body[0]) and "lvl_type" not in above:
        return {"name": -1, "lvl_type": -3, "": 1}
    rows = [line.split("\t") for line in body]
    is_named = "\t" in above and not above.endswith("_Analysis")
    are_pairs = all(len(row) == 2 and NUMBER.fullmatch(row[1]) for row in rows)
    are_taxa = all(is_lineage(row[0]) or row[0].lower().startswith("un") for row in rows)
    is_profile = are_pairs and are_taxa and not is_named
    return {"clade_name": 0, "": 1} if is_profile else None


def read_profile(text: str, columns: dict[str, int], sample: str) -> Grid:
    rows = {
        number: line.split("\t")
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip() and not line.startswith(("#", "clade_name\t"))
    }
    for number, row in rows.items():
        if len(row) <= max(map(abs, columns.values())):
            raise UserError(f"line {number} has too few fields for a profile.")
    cells = [pa.array([row[at] for row in rows.values()], pa.string()) for at in columns.values()]
    return Grid([name or sample for name in columns], cells, np.array(list(rows), int), "line")


def tidy_rows(grid: Grid) -> None:
    """Drop directives, comments, and the rows in which a read counter lists what it left out."""
    if not grid.columns or not pa.types.is_string(grid.columns[0].type):
        return
    counters = flags(pc.match_substring_regex(grid.columns[0], _NOT_GENES))
    grid.drop_rows(np.flatnonzero(counters), "counts of unassigned reads")
    first = grid.columns[0]
    marked = flags(pc.match_substring_regex(first, r"^#")) & ~flags(pc.equal(first, "#N/A"))
    is_qiime = QIIME_ID.fullmatch(grid.names[0]) and grid.separator in ("\t", "")
    if not marked.any() or (marked.mean() > 0.5 and not is_qiime) or marked.all():
        return
    rows = np.flatnonzero(marked)
    cells = np.array([as_text(one.take(rows)).fill_null("").to_pylist() for one in grid.columns]).T
    # Elsewhere #12 may be a sample's name, and its row then holds numbers.
    has_numbers = [any(map(NUMBER.fullmatch, row)) for row in cells]
    is_comment = np.logical_not(has_numbers) | bool(is_qiime)
    grid.drop_rows(rows[is_comment], "directives and comments")
    if kept := (~is_comment).sum():
        grid.notes.append(f"Rows that begin with # but hold numbers were kept: {kept:,}.")
    for row in cells:
        if row[0] == "#q2:types":
            for at in np.flatnonzero(np.char.lower(row) == "categorical"):
                grid.columns[at] = as_text(grid.columns[at]).dictionary_encode()


def tidy_columns(grid: Grid, sample: str) -> None:
    """Drop a tool's bookkeeping. `sample` is the name of a file's only sample, if it has one."""
    names = grid.names
    if names[:3] == ["label", "Group", "numOtus"]:
        if len(labels := as_text(grid.columns[0]).unique()) > 1:
            raise UserError(
                f"it has OTUs at several cut-offs: {listing(labels)}. Keep the rows of one."
            )
        grid.drop_columns([0, 2], "mothur's bookkeeping")
    elif set(_BRACKEN) <= set(plain := [name.strip().lower().replace(" ", "_") for name in names]):
        for name in reversed(_BRACKEN):
            grid.put_first(at := plain.index(name))
            plain.insert(0, plain.pop(at))
        _keep_amounts(
            grid, 3, r"(?i)(.*)[_ ]frac|fraction_total_reads", sample, "Bracken's fractions"
        )
    elif "lvl_type" in names and "name" in names:
        _kraken_lineages(grid)
        if len(grid.names) > 2:
            _keep_amounts(grid, 1, r"(?!tot_all$)(.*)_all", sample, "Kraken's reads per clade")


def _keep_amounts(grid: Grid, labels: int, pattern: str, sample: str, what: str) -> None:
    """Of several columns for each sample, keep one, under the sample's name."""
    found = {
        at: re.fullmatch(pattern, name.strip())
        for at, name in enumerate(grid.names)
        if at >= labels
    }
    if amounts := {at: match[1] or sample for at, match in found.items() if match}:
        grid.names = [*grid.names[:labels], *amounts.values()]
        grid.columns = [*grid.columns[:labels], *(grid.columns[at] for at in amounts)]
        grid.notes.append(f"Only {what} were read.")


def _kraken_lineages(grid: Grid) -> None:
    """A report shows its tree by indentation. Clades between the usual ranks are dropped."""
    cells = dict(zip(grid.names, grid.columns, strict=True))
    if is_number(cells["name"]):
        return
    above: list[tuple[int, str]] = []
    lineages = []
    names, codes = cells.pop("name").cast(pa.string()), as_text(cells.pop("lvl_type"))
    for name, code in zip(names.fill_null("").to_pylist(), codes.to_pylist(), strict=True):
        depth = len(name) - len(name.lstrip())
        level = f"{code.lower()}__{name.strip()}" if code in tuple("DKPCOFGS") else ""
        above = [*(one for one in above[-50:] if one[0] < depth), (depth, level)]
        lineages.append("|".join(level for _, level in above if level) if level else "")
    grid.names, grid.columns = ["clade_name", *cells], [pa.array(lineages), *cells.values()]
    grid.drop_rows(np.flatnonzero(np.array(lineages) == ""), "clades without a usual rank")
