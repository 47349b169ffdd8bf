"""Running the command, and reading what it builds."""

import os
import subprocess
import sys
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup


def command(*arguments, module="crosscohort", cwd=None, **environment):
    return subprocess.run(
        [sys.executable, *(["-m", module] if module else []), *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | environment,
    )


def read_page(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def faults(site):
    """Broken internal links, anything loaded from elsewhere, and pictures without alt text."""
    found = []
    for path in site.glob("book/**/*.html"):
        page = read_page(path)
        for tag in page.select("a[href], link[href], script[src], img[src]"):
            target = urlsplit(tag.get("href") or tag["src"])
            if target.netloc and tag.name != "a":
                found.append(f"{path.name} loads {target.netloc}")
            if not target.scheme and not (path.parent / unquote(target.path)).exists():
                found.append(f"{path.name} links to {target.path}")
        found += [f"{path.name} lacks alt text" for tag in page("img") if not tag.get("alt")]
    return found
