#!/usr/bin/env bash
# Packs the tests that need a GPU into a folder, for `test.sh --gpu-kit`.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
readonly kit=$1 built=${CARGO_TARGET_DIR:-target}/debug

if [[ -e $kit && -n $(ls -A "$kit") && ! -d $kit/matrix-mul/kernels || -e $kit/Cargo.toml ]]; then
    echo "error: $kit holds other files; name an empty folder, or an earlier kit" >&2
    exit 2
fi
# Prints the folder of each crate with its tests' executable.
cargo test --locked --no-run --message-format json-render-diagnostics |
    sed -n 's|.*/\([^/]*\)/tests/all/main.rs".*"executable":"\([^"]*\)".*|\1 \2|p' |
    while read -r crate tests; do
        [[ $crate != common && -d $crate/kernels || $crate == clkernel ]] || continue
        mkdir -p "$kit/bin" "$kit/$crate"
        [[ ! -d $crate/kernels ]] || cp -r "$crate/kernels" "$kit/$crate"
        install -s "$tests" "$kit/$crate/tests"
        install -s "$built/$crate" "$kit/bin"
    done

cat >"$kit/run.sh" <<'END'
#!/usr/bin/env bash
# Runs clmark's tests on a GPU, or on the device that CLMARK_TEST_DEVICE names. Arguments choose other tests.
CLMARK_TEST_KIT=$(dirname "$(readlink -f "$0")")
export CLMARK_TEST_KIT CLMARK_TEST_DEVICE=${CLMARK_TEST_DEVICE:-gpu}
(($#)) || set -- correctness:: tensor
jobs=() status=0
for tests in "$CLMARK_TEST_KIT"/*/tests; do
    "$tests" --include-ignored --quiet "$@" &
    jobs+=($!)
done
for job in "${jobs[@]}"; do wait "$job" || status=1; done
exit $status
END
chmod +x "$kit/run.sh"
echo "Copy $kit to a machine with a GPU, and start its run.sh"
