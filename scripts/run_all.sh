#!/usr/bin/env bash
# Installs and builds what a sweep needs, then hands over to `clmark sweep`.
set -euo pipefail

usage() {
    cat <<END
Usage: run_all.sh [--install] [OPTIONS]

Builds the benchmarks if this is a checkout, and runs clmark sweep with the OPTIONS.

  --install   install an OpenCL runtime for the CPU if there is none: with apt, or else without root

OPTIONS, which clmark sweep --help explains:
  --profile NAME  --cases FILE  --only BENCHMARK  --args WORDS  --rounds N  --device X
  --label TEXT  --out DIR  --timeout SECONDS  --bin DIR  --dry-run
END
}

die() {
    echo "error: $2" >&2
    exit "$1"
}

install=false dry_run=false bin="" options=()
while (($#)); do
    case $1 in
    -h | --help) usage && exit 0 ;;
    --install | --install=yes | --install=true | --install=1) install=true ;;
    --install=no | --install=false | --install=0) install=false ;;
    --install=*) die 2 "--install takes yes or no, not '${1#*=}'" ;;
    --dry-run) dry_run=true && options+=("$1") ;;
    --bin=*) bin=${1#*=} && options+=("$1") ;;
    --bin) bin=${2:-} && options+=("$1") ;;
    # Their values may look like flags.
    --label | --args | --out) options+=("${@:1:2}") && { (($# == 1)) || shift; } ;;
    *) options+=("$1") ;;
    esac
    shift
done

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
checkout=$(dirname "$here")
if $install && ! $dry_run; then
    [[ -x $here/install.sh ]] || die 3 "--install needs install.sh beside this script"
    "$here/install.sh" --install opencl
fi

if [[ -n $bin && -x $bin/clmark ]]; then
    clmark=$bin/clmark
elif [[ -f $here/clmark ]]; then
    clmark=$here/clmark
    [[ -n $bin ]] || options=(--bin "$here" "${options[@]}")
elif [[ -f $checkout/clmark/Cargo.toml ]]; then
    built=$(cd "$checkout" && realpath -m "${CARGO_TARGET_DIR:-target}")/release
    clmark=$built/clmark
    if command -v cargo >/dev/null && mkdir -p "$built" 2>/dev/null && [[ -w $built ]]; then
        (
            # Cargo takes no lock of its own on NFS.
            flock -n 8 2>/dev/null || { echo "waiting for another build" >&2 && flock 8; } || true
            cd "$checkout" && cargo build --release --locked
        ) 8>>"$built/.sweep-lock" || die 3 "the build failed; see above"
    fi
else
    clmark=$(command -v clmark || echo "$here/clmark")
fi
[[ -x $clmark ]] || die 3 "there is no executable $clmark; install Rust to build it, or give --bin its folder"
if [[ -f $here/name_cpu.sh ]] && ! $dry_run; then
    # shellcheck source=scripts/name_cpu.sh
    source "$here/name_cpu.sh"
    name_cpu_for_old_pocl
fi
exec "$clmark" sweep "${options[@]}"
