#!/usr/bin/env bash
# Makes the packages that run with no Rust: an archive and a wheel for each system.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)

usage() {
    cat >&2 <<END
usage: package.sh [--only SYSTEM]... [FOLDER]
  FOLDER   default: dist in the checkout
  SYSTEM   x86_64-linux, aarch64-linux or x86_64-windows, which are built on x86-64 Linux with micromamba; or
           native, for this machine with its own Rust. The default is the three where they can be built, or else native
END
    exit 2
}

systems=() destination=$checkout/dist
while (($#)); do
    case $1 in
    --only) [[ ${2:-} =~ ^((x86_64|aarch64)-linux|x86_64-windows|native)$ ]] || usage && systems+=("$2") && shift ;;
    -*) usage ;;
    /*) destination=$1 ;;
    *) destination=$PWD/$1 ;;
    esac
    shift
done
cd "$checkout"
# shellcheck source=scripts/cross.sh
source scripts/cross.sh

if ((${#systems[@]} == 0)); then
    systems=(x86_64-linux aarch64-linux x86_64-windows)
    if [[ $(uname -sm) != "Linux x86_64" ]] || ! command -v micromamba >/dev/null; then
        echo "note: packing for this machine alone; the other systems need x86-64 Linux and micromamba" >&2
        systems=(native)
    fi
fi
for system in "${systems[@]}"; do
    if [[ $system == native ]]; then
        cargo build --release --locked
        python3 -B scripts/pack.py "${CARGO_TARGET_DIR:-target}/release" "$destination"
    else
        built=$(cross_build "$system" release)
        python3 -B scripts/pack.py --system "$system" --glibc "$oldest_glibc" "$built" "$destination"
    fi
done
