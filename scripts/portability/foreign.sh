# shellcheck shell=bash disable=SC2154
# Runs the benchmarks on runtimes other than this system's.

# run_checks NAME PATTERN COMMAND...
# The command gets each line of checks.txt that matches. Only kernels with the original's groups, `tensor` and
# f64 may be unsupported.
run_checks() {
    local name=$1 pattern=$2 results=$work/$1 command count=0 log
    shift 2
    mkdir "$results"
    # Compiling takes most of the time, and only one core.
    while read -ra command; do
        count=$((count + 1)) log=$results/$count.log
        ((count <= $(nproc))) || wait -n || true
        { "$@" "${command[@]}" --json - >"$results/$count.json" 2>"$log" </dev/null ||
            echo "${command[*]} failed on $name: $(cat "$log")" >>"$results/failures"; } &
    done <<<"$(grep -v '^#' scripts/portability/checks.txt | grep -E -- "$pattern")"
    wait
    [[ ! -e $results/failures ]] || die 1 "$(cat "$results/failures")"
    for command in "$results"/*.json; do "$built/compare" "$command" --csv 2>/dev/null; done >"$work/rows"
    ! grep -v f64 "$work/rows" | grep ',tuned,.*,unsupported,' || die 1 "tuned kernels do not run on $name"
    echo "$name: $(grep -c ',pass,' "$work/rows") results pass, and $(grep -c ',unsupported,' "$work/rows") are unsupported"
}

in_root() {
    RUSTICL_ENABLE=llvmpipe HOME=/tmp XDG_CACHE_HOME=/tmp unshare --map-root-user --root "$1" "/clmark/$2" "${@:3}"
}

# Mesa looks for its libraries and headers by absolute paths, so it gets a root of its own.
try_mesa() {
    local root=$cache/$1
    unpack "$1" "$2" amd64 all mesa-opencl-icd
    # In Debian 13, the package that makes these links is not among the unpacked ones.
    [[ -e $root/lib64 ]] || ln -sn usr/lib usr/lib64 -t "$root"
    mkdir -p "$root"/{proc,tmp,clmark}
    cat /proc/meminfo >"$root/proc/meminfo"
    cp "$built"/{adam,babelstream,blocked-transform,matrix-mul,transformer} "$root/clmark"
    run_checks "$1" . in_root "$root"
}

try_rusticl() {
    try_mesa rusticl-22 bookworm
    try_mesa rusticl-25 trixie
}

on_arm() {
    "$work/qemu" "$arm_built/$1" "${@:2}"
}

# Unpacks the package into $arm_built, and writes $work/qemu, which runs its programs.
prepare_arm() {
    arm_tools=$cache/arm-linker/usr arm_built=$work/arm-package
    [[ ! -d $arm_built ]] || return 0
    unpack qemu trixie amd64 all qemu-user
    unpack arm-linker bookworm amd64 missing binutils-aarch64-linux-gnu gcc-aarch64-linux-gnu
    unpack arm bookworm arm64 all ocl-icd-libopencl1 pocl-opencl-icd libc6-dev libgcc-12-dev
    local tools=$arm_tools root=$cache/arm archive
    mkdir "$work/linker" "$arm_built"
    # PoCL links each kernel with `ld`.
    printf '#!/bin/bash\nLD_LIBRARY_PATH=%q exec %q --sysroot=%q -L=/usr/lib/aarch64-linux-gnu -L=/usr/lib/gcc/aarch64-linux-gnu/12 "$@"\n' \
        "$tools/lib/x86_64-linux-gnu" "$tools/bin/aarch64-linux-gnu-ld" "$cache/arm" >"$work/linker/ld"
    printf '#!/bin/bash\nexec env %s "$@"\n' "$(printf '%q ' "QEMU_LD_PREFIX=$root" "COMPILER_PATH=$work/linker" \
        "OCL_ICD_VENDORS=$root/etc/OpenCL/vendors/" "POCL_CACHE_DIR=$cache/arm-kernels" \
        "QEMU_SET_ENV=LD_LIBRARY_PATH=$root/usr/lib/aarch64-linux-gnu:$root/lib/aarch64-linux-gnu" \
        "$cache/qemu/usr/bin/qemu-aarch64")" >"$work/qemu"
    chmod +x "$work/linker/ld" "$work/qemu"
    archive=$(scripts/package.sh --only aarch64-linux "$work/dist" | grep '\.tar\.gz$')
    tar --extract --file "$archive" --directory "$arm_built" --strip-components 1
}

try_arm() {
    prepare_arm
    export QEMU_CPU=neoverse-v1
    # These formats have instructions of Arm's own.
    run_checks arm 'precision (int8|bf16|int4 --kernel-shape cpu)' on_arm
    (($(grep -c ',tensor,.*,pass,' "$work/rows") == 4)) || die 1 "smmla or bfmmla does not run on arm"
    fetch_clang
    LD_LIBRARY_PATH=$arm_tools/lib/x86_64-linux-gnu "$arm_tools/bin/aarch64-linux-gnu-gcc-12" --sysroot="$cache/arm" -shared -fPIC \
        -o "$work/disguise.so" common/src/testing/disguise.c -Wl,--no-as-needed -l:libOpenCL.so.1
    python3 -B scripts/portability/devices.py --bin "$arm_built" --disguise "$work/disguise.so" --runner "$work/qemu" arm
}

try_arm_in_full() {
    prepare_arm
    local program
    # The peak of emulated matrix instructions would take many hours, and this CPU has none.
    export QEMU_CPU=neoverse-n1
    run_checks older-arm . on_arm
    # An emulated program cannot start another by itself.
    mkdir "$work/arm-bin"
    for program in adam babelstream blocked-transform matrix-mul transformer; do
        printf '#!/bin/bash\nexec %q %q "$@"\n' "$work/qemu" "$arm_built/$program" >"$work/arm-bin/$program"
    done
    chmod +x "$work"/arm-bin/*
    on_arm clmark sweep --bin "$work/arm-bin" --timeout 7200 --out "$work/arm-sweep"
}
