"""Pieces of a page. Everything is escaped here, so users' text stays text."""

import base64
import re
from collections.abc import Iterable, Sequence
from html import escape
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.stats.auc import Estimate

FOLDED_FROM_ROWS = 18
MOST_ROWS_SHOWN = 120
MOST_LINKED_BYTES = 100_000
ROW_LEVEL = " There is no CSV here, because its rows would be individuals."


def output(markup: str) -> str:
    # Sphinx's search drops tags, which would join one cell's last word to the next one's first.
    spaced = re.sub(r"</(p|t[dh]|li|d[dt]|summary)>", r"\g<0> ", markup)
    return f'<div class="cc-output">{spaced}</div>'


def paragraphs(text: str) -> str:
    return "".join(f"<p>{escape(part)}</p>" for part in text.split("\n\n") if part.strip())


def bullets(items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ul>"


def box(title: str, body: str, kind: str = "note") -> str:
    """`body` is HTML from this module."""
    heading = f'<p class="admonition-title">{escape(title)}</p>'
    return f'<div class="admonition {kind}">{heading}{body}</div>'


def cell_text(value: Any, digits: int = 2) -> str:
    """A value with sensible digits; a dash if it is missing."""
    if isinstance(value, Estimate):
        return "–" if np.isnan(value.value) else format(value, f".{digits}f")
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(cell_text(part, digits) for part in value)
    if pd.isna(value):
        return "–"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        if 0 < (size := abs(float(value))) < 10**-digits:
            return f"{value:.1g}"
        return f"{value:,.{0 if size >= 1000 else digits}f}"
    return str(value)


def as_text(frame: pd.DataFrame, digits: int = 2) -> pd.DataFrame:
    return frame.astype(object).map(lambda value: cell_text(value, digits))


def _cell(text: str) -> str:
    """A short name, or a number with its interval, stays on one line. A sentence gets room."""
    brief = len(text) < (30 if text[:1] in "0123456789+-<" else 18)
    if brief or len(text) > 30:
        return f'<td class="{"cc-brief" if brief else "cc-long"}">{escape(text)}</td>'
    return f"<td>{escape(text)}</td>"


def table(
    frame: pd.DataFrame,
    caption: str,
    digits: int = 2,
    *,
    folded: bool | None = None,
    notes: Sequence[str] = (),
) -> str:
    """By default, a long table is folded away behind its caption. Each note goes under its row."""
    shown = as_text(frame.head(MOST_ROWS_SHOWN), digits)
    head = "".join(f"<th>{escape(str(name))}</th>" for name in shown.columns)
    body, wide = "", f'<td colspan="{shown.shape[1]}">'
    for row, note in zip_longest(shown.to_numpy(), notes[:MOST_ROWS_SHOWN]):
        body += f"<tr>{''.join(map(_cell, row))}</tr>"
        body += f'<tr class="cc-note">{wide}{escape(note)}</td></tr>' if note else ""
    grid = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    grid = f'<div class="cc-table">{grid}</div>'
    if not (len(frame) >= FOLDED_FROM_ROWS if folded is None else folded):
        return f'<p class="cc-caption">{escape(caption)}</p>{grid}'
    rows = "1 row" if len(frame) == 1 else f"{len(frame):,} rows"
    if len(shown) < len(frame):
        rows += f", first {len(shown)} shown"
    return f'<details class="cc-fold"><summary>{escape(caption)} ({rows})</summary>{grid}</details>'


def _inline(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _numbers_link(name: str, numbers: bytes) -> str:
    if len(numbers) > MOST_LINKED_BYTES:
        return f" Its numbers are in the run's figures/{escape(name)}."
    return f' <a download="{escape(name)}" href="{_inline(numbers, "text/csv")}">Numbers (CSV)</a>'


def figure_caption(title: str, caption: str, name: str = "", numbers: bytes | None = None) -> str:
    """The book joins it to the picture with this title. Row-level figures have no `numbers`."""
    end = ROW_LEVEL if numbers is None else _numbers_link(name, numbers)
    opening = f'<p class="cc-caption cc-figure-caption" data-alt="{escape(title)}">'
    return f"{opening}{escape(caption)}{end}</p>"


def image(picture: bytes, title: str, caption: str, name: str, numbers: bytes) -> str:
    """The picture and its numbers travel inside the page, so it can be emailed or moved."""
    link = _numbers_link(f"{name}.csv", numbers)
    # On a phone the title is repeated as text, and focus enlarges the picture.
    return (
        f'<figure class="cc-figure"><div class="cc-picture" tabindex="0">'
        f'<img alt="{escape(title)}. {escape(caption)}" src="{_inline(picture, "image/png")}">'
        f'</div><figcaption><b class="cc-title" aria-hidden="true">{escape(title)}. </b>'
        f"{escape(caption)}{link}</figcaption></figure>"
    )


def banner(simulated: bool, quick: bool) -> str:
    """What a reader must know before believing a page, if anything."""
    if simulated:
        text = "The real files could not be had. Every number here comes from generated data."
        return box("SIMULATED", paragraphs(text), "danger cc-banner")
    if quick:
        text = "Fewer trees, repeats and resamples were used. Run it in full before quoting it."
        return box("Quick run", paragraphs(text), "warning cc-banner")
    return ""
