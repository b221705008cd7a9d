#!/usr/bin/env bash
# Sweeps this machine with every benchmark. It stands alone, so that it can be copied beside the executables.
set -euo pipefail

# Each line: the profiles that have the case (Quick, Standard, Full), then its command.
readonly CASES="
QSF adam 10000 200 10
QSF adam 2^22 1 5
-SF adam 10000 200 10 --mode 1
-SF adam 2^16 200 5
-SF adam 2^18 1 50
-SF adam 2^24 1 10
-SF adam 2^22 200 5 --variant tuned
--F adam 2^24 200 10 --variant tuned
--F adam 2^27 1 20 --variant tuned
QSF babelstream -o All -s 2^12 -n 200
-SF babelstream -o All -s 2^14 -n 200
QSF babelstream -o All -s 2^16 -n 100
-SF babelstream -o All -s 2^18 -n 100
QSF babelstream -o All -s 2^20 -n 40
-SF babelstream -o All -s 2^22 -n 50
QSF babelstream -o All -s 2^24 -n 8
-SF babelstream -o All -s 2^25 -n 30
-SF babelstream -o All -s 2^26 -n 15
--F babelstream -o All -s 2^28 -n 20
QSF babelstream -o All -s 2^22 -n 10 --float
-SF babelstream -o All -s 2^26 -n 15 --float
--F babelstream -o All -s 2^28 -n 20 --float
QSF matrix-mul --peak --repeat 7
-SF matrix-mul --size 128
QSF matrix-mul --size 256 --repeat 9
-SF matrix-mul --size 512
--F matrix-mul --size 1024 --repeat 3
QS- matrix-mul --size 1024 --variant tuned,tensor
-SF matrix-mul --size 1023 --variant tuned,tensor
-SF matrix-mul --size 2048 --variant tuned,tensor
-SF matrix-mul --size 4096 --variant tuned,tensor
--F matrix-mul --size 8192 --variant tuned,tensor
-SF matrix-mul --m 4097 --k 513 --n 2049 --variant tuned,tensor
-SF matrix-mul --m 64 --k 4096 --n 4096 --variant tuned,tensor
QSF blocked-transform --size 2^16 --iterations 256 --block-size 256,1024,4096,16384
-SF blocked-transform --size 2^20 --iterations 512 --block-size 2^10,2^12,2^14,2^16,2^18
--F blocked-transform --size 3072
--F blocked-transform --size 2^26 --iterations 512 --local 2^18 --variant tuned,serial
"
mapfile -t BENCHMARKS < <(awk 'NF && !seen[$2]++ { print $2 }' <<<"$CASES")

usage() {
    cat <<END
Usage: run_all.sh [OPTIONS]

Runs the benchmarks, leaves their JSON files in a folder for this host, and prints a summary.
Run it again to finish a sweep that was stopped.

  --profile NAME    quick (default; one round), standard (three) or full (five, with GPU-sized cases)
  --rounds N        how many times to run each case, from 1 to 1000
  --only BENCHMARK  some of: ${BENCHMARKS[*]}; repeat it or use commas
  --device X        as in the benchmarks: an index, cpu, gpu, all, or part of a name
  --label TEXT      what to call this machine in comparisons (default: the host name)
  --out DIR         where to put this host's folder (default: results)
  --timeout SECONDS the time limit of each case (default: 300, and 1800 in the full profile)
  --bin DIR         the executables (default: beside this script, else built here, else on PATH)
  --install         install the OpenCL loader and PoCL with apt if they are missing
  --dry-run         list the cases that would run, and change nothing

Exit status: 0 all passed, 1 a result was wrong, 2 bad arguments, 3 a case crashed, timed out or
could not run, 130 interrupted.

Examples:
  run_all.sh --profile standard --out before
  srun -N 16 run_all.sh --out /shared/rack
END
}

die() {
    echo "error: $2" >&2
    exit "$1"
}

require_count() {
    if [[ ! $2 =~ ^[1-9][0-9]{0,8}$ ]] || (($2 > $3)); then die 2 "$1 takes a whole number from 1 to $3, not '$2'"; fi
}

parse_arguments() {
    profile=quick rounds="" only=() device="" label="" out=results limit="" bin="" install=false dry_run=false
    local flag value names name
    while (($#)); do
        flag=${1%%=*}
        case $flag in
        -h | --help) usage && exit 0 ;;
        --install) install=true ;;
        --dry-run) dry_run=true ;;
        --profile | --rounds | --only | --device | --label | --out | --timeout | --bin)
            if [[ $1 == *=* ]]; then value=${1#*=}; elif (($# > 1)); then shift && value=$1; else value=""; fi
            [[ -n $value ]] || die 2 "$flag needs a value; see --help"
            case $flag in
            --profile) profile=${value,,} ;;
            --rounds) rounds=$value ;;
            --only) IFS=, read -ra names <<<"${value,,}" && only+=("${names[@]}") ;;
            --device) device=$value ;;
            --label) label=$value ;;
            --out) out=$value ;;
            --timeout) limit=$value ;;
            --bin) bin=$value ;;
            esac
            ;;
        *) die 2 "unknown option '$1'; see --help" ;;
        esac
        shift
    done
    case $profile in
    quick) letter=Q rounds=${rounds:-1} limit=${limit:-300} ;;
    standard) letter=S rounds=${rounds:-3} limit=${limit:-300} ;;
    full) letter=F rounds=${rounds:-5} limit=${limit:-1800} ;;
    *) die 2 "no profile is called '$profile'; choose from quick, standard, full" ;;
    esac
    require_count --rounds "$rounds" 1000
    require_count --timeout "$limit" 1000000
    ((${#only[@]})) || only=("${BENCHMARKS[@]}")
    for name in "${only[@]}"; do
        [[ " ${BENCHMARKS[*]} " == *" $name "* ]] || die 2 "no benchmark is called '$name'; choose from ${BENCHMARKS[*]}"
    done
    [[ $out == /* ]] || out=./${out#./}
}

slug() {
    printf %s "${1//--/}" | LC_ALL=C tr '^' p | LC_ALL=C tr -cs 'A-Za-z0-9._' '-' | cut -c1-80
}

# Waits for a lock that lasts until this descriptor is closed, even by kill -9.
lock() {
    flock -n "$1" 2>/dev/null && return
    echo "waiting for $2" >&2
    flock "$1" || echo "warning: this file system has no locks; going on without one" >&2
}

find_executables() {
    local here checkout
    here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
    checkout=$(dirname "$here")
    if $install; then
        [[ -x $here/install.sh ]] || die 3 "--install needs install.sh beside this script"
        "$here/install.sh" --install opencl
    fi
    if [[ -n $bin ]]; then
        :
    elif [[ -f $here/compare ]]; then
        bin=$here
    elif [[ -f $checkout/common/Cargo.toml ]]; then
        bin=$(cd "$checkout" && realpath -m "${CARGO_TARGET_DIR:-target}")/release
        # Cargo takes no lock of its own on NFS.
        if command -v cargo >/dev/null && mkdir -p "$bin" 2>/dev/null && [[ -w $bin ]]; then
            (lock 8 "another build" && cd "$checkout" && cargo build --release --locked) 8>>"$bin/.sweep-lock" ||
                die 3 "the build failed; see above"
        fi
    else
        bin=$(dirname "$(command -v blocked-transform || echo .)")
    fi
    local name
    for name in "${BENCHMARKS[@]}" compare; do
        [[ -f $bin/$name && -x $bin/$name ]] ||
            die 3 "there is no executable $bin/$name; install Rust to build it, or give --bin its folder"
    done
}

# What must stay the same throughout a sweep: the device, its driver and the executables.
fingerprint() {
    printf 'label: %s\n' "$label"
    "$bin/adam" --list "--device=${device:-default}" 2>/dev/null || return
    (cd "$bin" && cksum "${BENCHMARKS[@]}")
}

require_same_setup() {
    local now
    now=$(fingerprint) || {
        local status=0
        "$bin/adam" --list "--device=${device:-default}" >/dev/null || status=$?
        ((status == 2)) && exit 2
        die 3 "no device can be used; on Debian or Ubuntu, --install adds PoCL"
    }
    if [[ ! -s $folder/sweep.txt ]]; then
        mkdir -p "$folder/logs" && printf '%s\n' "$now" >"$folder/.sweep.new" && mv "$folder/.sweep.new" "$folder/sweep.txt" && return
        die 3 "cannot write in $folder; free some space or choose another --out"
    elif [[ $now != "$(<"$folder/sweep.txt")" ]]; then
        diff "$folder/sweep.txt" - <<<"$now" | sed -n 's/^</  was:/p; s/^>/  now:/p' >&2 || true
        die 2 "$folder holds a sweep with another device, driver or build; choose another --out or --label, or delete it"
    fi
}

json_string() {
    local text=${1//\\/\\\\}
    text=${text//\"/\\\"}
    printf '"%s"' "${text//[[:cntrl:]]/ }"
}

# Writes the result file that a dead process could not.
record_death() {
    local path=$1 reason words
    reason=$(json_string "$3")
    read -ra words <<<"$2"
    cat >"$path.new" <<END && mv "$path.new" "$path"
{
  "schema_version": 1,
  "benchmark": "${words[0]}",
  "command": ["${2// /\", \"}"],
  "started": "$(date -u +%FT%TZ)",
  "complete": false,
  "aborted": $reason,
  "host": {"label": $(json_string "$label")},
  "results": [{"name": "$2", "variant": "all", "params": {}, "device": {}, "status": "error", "reason": $reason}]
}
END
}

is_complete() {
    grep -qs '^  "complete": true' "$1"
}

interrupt() {
    trap '' INT TERM
    [[ -z ${child:-} ]] || { kill "$child" 2>/dev/null && wait "$child"; } || true
    echo -e "\ninterrupted; run the same command to go on" >&2
    exit 130
}

# Runs one case, and prints how it ended.
run_case() {
    local command=$1 stem=$2 log=$3 words status=0 began=$SECONDS reason
    read -ra words <<<"$command"
    [[ ${words[0]} != matrix-mul ]] || words+=(--no-tuning-file)
    timeout --foreground --kill-after=5 "$limit" "$bin/${words[0]}" "${words[@]:1}" --allow-unsupported \
        "--device=${device:-default}" "--label=$label" "--json=$stem.json" >"$log" 2>&1 </dev/null &
    child=$!
    wait "$child" 2>/dev/null || status=$?
    child=""
    if is_complete "$stem.json" && ((status < 124)); then
        rm -f "$stem.aborted.json"
        ((status == 0)) && echo "$((SECONDS - began)) s" || echo "FAILED; see $log"
        return
    elif ((status == 124 || SECONDS - began > limit)); then
        reason="timed out after $limit s"
    elif ((status > 128)); then
        reason="crashed with signal $((status - 128))"
    else
        reason="ended with status $status: $(tail -n 1 "$log" 2>/dev/null || true)"
    fi
    echo "$reason; see $log"
    record_death "$stem.aborted.json" "$command" "$reason" || die 3 "cannot write in $folder; free some space and run again"
}

# Rounds are the outer loop, so that a slow spell of the machine touches one round of many cases.
sweep() {
    local round command stem step=0 total=$((rounds * ${#commands[@]})) kept=0
    worst=0
    for ((round = 1; round <= rounds; round++)); do
        for command in "${commands[@]}"; do
            stem=$folder/round-$round/$(slug "$command") step=$((step + 1))
            if is_complete "$stem.json" && [[ ! -e $stem.aborted.json ]]; then
                kept=$((kept + 1))
            elif $dry_run; then
                echo "round $round: $command"
            else
                require_same_setup
                mkdir -p "${stem%/*}" "$folder/logs" || die 3 "cannot write in $folder; choose another --out"
                printf '[%d/%d] round %d: %s ... ' "$step" "$total" "$round" "$command" >&2
                run_case "$command" "$stem" "$folder/logs/$round-${stem##*/}.log" >&2
            fi
            if grep -qs '"status": "fail"' "$stem.json"; then
                worst=1
            elif ((worst == 0)) && grep -qs '"status": "error"' "$stem.json" "$stem.aborted.json"; then
                worst=3
            fi
        done
    done
    ((kept == 0)) || echo "$kept of $total runs were already done; choose another --out to measure afresh" >&2
}

main() {
    parse_arguments "$@"
    local host=${SLURMD_NODENAME:-$(uname -n)}
    folder=${out%/}/$(slug "$host${label:+ $label}${device:+ $device}")
    label=${label:-$host}
    mapfile -t commands < <(awk -v letter="$letter" -v only=" ${only[*]} " \
        'index($1, letter) && index(only, " " $2 " ") { $1 = ""; print substr($0, 2) }' <<<"$CASES")
    if $dry_run; then
        sweep
        return
    fi

    trap interrupt INT TERM
    find_executables
    { mkdir -p "$folder" && touch "$folder/.lock"; } 2>/dev/null || die 3 "cannot write in $folder; choose another --out"
    # The benchmarks inherit this lock, so a sweep cannot overlap the orphan of a killed one.
    exec 9>>"$folder/.lock"
    lock 9 "another sweep in $folder"
    require_same_setup
    sweep

    if "$bin/compare" "$folder" --html "$folder/report.html"; then
        printf '\nResults: %s\nReport: %s\n' "$folder" "$folder/report.html"
    elif ((worst == 0)); then
        worst=3
    fi
    ((worst == 0)) || echo "error: some cases failed or did not finish; their output is in $folder/logs" >&2
    exit "$worst"
}

main "$@"
