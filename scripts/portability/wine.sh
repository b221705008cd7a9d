# shellcheck shell=bash disable=SC2154
# Runs the Windows package under Debian 13's Wine 10, whose OpenCL is that system's PoCL.

# Writes $work/wine, which runs a Windows program in the current folder. Wine 10 needs a newer C library, and so a root of its own.
start_wine() {
    local root=$cache/wine zlib=$cache/wine/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll
    unpack wine trixie amd64 all wine wine64 pocl-opencl-icd libc-bin
    [[ -e $root/lib64 ]] || ln -sn usr/bin usr/lib usr/lib64 -t "$root"
    # The package's own script would put this library in place, and mark it as Wine's.
    cp "$root/usr/x86_64-w64-mingw32/lib/zlib1.dll" "$zlib"
    { printf 'Wine builtin DLL' && head -c 16 /dev/zero; } | dd of="$zlib" bs=1 seek=64 conv=notrunc status=none
    mkdir -p "$root"/{dev,proc,sys,tmp,prefix,kernels}
    cc -shared -fPIC -o "$work/keep_sigquit.so" scripts/portability/keep_sigquit.c
    cat >"$work/in-wine-root" <<END
#!/bin/bash
export WINEPREFIX=/prefix WINEDEBUG=-all POCL_CACHE_DIR=/kernels HOME=/prefix LANG=C.UTF-8
export LD_PRELOAD=$(printf %q "$work/keep_sigquit.so")
exec unshare --map-root-user --mount bash -c 'for folder in dev proc sys tmp; do mount --rbind "/\$folder" "\$0/\$folder"; done
    exec unshare --root "\$0" --wd "\$PWD" "\$@"' $(printf %q "$root") "\$@"
END
    printf '#!/bin/bash\nexec %q /usr/lib/wine/wine64 "$@"\n' "$work/in-wine-root" >"$work/wine"
    chmod +x "$work/in-wine-root" "$work/wine"
    # A server that stays makes each start quick. One may be there already.
    (cd "$work" && ./in-wine-root /usr/lib/wine/wineserver64 --persistent=60; ./wine wineboot --init) >"$work/wine.log" 2>&1 </dev/null ||
        die 3 "Wine did not start: $(cat "$work/wine.log")"
}

# Unpacks the package into $work/windows, and gives each program a script of its name in $work/kit/bin.
prepare_windows() {
    [[ ! -d $work/windows ]] || return 0
    [[ $work == /tmp/* ]] || die 3 "Wine sees only /tmp, so unset TMPDIR"
    local archive program
    archive=$(scripts/package.sh --only x86_64-windows "$work/dist" | grep '\.zip$')
    python3 -m zipfile --extract "$archive" "$work/unzipped"
    mv "$work"/unzipped/* "$work/windows"
    start_wine
    mkdir -p "$work/kit/bin"
    for program in "$work"/windows/*.exe; do
        printf '#!/bin/bash\nexec %q %q "$@"\n' "$work/wine" "$program" >"$work/kit/bin/$(basename "$program" .exe)"
    done
    chmod +x "$work"/kit/bin/*
}

try_windows() {
    prepare_windows
    CLMARK_WINDOWS_KIT=$work/kit/bin pytest --quiet -p no:cacheprovider scripts/tests/on_windows.py
}

try_windows_in_full() {
    prepare_windows
    scripts/gpu_kit.sh "$work/tests" >/dev/null
    cp "$work"/kit/bin/* "$work/tests/bin"
    # Wine has no NUMA nodes to fake, and no GPU.
    CLMARK_TEST_DEVICE=cpu "$work/tests/run.sh" correctness:: --skip node --skip tensor --skip wgmma
    (cd "$work" && kit/bin/clmark sweep --out swept --label wine)
}
