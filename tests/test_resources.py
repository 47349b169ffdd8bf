import random

import pytest

from crosscohort import resources
from crosscohort.errors import UserError
from crosscohort.study import Study

STUDY = "study:\n  name: y\n  data: {path: t.csv}\n  outcome: status\n  cohort: site\n"


def doubling(first, later, times=40):
    lines = (f"a{n + 1}: &a{n + 1} {later.replace('*', f'*a{n}')}" for n in range(times))
    return "\n".join([f"a0: &a0 {first}", *lines])


REFUSED = {
    "aliases of aliases": (doubling("[x, x]", "[*, *, *, *]"), "200,000 values"),
    "merges of merges": (doubling("{x: 1}", "{<<: [*, *, *, *]}"), "200,000 values"),
    "aliases of long text": (doubling("x" * 100_000, "[*, *]"), "5,000,000 characters"),
    "nesting by aliases": (doubling("[x]", "[*]"), "20 levels"),
    "many aliases": ("a: &a x\nb: [" + "*a, " * 1001 + "]", "1,000 aliases"),
    "an alias in itself": ("a: &a [*a]", "after the whole of its anchor"),
    "no anchor": ("a: *b", "anchor"),
    "deep lists": ("a: " + "[" * 100_000, "nesting"),
    "deep blocks": ("- " * 100_000, "20 levels"),
    "many values": ("a: [" + "1," * 200_000 + "]", "200,000 values"),
    "many bytes": ("#" * 5_000_001, "5,000,000 bytes"),
    "impossible date": (STUDY + "  title: 2024-13-01", "'2024-13-01' is not a valid.*line 6"),
    "long integer": ("seed: " + "9" * 5000, "100 digits"),
    "long base 60": ("seed: 1" + ":59" * 5000, "100 digits"),
    "empty binary number": ("seed: 0b_", "not a valid int"),
    "wrong tags": ("a: !!bool maybe", "not a valid bool"),
    "wrong tag on a list": ("a: !!map [x]", "expected a mapping"),
    "python tag": ("a: !!python/object/apply:print [x]", "constructor"),
    "bytes": ("a: !!binary /w==", "binary"),
    "not UTF-8": (b"a: \xff\xfe", "not valid YAML"),
    "null character": ('output: "a\\0"', "null character"),
    "half a character": ('a: "\\ud800"', "not valid YAML"),
    "list as key": ("? [a]\n: b", "a key cannot"),
    "repeated key": ("a: 1\na: 2", "repeated key 'a'"),
    "two documents": ("a: 1\n---\na: 2", "single document"),
    "empty": ("", "not a parameter file"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_file_gets_one_short_message(tmp_path, case):
    content, message = REFUSED[case]
    (path := tmp_path / "p.yml").write_bytes(content.encode() if type(content) is str else content)
    with pytest.raises(UserError, match=message) as refusal:
        Study.load(path)
    assert len(str(refusal.value)) < len(str(path)) + 300


def test_anchors_merges_and_long_lists_are_read(tmp_path):
    names = [f"taxon {n}" for n in range(50_000)]
    deepest = "[" * 19 + "]" * 19
    text = f"a: &a {{x: 1, y: 2}}\nb: {{<<: *a, y: 3}}\nc: {names}\nd: {deepest}"
    (path := tmp_path / "p.yml").write_text(text, encoding="utf-16")
    values = resources.read_parameters(path)
    assert (values["b"], values["c"]) == ({"x": 1, "y": 3}, names)


def test_odd_values_anywhere_are_read_or_refused(tmp_path):
    odd = ["~", "~nobody/x", "1", ".nan", "2024-01-01", "[]", "{}", "{1: 2}", "{~: x}", "[[1]]"]
    odd += ["yes", "=", "<<", "''", "{2024-01-01: x}", "!!int ''", "!!timestamp x", "{name: [x]}"]
    keys = ["seed", "folder", "output", "study", "1", "~"]
    keys += [f"  {key}" for key in ("model", "tasks", "chapters", "format", "split", "1", "~")]
    lines = [f"{key}: {value}" for key in keys for value in odd]
    texts = [STUDY + line for line in lines] + [f"study: {value}" for value in odd]
    texts += [STUDY.replace("path: t.csv", f"{key}: {v}") for key in ("reader", "1") for v in odd]
    rng = random.Random(0)
    for _ in range(200):
        at = rng.randrange(len(STUDY))
        texts.append(STUDY[:at] + "".join(rng.choices("[]{}&*!?:-'\"|>%\t\n ", k=2)) + STUDY[at:])
    refused = 0
    for text in texts:
        (path := tmp_path / "p.yml").write_text(text)
        try:
            Study.load(path)
        except UserError:
            refused += 1
    assert len(texts) / 2 < refused < len(texts)
