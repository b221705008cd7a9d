#!/usr/bin/env bash
# Runs the linters and every test.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

consent=() needs_all=false
for flag in "$@"; do
    case $flag in
    --install) consent=(--install) ;;
    --all) needs_all=true ;;
    *)
        echo "usage: test.sh [--install] [--all]" >&2
        echo "--install adds the packages and tools that are missing; --all fails if any test is left out" >&2
        exit 2
        ;;
    esac
done
readonly tools=${XDG_CACHE_HOME:-$HOME/.cache}/clmark/test-tools

announce_install() {
    ((${#consent[@]})) || { echo "error: $1 is missing; run again with --install" >&2 && exit 3; }
    echo "Installing $1" >&2
}

scripts/install.sh "${consent[@]}" tests
if ! { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1; then
    announce_install "rustfmt and clippy"
    rustup component add rustfmt clippy
fi
if ! cmp -s scripts/requirements-test.txt "$tools/python/requirements.txt"; then
    announce_install "the Python environment in $tools/python"
    python3 -m venv --clear "$tools/python"
    "$tools/python/bin/pip" install --quiet -r scripts/requirements-test.txt
    cp scripts/requirements-test.txt "$tools/python/requirements.txt"
fi
readonly pocl7=$tools/pocl-7.1/etc/OpenCL/vendors
if [[ ! -d $pocl7 ]] && ((${#consent[@]})) && command -v micromamba >/dev/null; then
    announce_install "PoCL 7.1 in $tools/pocl-7.1"
    micromamba create --quiet --yes --prefix "$tools/pocl-7.1" --channel conda-forge pocl-cpu=7.1
fi
PATH=$tools/python/bin:$PATH

cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
shellcheck --external-sources scripts/*.sh scripts/portability/*.sh .ci/run
ruff check scripts
ruff format --check scripts
mypy --config-file scripts/mypy.ini

left_out=() rust_skips=() python_skips=()
if ! command -v oclgrind >/dev/null; then
    left_out+=("*/tests/oclgrind.rs, which need Oclgrind") rust_skips=(--skip on_oclgrind)
fi
# A snap cannot read the tests' temporary files.
browser=$(command -v chromium || command -v google-chrome || true)
if [[ -z $browser || $browser == /snap/* ]]; then
    left_out+=("scripts/tests/test_report.py, which needs a Chromium that is no snap")
    python_skips=(--ignore scripts/tests/test_report.py)
fi

cargo test --locked -- "${rust_skips[@]}"
pytest --quiet -p no:cacheprovider "${python_skips[@]}" scripts/tests

if [[ -d $pocl7 ]]; then
    echo "The collectives and checksums again, on PoCL 7.1, which has real sub-groups"
    OCL_ICD_VENDORS=$pocl7/ CLMARK_TEST_NATIVE_COLLECTIVES=1 cargo test --locked --test correctness -- \
        collectives awkward_shapes checksums recurrence
else
    left_out+=("the tests on PoCL 7.1, which need micromamba and --install")
fi

for tests in "${left_out[@]}"; do echo "Left out: $tests"; done
if $needs_all && ((${#left_out[@]})); then exit 3; fi
