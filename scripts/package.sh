#!/usr/bin/env bash
# Usage: package.sh [FOLDER]
# Makes a tarball that runs the sweep on a machine with no Rust, in FOLDER (default: dist in the checkout).
set -euo pipefail
[[ ${1:-} != -* && $# -le 1 ]] || { echo "usage: package.sh [FOLDER]" >&2 && exit 2; }
checkout=$(dirname "$(dirname "$(readlink -f "$0")")")
destination=$(realpath -m "${1:-$checkout/dist}")
cd "$checkout"

cargo build --release --locked
built=${CARGO_TARGET_DIR:-target}/release
name=clmark-$("$built/clmark" --version | cut -d' ' -f2)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
root=$staging/$name

mkdir -p "$root/completions" "$destination"
for manifest in */src/main.rs; do
    program=${manifest%%/*}
    cp "$built/$program" "$root"
    "$built/$program" --completions bash >"$root/completions/$program.bash"
    "$built/$program" --completions zsh >"$root/completions/_$program"
    "$built/$program" --completions fish >"$root/completions/$program.fish"
done
cp "$built/blocked_transform" "$root"
cp -r clkernel/examples clmark/profiles scripts/run_all.sh scripts/install.sh scripts/name_cpu.sh CHANGELOG.md LICENSE* docs "$root"
cp scripts/package-readme.md "$root/README.md"
tar --create --gzip --owner=0 --group=0 --file "$staging/$name.tar.gz" --directory "$staging" "$name"
mv "$staging/$name.tar.gz" "$destination"
echo "$destination/$name.tar.gz"
