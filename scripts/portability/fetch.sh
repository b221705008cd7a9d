# shellcheck shell=bash disable=SC2154
# Fetches foreign packages into the cache folder.

die() {
    echo "error: $2" >&2
    exit "$1"
}

# unpack NAME SUITE ARCHITECTURE all|missing PACKAGE...
# Unpacks Debian packages under $cache/NAME, with all that they need or only what this system lacks.
unpack() {
    local root=$cache/$1 suite=$2 architecture=$3 extent=$4 state=$work/apt-$1 mirror package
    shift 4
    [[ $(cat "$root/.packages" 2>/dev/null) != "$*" ]] || return 0
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' 2>/dev/null | grep -m1 '/debian/$') ||
        die 3 "this needs Debian 12, whose package source it uses"
    echo "Fetching $* from Debian's $suite into $root" >&2
    rm -rf "$root"
    mkdir -p "$state"/{lists,archives}/partial "$root"
    echo "deb $mirror $suite main" >"$state/sources.list"
    if [[ $extent == missing ]]; then cp /var/lib/dpkg/status "$state"; else touch "$state/status"; fi
    local apt=(apt-get -qq -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=- -o "APT::Sandbox::User=$(id -un)"
        -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o Debug::NoLocking=1)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --reinstall --yes --no-install-recommends "$@"
    for package in "$state"/archives/*.deb; do dpkg -x "$package" "$root"; done
    rm -rf "$state"
    echo "$*" >"$root/.packages"
}
