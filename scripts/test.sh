#!/usr/bin/env bash
# Runs the linters and every test.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

usage() {
    cat >&2 <<END
usage: test.sh [--install] [--all]
       test.sh --gpu-kit DIR
  --install      add the packages and tools that are missing
  --all          add the slow tests, which need x86-64 Debian 12 and micromamba
  --gpu-kit DIR  pack the tests that need a GPU into DIR; DIR/run.sh runs them without Rust
END
    exit 2
}

consent=() runs_all=false needs=tests
while (($#)); do
    case $1 in
    --install) consent=(--install) ;;
    --all) runs_all=true needs=all-tests ;;
    --gpu-kit) (($# == 2)) || usage && exec scripts/gpu_kit.sh "$(cd "$OLDPWD" && realpath -m -- "$2")" ;;
    *) usage ;;
    esac
    shift
done
readonly tools=${XDG_CACHE_HOME:-$HOME/.cache}/clmark/test-tools

announce_install() {
    ((${#consent[@]})) || { echo "error: $1 is missing; run again with --install" >&2 && exit 3; }
    echo "Installing $1" >&2
}

# Each build is done once, so there is nothing to gain from keeping its parts.
export CARGO_INCREMENTAL=0
# Optimising takes minutes, and pays only in the slow tests.
$runs_all || export CARGO_PROFILE_TEST_OPT_LEVEL=0
trap 'jobs -p | xargs -r kill 2>/dev/null || true' EXIT
# This builds while the tools download. An error shows when the tests build again.
cargo test --locked --no-run >/dev/null 2>&1 &

scripts/install.sh "${consent[@]}" "$needs"
source scripts/name_cpu.sh
name_cpu_for_old_pocl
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
# Takes a folder's name and packages of conda-forge's, which only the slow tests need.
install_for_all() {
    $runs_all && [[ ! -d $tools/$1 ]] && ((${#consent[@]})) && command -v micromamba >/dev/null || return 0
    announce_install "${*:2} in $tools/$1"
    micromamba create --quiet --yes --prefix "$tools/$1" --channel conda-forge "${@:2}"
}
install_for_all pocl-7.1 pocl-cpu=7.1
install_for_all old-linux patchelf sysroot_linux-64=2.28
if $runs_all && [[ ! -x $tools/prometheus/usr/bin/promtool ]] && ((${#consent[@]})) && command -v apt-get >/dev/null; then
    # Installing the package would start a server.
    announce_install "promtool in $tools/prometheus"
    mkdir -p "$tools/prometheus"
    (cd "$tools/prometheus" && apt-get download -qq prometheus && dpkg -x prometheus_*.deb . && rm prometheus_*.deb)
fi
readonly pocl7=$tools/pocl-7.1/etc/OpenCL/vendors
PATH=$tools/python/bin:$tools/old-linux/bin:$PATH:$tools/prometheus/usr/bin
wait

cargo fmt --check
cargo clippy --locked --profile test --all-targets -- -D warnings
shellcheck --external-sources scripts/*.sh scripts/portability/*.sh .ci/run
ruff check scripts
ruff format --check scripts
mypy --config-file scripts/mypy.ini

cargo test --locked --no-run --quiet
readonly log=${CARGO_TARGET_DIR:-target}/background.log pytest=(pytest --quiet -p no:cacheprovider)
mapfile -t slow_tests < <(grep -v '^#\|^$' scripts/slow-tests.txt)
# The scripts' tests wait much of the time, so they run in the background, and Rust's fill the gaps.
await_background() {
    wait $! || { cat "$log" && exit 1; }
    cat "$log"
}
# The packages for Arm and Windows get only small cases here, so optimising them would take longer than it saves.
try_platforms() {
    CARGO_PROFILE_RELEASE_OPT_LEVEL=0 nice -n 19 scripts/portability.sh "$@"
}

"${pytest[@]}" -m 'not slow' scripts/tests >"$log" 2>&1 &
nice -n 19 cargo test --locked -- "${slow_tests[@]/#/--skip=}"
await_background
$runs_all || exit 0
[[ -d $pocl7 && -d $tools/old-linux && -x $(command -v promtool) ]] ||
    { echo "error: PoCL 7.1, glibc 2.28 or promtool is missing; install micromamba, and add --install" >&2 && exit 3; }

echo "Testing planted faults, every tiling and edge, the tuner, races, A/B tests, soaks and the table of devices"
{ "${pytest[@]}" -m slow --ignore scripts/tests/test_package.py scripts/tests && try_platforms arm amd apple intel nvidia; } >"$log" 2>&1 &
nice -n 19 cargo test --locked -- "${slow_tests[@]}"
echo "Testing on PoCL 7.1, which has real sub-groups"
OCL_ICD_VENDORS=$pocl7/ CLMARK_TEST_NATIVE_COLLECTIVES=1 nice -n 19 cargo test --locked -- correctness:: collectives --skip tiling
await_background
echo "Testing the package, and the default sweep from it"
"${pytest[@]}" scripts/tests/test_package.py
echo "Testing common without OpenCL"
cargo clippy --locked --package common --no-default-features -- -D warnings
if cargo tree --locked --package clmark --package compare | grep opencl3; then exit 1; fi
echo "Testing the package for Windows"
try_platforms windows
