# shellcheck shell=bash
# Sourced. Builds for other systems, with conda-forge's Rust and with Zig as the linker. Both go into the cache folder.

readonly cross=${XDG_CACHE_HOME:-$HOME/.cache}/clmark/cross
readonly oldest_glibc=2.28

fetch_cross_tools() {
    local rust=1.94.0
    [[ ! -f $cross/ready ]] || return 0
    command -v micromamba >/dev/null || { echo "error: building for other systems needs micromamba; install it" >&2 && exit 3; }
    echo "Fetching Rust $rust and Zig into $cross" >&2
    rm -rf "$cross/rust"
    micromamba create --quiet --yes --prefix "$cross/rust" --channel conda-forge "rust=$rust" "rust-src=$rust" \
        rust-std-{aarch64-unknown-linux-gnu,aarch64-apple-darwin}"=$rust" >&2
    python3 -m venv --clear "$cross/zig"
    "$cross/zig/bin/pip" install --quiet cargo-zigbuild==0.24.1 ziglang==0.15.2 >&2
    touch "$cross/ready"
}

with_cross_tools() {
    fetch_cross_tools
    PATH=$cross/zig/bin:$cross/rust/bin:$PATH CARGO_TARGET_DIR=$cross/target "$@"
}

# cross_build SYSTEM PROFILE [CARGO_ARGUMENT...] prints the folder of the executables.
cross_build() {
    local system=$1 profile=$2 target=${1%-linux}-unknown-linux-gnu version=.$oldest_glibc more=()
    shift 2
    # conda-forge has no standard library for MinGW, so it is built from its source.
    [[ $system != x86_64-windows ]] || target=x86_64-pc-windows-gnu version="" more=(-Zbuild-std)
    # The executables name their source files when they panic, and those names should not be this machine's.
    RUSTC_BOOTSTRAP=${more:+1} RUSTFLAGS="--remap-path-prefix=$HOME=~" \
        with_cross_tools cargo zigbuild --quiet --locked --profile "$profile" --target "$target$version" "${more[@]}" "$@" >&2 || return
    echo "$cross/target/$target/${profile/test/debug}"
}
