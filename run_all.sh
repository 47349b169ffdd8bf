#!/usr/bin/env bash
# ./run_all.sh [STUDY...] [--quick] [--offline]   set up, run the studies, build the site
# ./run_all.sh test [PYTEST ARGUMENTS]            set up, run the tests
# ./run_all.sh setup                              set up for development, and stop
set -euo pipefail

root="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
venv="$root/.venv"
python="$venv/bin/python"

make_venv() {
    for candidate in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
        if "$candidate" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' \
            2>/dev/null; then
            "$candidate" -m venv "$venv"
            return
        fi
    done
    echo "Error: Python 3.11 to 3.13 is needed. Set PYTHON to one." >&2
    exit 2
}

# Installs once, and again whenever the requirements change.
install() {
    local stamp="$venv/.installed-$1" wanted
    wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
    if [[ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]]; then
        echo "Installing into $venv. This takes a few minutes, once." >&2
        (cd "$root" && "$python" -m pip install --quiet --constraint constraints.txt --editable "$2")
        echo "$wanted" >"$stamp"
    fi
}

[[ -x "$python" ]] || make_venv
case "${1:-}" in
setup)
    install dev ".[dev]"
    ;;
test)
    install dev ".[dev]"
    cd "$root"
    exec "$python" -m pytest --numprocesses auto --maxprocesses 4 --dist loadgroup "${@:2}"
    ;;
*)
    install base .
    exec "$python" -m crosscohort run "$@"
    ;;
esac
