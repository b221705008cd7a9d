#!/usr/bin/env bash
# Runs the linters and every test.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

case ${1:-} in
"") consent=() ;;
--install) consent=(--install) ;;
*)
    echo "usage: test.sh [--install]   (--install adds the packages and tools that are missing)" >&2
    exit 2
    ;;
esac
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
shellcheck scripts/*.sh .ci/run
ruff check scripts
ruff format --check scripts
mypy --config-file scripts/mypy.ini

cargo test --locked
pytest --quiet -p no:cacheprovider scripts/tests

if [[ -d $pocl7 ]]; then
    echo "The correctness tests again, on PoCL 7.1, which has real sub-groups"
    OCL_ICD_VENDORS=$pocl7/ CLMARK_TEST_NATIVE_COLLECTIVES=1 cargo test --locked --test correctness
else
    echo "PoCL 7.1 was not tested: it needs micromamba and --install"
fi
