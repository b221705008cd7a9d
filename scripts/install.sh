#!/usr/bin/env bash
# Usage: install.sh [--install] opencl|tests|all-tests
# Checks for the system packages that the suite, or its tests, need. Only --install installs any.
# Without apt or root, an OpenCL runtime goes into the user's cache folder, where the benchmarks look for one.
set -euo pipefail

consent=false
[[ ${1:-} != --install ]] || { consent=true && shift; }
[[ ${1:-} =~ ^(opencl|tests|all-tests)$ ]] || { echo "usage: install.sh [--install] opencl|tests|all-tests" >&2 && exit 2; }

has_command() { command -v "$1" >/dev/null; }
# Tests for the thing and not for its package, since it may have come from elsewhere.
has_loader() { grep -q 'libOpenCL\.so\.1 ' <<<"$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null)"; }
has_pocl() {
    local library
    library=$(cat /etc/OpenCL/vendors/*pocl*.icd 2>/dev/null) || return 1
    # Removing the package leaves the file that names the library.
    [[ -e $library ]] || grep -qF "${library%%.so*}.so" <<<"$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null)"
}

own_runtime=${XDG_CACHE_HOME:-$HOME/.cache}/clmark/opencl
can_use_apt() { has_command apt-get && { ((EUID == 0)) || { has_command sudo && sudo -v; }; }; }

install_without_root() {
    local conda
    conda=$(command -v micromamba || command -v mamba || command -v conda) || true
    if [[ -n $conda ]]; then
        echo "Installing PoCL from conda-forge into $own_runtime" >&2
        "$conda" create --quiet --yes --prefix "$own_runtime" --override-channels --channel conda-forge pocl-cpu ocl-icd-system binutils >&2
    elif [[ $(uname -m) == x86_64 ]] && python3 -m pip --version >/dev/null 2>&1; then
        echo "Installing Intel's CPU runtime with pip into $own_runtime" >&2
        python3 -m pip install --quiet --ignore-installed --no-warn-script-location --prefix "$own_runtime" intel-opencl-rt intel-cmplr-lib-rt >&2
    else
        echo "error: there is no apt with root, no conda and no pip; install micromamba, which needs no root, and run this again" >&2
        exit 3
    fi || { echo "error: the runtime could not be installed; see above" >&2 && exit 3; }
}

if [[ $1 == opencl ]] && ! { has_loader && has_pocl; }; then
    [[ ! -e $own_runtime/lib/libOpenCL.so.1 ]] || exit 0
    if $consent && ! can_use_apt; then install_without_root && exit 0; fi
fi

missing=()
has_loader || missing+=(ocl-icd-libopencl1)
has_pocl || missing+=(pocl-opencl-icd)
# Rust links with the system's compiler.
! has_command cargo || has_command cc || missing+=(gcc libc6-dev)
if [[ $1 == *tests ]]; then
    has_command shellcheck || missing+=(shellcheck)
    python3 -c 'import ensurepip, venv' 2>/dev/null || missing+=(python3-venv)
fi
if [[ $1 == all-tests ]]; then
    has_command oclgrind || missing+=(oclgrind)
    has_command chromium || has_command google-chrome || missing+=(chromium)
fi
((${#missing[@]})) || exit 0

if ! has_command apt-get; then
    echo "error: install your system's packages for these Debian ones: ${missing[*]}" >&2
    echo "(Fedora and Arch call the loader ocl-icd and the driver pocl.)" >&2
    exit 3
elif ! $consent; then
    echo "error: these packages are missing: ${missing[*]}; install them, or run again with --install" >&2
    exit 3
fi

as_root=()
if ((EUID != 0)); then
    has_command sudo || { echo "error: ask an administrator to install: ${missing[*]}" >&2 && exit 3; }
    as_root=(sudo)
fi
# One dead package source need not stop an install from the others.
"${as_root[@]}" apt-get update -qq || true
echo "Installing with apt: ${missing[*]}" >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >&2 ||
    { echo "error: apt could not install ${missing[*]}; see above" >&2 && exit 3; }
