"""Run each benchmark in a process of its own, and print the ratios."""

import argparse
import json
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.race import PeerMissing

# Each name is a module whose `races(scratch, small)` yields `Race`s, or whose `cases` gives their
# results. The value is its target.
TARGETS = {
    "transfer": 3,
    "engine": 2,
    "listeria": 10,
    "ibd": 3,
    "bootstrap": 20,
    "shap": 2,
    "mann_whitney": 10,
    "linear_model": 10,
    "tetramers": 5,
    "cluster_profiles": 3,
    "diablo": 20,
    "concordance": 2,
    "cox": 5,
    "tables": 2,
}
DEFAULT = [name for name in TARGETS if name != "tables"]


def measure(name: str, small: bool) -> dict[str, Any]:
    """A benchmark's ratio is that of its worst case."""
    with tempfile.TemporaryDirectory() as scratch:
        module = import_module(f"benchmarks.{name}")
        if hasattr(module, "cases"):
            cases = module.cases(Path(scratch), small)
        else:
            cases = [race.run() for race in module.races(Path(scratch), small)]
    worst = min(cases, key=lambda case: case["ratio"])
    return {
        "name": name,
        "peer": worst["peer"],
        "ratio": worst["ratio"],
        "peak_mb": max(case["peak_mb"] for case in cases),
        "target": TARGETS[name],
        "cases": cases,
    }


def measure_apart(name: str, small: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result.json")
        command = [sys.executable, "-m", "benchmarks", name, "--result-file", str(result)]
        if small:
            command.append("--small")
        subprocess.run(command, stdout=sys.stderr, check=False)
        outcome = json.loads(result.read_text()) if result.exists() else {"failed": True}
    return {"name": name, "peer": None, "ratio": None, "peak_mb": None} | outcome


def describe(result: dict[str, Any]) -> str:
    if result["ratio"] is None:
        return f"{result['name']}: {result.get('skipped', 'FAILED')}"
    return "\n".join(
        f"{result['name']} ({case['case']}): {case['ratio']}x {case['peer']}, "
        f"{case['seconds']} s against {case['peer_seconds']} s, {case['peak_mb']} MB; "
        f"{case['agreement']}"
        for case in result["cases"]
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"any of {', '.join(TARGETS)}; by default all but tables"
    )
    parser.add_argument("--json", action="store_true", help="print a JSON list")
    parser.add_argument("--small", action="store_true", help="small inputs, to check the set-up")
    parser.add_argument("--result-file", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if strangers := set(options.names) - set(TARGETS):
        parser.error(f"unknown benchmark: {', '.join(strangers)}")
    if options.result_file:
        try:
            outcome = measure(options.names[0], options.small)
        except PeerMissing as missing:
            outcome = {"skipped": str(missing)}
        options.result_file.write_text(json.dumps(outcome))
        return 0
    results = []
    for name in options.names or DEFAULT:
        results.append(measure_apart(name, options.small))
        print(describe(results[-1]), file=sys.stderr if options.json else sys.stdout, flush=True)
    if options.json:
        print(json.dumps(results, indent=1))
    return int(any(result.get("failed") for result in results))


if __name__ == "__main__":
    sys.exit(main())
