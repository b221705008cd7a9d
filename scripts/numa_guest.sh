#!/usr/bin/env bash
# Shows where the benchmarks put their pages, on an emulated machine with two NUMA nodes. It needs x86-64 Debian 12 with
# PoCL, and downloads the rest into a cache folder; nothing is installed on the system.
#
# The judge is the guest's kernel. Its NUMA balancer traps a sample of the accesses, and counts those that came from the
# page's own node.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/clmark/portability least_local=90
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck source=scripts/portability/fetch.sh
source scripts/portability/fetch.sh
(($# == 0)) || die 2 "numa_guest.sh takes no arguments"

cargo build --quiet --locked --release
unpack numa-guest bookworm amd64 missing qemu-system-x86 linux-image-amd64 busybox-static
readonly tools=$cache/numa-guest guest=$work/guest
mkdir -p "$guest"/{bin,host}
cp "$tools/bin/busybox" "$guest/bin"
readonly modules="virtio virtio_ring virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci netfs fscache 9pnet 9pnet_virtio 9p"
for module in $modules; do
    find "$tools/lib/modules" -name "$module.ko" -exec cp {} "$guest" \;
done
cp "${CARGO_TARGET_DIR:-target}"/release/{adam,babelstream,matrix-mul} scripts/portability/numa_runs.sh "$guest/bin"

# The guest sees this system's files, read-only.
cat >"$guest/init" <<END
#!/bin/busybox sh
for module in $modules; do busybox insmod /\$module.ko; done
busybox mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 host /host
for kind in proc:proc sysfs:sys devtmpfs:dev tmpfs:tmp; do busybox mount -t \${kind%:*} none /host/\${kind#*:}; done
busybox cp /bin/* /host/tmp
busybox chroot /host /bin/bash /tmp/numa_runs.sh
busybox poweroff -f
END
chmod +x "$guest/init"
(cd "$guest" && find . | bin/busybox cpio -o -H newc 2>/dev/null) >"$work/initrd"

echo "Starting the guest, which takes about ten minutes" >&2
LD_LIBRARY_PATH=$tools/usr/lib/x86_64-linux-gnu:$tools/lib/x86_64-linux-gnu QEMU_MODULE_DIR=$tools/usr/lib/x86_64-linux-gnu/qemu \
    "$tools/usr/bin/qemu-system-x86_64" -L "$tools/usr/share/qemu" -L "$tools/usr/share/seabios" -nodefaults -display none -serial stdio \
    -accel tcg -cpu Haswell-noTSX,check=off -m 2G -smp 2,sockets=2 -no-reboot \
    -object memory-backend-ram,id=first,size=1G -numa node,cpus=0,memdev=first \
    -object memory-backend-ram,id=second,size=1G -numa node,cpus=1,memdev=second \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
    -kernel "$tools"/boot/vmlinuz-* -initrd "$work/initrd" -append "console=ttyS0 loglevel=1 panic=-1 numa_balancing=enable" \
    </dev/null | sed -u 's|\r||' | tee "$work/table"

awk -v least=$least_local '$1 == "local" && $4 + 0 >= least { found++ } END { exit found != 2 }' "$work/table" ||
    die 1 "under $least_local% of a tuned stream's or Adam's accesses were local, or a run failed"
