#!/usr/bin/env bash
# Tries the kernels and the code on platforms that this machine is not. It needs x86-64 Debian 12 and
# micromamba, and downloads the rest into a cache folder; nothing is installed on the system.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

readonly known=(amd apple intel nvidia cross rusticl arm arm-in-full windows windows-in-full)
parts=("${@:-${known[@]}}")
for part in "${parts[@]}"; do
    [[ " ${known[*]} " == *" $part "* ]] && continue
    cat >&2 <<END
usage: portability.sh [PART...]   (default: all)
  amd, apple, intel, nvidia
               plan the default sweep for each of that maker's devices in portability/devices.csv, and
               compile it, failing on a crash, a spill or a limit that is passed
  cross        run clippy for Windows and macOS
  rusticl      run the checks on Mesa's rusticl 22 and 25
  arm          run the kernels with Arm's own instructions under qemu, and plan the default sweep for a Graviton 3
  arm-in-full  run the checks and the default sweep on an Arm CPU without matrix instructions, which takes hours
  windows      run a sweep, ab, soak, compare and clkernel under Wine
  windows-in-full
               run the correctness tests and the default sweep there
END
    exit 2
done

readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/clmark/portability built=${CARGO_TARGET_DIR:-target}/debug
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
PATH=${XDG_CACHE_HOME:-$HOME/.cache}/clmark/test-tools/python/bin:$PATH
# shellcheck source=scripts/cross.sh
source scripts/cross.sh
# shellcheck source=scripts/portability/wine.sh
source scripts/portability/wine.sh
# shellcheck source=scripts/portability/fetch.sh
source scripts/portability/fetch.sh
# shellcheck source=scripts/portability/offline.sh
source scripts/portability/offline.sh
# shellcheck source=scripts/portability/foreign.sh
source scripts/portability/foreign.sh

# The tests' build of the executables, which CI already has.
cargo test --quiet --locked --no-run
for part in "${parts[@]}"; do
    "try_${part//-/_}"
done
