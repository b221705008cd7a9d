#!/usr/bin/env bash
# What numa_guest.sh runs inside its guest: a line for each command.
set -uo pipefail
export HOME=/tmp PATH=/tmp:/usr/bin:/bin
cd /tmp || exit

# The balancer's counts of all the accesses that it trapped, and of the local ones.
trapped() {
    awk '$1 ~ /^numa_hint_faults/ { printf "%s ", $2 }' /proc/vmstat
}

# The MiB of a process's large mappings on each node.
placed() {
    awk '/anon=[0-9][0-9][0-9][0-9]/ { for (i = 3; i <= NF; i++) if (split($i, pair, "=") && pair[1] ~ /^N[01]$/) pages[pair[1]] += pair[2] }
        END { print int(pages["N0"] / 256), int(pages["N1"] / 256) }' "/proc/$1/numa_maps"
}

# The command ends with a count of samples. The balancer would move misplaced pages, so it is on only while they are taken.
show() {
    local pages all near all_before near_before policy start=$SECONDS
    echo 0 >/proc/sys/kernel/numa_balancing
    "$@" 2 --json result.json >log 2>&1 || { cat log && return; }
    policy=$(sed -n 's/.*"numa_policy": "\(.*\)".*/\1/p' result.json | head -1)
    "$@" 100000 >log 2>&1 &
    sleep $((SECONDS - start))
    pages=$(placed $!)
    read -r all_before near_before <<<"$(trapped)"
    echo 1 >/proc/sys/kernel/numa_balancing
    sleep 10
    read -r all near <<<"$(trapped)"
    kill $! && wait
    # shellcheck disable=SC2086
    printf '%-12s %7s %7s %8s%%  %s\n' "${policy:-none}" $pages $((100 * (near - near_before) / (all - all_before))) "$*"
}

printf '%-12s %7s %7s %9s  %s\n' policy 'MiB on' 'MiB on' local command '' 'node 0' 'node 1' accesses ''
show babelstream --variant baseline -s 2^23 -o Triad -n
show babelstream --variant tuned -s 2^23 -o Triad -n
show adam --variant tuned 2^23 1
show matrix-mul --variant tuned --m 16 --k 4096 --n 4096 --repeat
