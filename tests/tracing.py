"""Following the numbers on a chapter's page back to its summary."""

import re

import nbformat
import numpy as np
from bs4 import BeautifulSoup

NUMBER = r"(?<![\w.])[-+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?%?(?!\w|\.\d)"
INTERVAL = rf"({NUMBER}) \((?:95% interval )?({NUMBER}) to ({NUMBER})"
# The level of an interval, the usual false discovery rate, and an AUC by chance.
CONVENTIONS = {"95%", "5%", "0.05", "0.5"}


def outputs(path):
    """All that a chapter's cells show, as one document."""
    cells = nbformat.read(path, 4).cells
    markup = [output.data["text/html"] for cell in cells for output in cell.get("outputs", [])]
    return BeautifulSoup(" ".join(markup), "html.parser")


def rounds_to(values, written):
    """Which values would be written so, given the digits shown."""
    digits, _, exponent = written.rstrip("%").replace(",", "").partition("e")
    scale = 10.0 ** (int(exponent or 0) - 2 * written.endswith("%"))
    tolerance = 0.50001 * 10.0 ** -len(digits.partition(".")[2])
    return np.abs(np.asarray(values, float) / scale - float(digits)) <= tolerance


def numbers_in(value):
    """Every number in nested lists and mappings, in order. A cell of text may hold some."""
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers_in(part)]
    if isinstance(value, str):
        found = [number.replace(",", "") for number in re.findall(NUMBER, value)]
        return [float(n.rstrip("%")) / (100 if n.endswith("%") else 1) for n in found]
    return [] if value is None or isinstance(value, bool) else [value]


def sentences(piece):
    return [piece[key] for key in ("title", "caption", "text") if key in piece] + piece.get(
        "items", []
    )


def cell_agrees(written, value):
    if isinstance(value, str):
        return written == value
    if isinstance(value, bool):
        return written == ("yes" if value else "no")
    shown, values = re.findall(NUMBER, written), numbers_in(value)
    return len(shown) == len(values) and all(map(rounds_to, values, shown))


def departures(page, record):
    """The recorded answer, sentences, captions and table cells that a page does not show."""
    answers = [box.text for box in page.select(".cc-answer p")[1:]]
    found = [] if answers == [record["answer"]] else [record["answer"]]
    text = " ".join(page.text.split())
    written = [sentence for piece in record["shown"] for sentence in sentences(piece)]
    found += [sentence for sentence in written if " ".join(sentence.split()) not in text]
    tables = [piece["table"]["data"] for piece in record["shown"] if "table" in piece]
    for table, rows in zip(page.select(".cc-table:not(.cc-result *) tbody"), tables, strict=True):
        for row, values in zip(table("tr"), rows, strict=True):
            pairs = zip(row("td"), values, strict=True)
            found += [cell.text for cell, value in pairs if not cell_agrees(cell.text, value)]
    return found


def untraced(page, summary, settings):
    """Statistics in a chapter's prose that none of its facts, tables and figures bears out.

    A statistic has a decimal point or is a percentage. One with an interval must match three
    values in a row. `settings` is the study's own text and options, which may be quoted.
    """
    grids = [piece.get("table") or piece.get("figure") for piece in summary["shown"]]
    returned = [result.get_text(" ") for result in page.select(".cc-result")]
    values = np.array(numbers_in([summary["facts"], summary["tasks"], grids, returned]), float)
    quoted = np.array(numbers_in(settings), float)
    found = []
    for text in [summary["answer"], *(s for piece in summary["shown"] for s in sentences(piece))]:
        for match in re.finditer(INTERVAL, text):
            value, low, high = (rounds_to(values, number) for number in match.groups())
            if not (value[:-2] & low[1:-1] & high[2:]).any():
                found.append(match[0])
        for match in re.finditer(NUMBER, text := re.sub(INTERVAL, "", text)):
            number = match[0]
            if number in CONVENTIONS or not re.search("[.%e]", number):
                continue
            # Prose may give a loss as a positive amount.
            derived = rounds_to(np.r_[values, np.abs(values)], number).any()
            if not (derived or np.isclose(quoted, numbers_in(number)[0], atol=0).any()):
                found.append(text[max(match.start() - 30, 0) : match.end()])
    return found
