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
    cells = nbformat.read(path, 4).cells
    markup = [output.data["text/html"] for cell in cells for output in cell.get("outputs", [])]
    return [BeautifulSoup(one, "html.parser") for one in markup]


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


def departures(page, summary):
    """Where a page's sentences, captions and table cells differ from its summary."""
    answers = [box.text for part in page for box in part.select(".cc-answer p")[1:]]
    found = [] if answers == [summary["answer"]] else answers or ["no answer"]
    body = [part for part in page if not part.select(".cc-answer, .cc-banner")]
    for part, piece in zip(body, summary["shown"], strict=True):
        rows = [[cell.text for cell in row("td")] for row in part.select("tbody tr")]
        for row, values in zip(rows, piece.get("table", {}).get("data", []), strict=True):
            found += [a for a, b in zip(row, values, strict=True) if not cell_agrees(a, b)]
        rest = part.get_text(" ", strip=True).removesuffix(
            part.table.get_text(" ", strip=True) if part.table else ""
        )
        rest = re.sub(r" \([\d,]+ rows(, first \d+ shown)?\) $", "", rest)
        if re.findall(NUMBER, rest) != re.findall(NUMBER, " ".join(sentences(piece))):
            found.append(rest)
    return found


def untraced(summary, settings):
    """Statistics in a chapter's prose that none of its facts, tables and figures bears out.

    A statistic has a decimal point or is a percentage. One with an interval must match three
    values in a row. `settings` is the study's own text and options, which may be quoted.
    """
    grids = [piece.get("table") or piece.get("figure") for piece in summary["shown"]]
    values = np.array(numbers_in([summary["facts"], summary["tasks"], grids]), float)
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
