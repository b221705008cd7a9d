# shellcheck shell=bash disable=SC2154
# Compiles for platforms that cannot be run here.

# drop_programs FOLDER OPTION
drop_programs() {
    { grep -l -e "$2" "$1"/*.cl || true; } | xargs -r rm
}

# save_programs NAME TRAITS [MORE_CASES]
# Fills $work/NAME with each program that the benchmarks would build for a GPU with these traits.
save_programs() {
    local folder=$work/$1 command
    mkdir "$folder"
    cc -shared -fPIC -o "$work/disguise.so" common/src/testing/disguise.c -Wl,--no-as-needed -l:libOpenCL.so.1
    while read -ra command; do
        # Saving a program stands in for building it, so each of these ends with an error.
        DISGUISE_0="type=4,$2" DISGUISE_SAVE=$folder OPENCL_DYLIB_PATH=$work/disguise.so XDG_CACHE_HOME=$work \
            OCL_ICD_VENDORS=$(echo /etc/OpenCL/vendors/*pocl*.icd) \
            "$built/${command[0]}" "${command[@]:1}" --device 0 >/dev/null 2>&1 || true
    done < <(grep -v '^#' --no-filename scripts/portability/gpu-cases.txt "${@:3}")
    { echo "// -w" && cat common/kernels/digest.cl; } >"$folder/digest.cl"
    # These have optional features, and the benchmarks go on to an older language where they are refused.
    drop_programs "$folder" -cl-std=CL3.0
    cksum "$folder"/*.cl | awk 'seen[$1]++ { print $3 }' | xargs -r rm
    grep -q tuned_pipelined.cl "$folder"/*.cl || die 3 "the benchmarks built nothing for $1; is PoCL installed?"
}

# compile_each NAME COMMAND...
# The command gets a file and its options, and prints something if the build crashes or spills.
compile_each() {
    local name=$1 file options complaint count=0 failures=0
    shift
    for file in "$work/$name"/*.cl; do
        options=$(head -n 1 "$file" | cut -c4-)
        complaint=$("$@" "$file" "$options" 2>&1) || complaint+=" (the compiler failed)"
        count=$((count + 1))
        [[ -n $complaint ]] || continue
        failures=$((failures + 1))
        echo "$name: $(grep -o '^#line 1 ".*"' "$file" | tail -n 1 | cut -d' ' -f3) with $options:"$'\n'"$complaint" >&2
    done
    ((failures == 0)) || die 1 "$failures of $count programs crash the compiler or spill on $name"
    echo "$name: $count programs build cleanly"
}

compile_for_amd() {
    local options
    read -ra options <<<"$3"
    LD_LIBRARY_PATH=$cache/clang/usr/lib/x86_64-linux-gnu "$cache/clang/usr/lib/llvm-19/bin/clang" -x cl -O3 -S \
        -target amdgcn-amd-amdhsa -mcpu="$1" "${options[@]}" "$2" -o "$2.s" \
        --rocm-device-lib-path="$(dirname "$(find "$cache/rocm" -name ocml.bc -type f)")" || return
    grep -E '\.(vgpr_spill_count|private_segment_fixed_size): +[1-9]' "$2.s" || true
}

try_amd() {
    unpack clang bookworm amd64 missing clang-19
    unpack rocm trixie amd64 all rocm-device-libs-17
    local traits="vendor=Advanced Micro Devices,group=256,local=65536,extensions=cl_khr_fp64,language=OpenCL C 2.0"
    save_programs gfx1100 "$traits,units=48"
    compile_each gfx1100 compile_for_amd gfx1100
    save_programs gfx90a "$traits,units=104"
    compile_each gfx90a compile_for_amd gfx90a
}

compile_for_intel() {
    LD_LIBRARY_PATH=$cache/intel/usr/lib/x86_64-linux-gnu "$cache/intel/usr/bin/ocloc" compile -q -device "$1" \
        --format zebin -file "$2" -options "$3" -out_dir "$2.out" || return
    # The binary describes its kernels in text. Spills and private arrays both show as this.
    grep -ahA3 per_thread_memory_buffers "$2.out"/*.bin || true
}

try_intel() {
    unpack intel bookworm amd64 missing intel-opencl-icd
    local model traits="vendor=Intel,local=65536,language=OpenCL C 1.2"
    traits+=",extensions=cl_intel_subgroups cl_intel_required_subgroup_size"
    for model in dg2,units=512,eus=16,group=1024,f64=0 tgllp,units=96,eus=16,group=512,f64=0 skl,units=24,eus=8,group=256; do
        save_programs "${model%%,*}" "$traits,${model#*,}"
        compile_each "${model%%,*}" compile_for_intel "${model%%,*}"
    done
}

# Clang's code is not the driver's, so its spills mean nothing. What ptxas judges is the inline PTX, and the local memory.
compile_for_nvidia() {
    local options
    read -ra options <<<"$3"
    LD_LIBRARY_PATH=$cache/clang/usr/lib/x86_64-linux-gnu "$cache/clang/usr/lib/llvm-19/bin/clang" -x cl -O3 -S \
        -target nvptx64-nvidia-nvcl -march="$1" -Xclang -target-feature -Xclang +ptx84 -Dasm=__asm__ "${options[@]/-cl-nv-*/-w}" \
        -Xclang -mlink-builtin-bitcode -Xclang "$cache/libclc/usr/lib/clc/nvptx64--nvidiacl.bc" "$2" -o "$2.ptx" || return
    # As the host does for Hopper's own instructions. ptxas grants large local memory only to that target.
    sed -i 's|\.target sm_90|&a|; s|//sm_90a ||' "$2.ptx"
    # The driver counts 16 bytes more than ptxas does, and only Hopper grants more than 48 KiB.
    "$cache/ptxas-13/nvidia/cu13/bin/ptxas" --verbose --gpu-name "${1/90/90a}" "$2.ptx" -o "$2.cubin" 2>&1 |
        awk -v target="$1" '!/^ptxas info|bytes stack frame/ { print }
            target != "sm_90" && match($0, /[0-9]+ bytes smem/) && substr($0, RSTART) + 16 > 49152 { print "too much local memory:", $0 }'
}

try_nvidia() {
    unpack clang bookworm amd64 missing clang-19
    unpack libclc bookworm amd64 missing libclc-19
    [[ -d $cache/ptxas-13 ]] || PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --no-deps --target "$cache/ptxas-13" nvidia-cuda-nvcc==13.0.88
    local capability traits="vendor=NVIDIA,units=132,group=1024,local=49152,driver=580.1,language=OpenCL C 1.2"
    for capability in 80 89 90; do
        DISGUISE_PLATFORM="NVIDIA CUDA" save_programs "sm_$capability" \
            "$traits,major=${capability:0:1},minor=${capability:1}" scripts/portability/nvidia-cases.txt
        # NVIDIA's work-group broadcast is the driver's own, and libclc lacks it.
        drop_programs "$work/sm_$capability" -DWORK_GROUP=1
        compile_each "sm_$capability" compile_for_nvidia "sm_$capability"
    done
}

try_cross() {
    local platform
    for platform in x86_64-pc-windows-msvc aarch64-apple-darwin; do
        RUSTFLAGS="-D warnings" cross_cargo check --quiet --locked --all-targets --target "$platform"
        echo "$platform: cargo check is clean"
    done
}
