# shellcheck shell=bash disable=SC2154
# Compiles for platforms that cannot be run here.

# check_devices COMPILER...
check_devices() {
    cc -shared -fPIC -o "$work/disguise.so" common/src/testing/disguise.c -Wl,--no-as-needed -l:libOpenCL.so.1
    OCL_ICD_VENDORS=$(echo /etc/OpenCL/vendors/*pocl*.icd) \
        python3 -B scripts/portability/devices.py --bin "$built" --disguise "$work/disguise.so" "$@"
}

fetch_clang() {
    unpack clang bookworm amd64 missing clang-19
    unpack rocm trixie amd64 all rocm-device-libs-17
    # These libraries are older than RDNA 4, and our kernels call nothing in which it differs from RDNA 3.
    ln -sf oclc_isa_version_1100.bc "$(dirname "$(find "$cache/rocm" -name ocml.bc -type f)")/oclc_isa_version_1201.bc"
}

try_amd() {
    fetch_clang
    check_devices amd
}

try_apple() {
    fetch_clang
    check_devices apple
}

try_intel() {
    unpack intel bookworm amd64 missing intel-opencl-icd
    unpack new-intel sid amd64 all intel-ocloc libigc2 libigdfcl2
    check_devices intel old_intel
}

try_nvidia() {
    fetch_clang
    unpack libclc bookworm amd64 missing libclc-19
    [[ -d $cache/ptxas-13 ]] || PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --no-deps --target "$cache/ptxas-13" nvidia-cuda-nvcc==13.0.88
    check_devices nvidia
}

try_cross() {
    with_cross_tools cargo clippy --quiet --locked --all-targets --target aarch64-apple-darwin -- -D warnings
    # Zig stands in for MinGW's dlltool, which even a check of the standard library needs.
    RUSTC_BOOTSTRAP=1 with_cross_tools cargo-zigbuild clippy --quiet --locked --all-targets --target x86_64-pc-windows-gnu -Zbuild-std -- -D warnings
    echo "clippy is clean for macOS and Windows"
}
