"""The manual's code blocks, and running them in this process."""

import re
import shlex
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import typer
import yaml
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from crosscohort import Study, resources, saved_model
from crosscohort.cli import app
from crosscohort.engine.loop import Engine

ROOT = resources.ROOT
MANUAL = sorted(ROOT.glob("book/manual/*.md"))
PAGES = [ROOT / "README.md", ROOT / "book/index.md", ROOT / "book/start.md", *MANUAL]
COMMANDS = typer.main.get_group(app).commands
# These need a network or a browser, or write to the repository.
ONLY_PARSED = {"download", "serve", "publish"}


def blocks(page):
    """Each fenced block's language and text."""
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [(token.info, token.content) for token in tokens if token.type == "fence"]


def options_of(command):
    return {
        name for option in COMMANDS[command].params for name in option.opts + option.secondary_opts
    }


def command_lines(script):
    """The words of each line. A backslash or an open quote continues it."""
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    text = ""
    for line in script.replace("\\\n", "").splitlines(keepends=True):
        try:
            words = shlex.split(text := text + line, comments=True)
        except ValueError:
            continue
        text = ""
        if words:
            yield words


def _expanded(word):
    return sorted(map(str, Path().glob(word))) if "/*" in word else [word]


def crosscohort(command, *arguments):
    arguments = [path for word in arguments for path in _expanded(word)]
    options = options_of(command)
    frugal = [one for one in ("--offline", "--jobs=1") if one.partition("=")[0] in options]
    done = CliRunner().invoke(app, [command, *arguments, *frugal], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def in_place_of_run(names):
    """A book takes minutes, and other tests build them. Do what later examples depend on."""
    for name in names:
        study = Study.load(name, offline=True, jobs=1)
        if not study.bundled:
            crosscohort("check", name)
        if study.spec.external:
            saved_model(study.task(study.spec.external.task))


def run_line(words, *, with_kernels):
    """Returns what was printed."""
    if words[0] == "./run_all.sh" and words[1:2] not in (["test"], ["setup"]):
        words = ["crosscohort", "run", *words[1:]]
    if words[0] == "papermill":
        assert (ROOT / words[1]).is_file() and (ROOT / words[words.index("-f") + 1]).is_file()
    if words[0] != "crosscohort":
        return ""
    _, command, *arguments = words
    given = COMMANDS[command].make_context(command, list(arguments)).params
    if command in ONLY_PARSED or given.get("scheduler"):
        return ""
    if command == "run" and not with_kernels:
        in_place_of_run(given["studies"] or ())
        return ""
    return crosscohort(command, *arguments)


def run_yaml(text):
    """A block that starts with a file's name is saved. Any other is parsed as part of a study."""
    if named := re.match(r"# (\S+\.yml)(, continued)?\n", text):
        with Path(named[1]).open("a" if named[2] else "w", encoding="utf-8") as file:
            file.write(text)
        return
    keys = yaml.safe_load(text)
    keys = keys if "study" in keys else {"study": keys}
    keys["study"] = {"format": 2, "name": "example", "data": {"path": "samples.csv"}} | keys[
        "study"
    ]
    Path("example.yml").write_text(yaml.safe_dump(keys, sort_keys=False), encoding="utf-8")
    Study.load("example.yml", offline=True)


def run_page(page, *, with_kernels=False):
    """Run a page's blocks in order. Returns each quoted output, with what was really printed."""
    variables, engine, printed, quoted = {}, Engine._current, "", []
    try:
        for language, text in blocks(page):
            if language == "bash":
                lines = command_lines(text)
                printed = "".join(run_line(words, with_kernels=with_kernels) for words in lines)
            elif language == "yaml":
                run_yaml(text)
            elif language == "python":
                code = compile(text, page.name, "exec")
                if "google.colab" not in text:
                    exec(code, variables)
            elif language == "text":
                quoted.append((text, printed))
            else:
                assert language.startswith(("pycon", "{")), f"Name the language of {text!r}"
    finally:
        plt.close("all")
        Engine._current = engine
    return quoted
