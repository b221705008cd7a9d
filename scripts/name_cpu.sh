# shellcheck shell=bash
# Sourced. Ubuntu 22.04's PoCL has an LLVM that does not know AMD's Zen 3 or later, and so builds no kernel there.

old_pocl_meets_new_cpu() {
    local library family
    library=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null | awk '/libpocl\.so\.2 / {path = $NF} END {print path}') || return 1
    grep -qE 'libLLVM-(9|10|11)\.' <<<"$(ldd "$library" 2>/dev/null)" && grep -q AuthenticAMD /proc/cpuinfo || return 1
    family=$(awk '/^cpu family/ {print $NF; exit}' /proc/cpuinfo)
    ((family >= 25))
}

# Preloads an llvm::sys::getHostCPUName that gives an older CPU with the same vector instructions.
name_cpu_for_old_pocl() {
    [[ -z ${OCL_ICD_VENDORS:-} ]] && old_pocl_meets_new_cpu && command -v cc >/dev/null || return 0
    local cpu=znver2 folder=${XDG_CACHE_HOME:-$HOME/.cache}/clmark
    ! grep -qw avx512f /proc/cpuinfo || cpu=skylake-avx512
    local library=$folder/cpu-$cpu.so
    if [[ ! -f $library ]]; then
        mkdir -p "$folder"
        cc -shared -fPIC -x c -o "$library.$$" - <<END
struct text { const char *start; unsigned long length; };
struct text _ZN4llvm3sys14getHostCPUNameEv(void) { return (struct text){"$cpu", ${#cpu}}; }
END
        mv "$library.$$" "$library"
    fi
    export LD_PRELOAD=$library${LD_PRELOAD:+:$LD_PRELOAD}
    echo "This PoCL is older than the CPU, so it builds for $cpu. To run a benchmark yourself: export LD_PRELOAD=$library" >&2
}
