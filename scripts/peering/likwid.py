"""likwid-bench's hand-written streaming kernels, on every core."""

from __future__ import annotations

import re
import subprocess

from peering.cases import Timer

# The likwid kernels that do the same work as each of ours, with the arrays that they hold and move.
KERNELS = {
    "copy": ("copy", 2, 2),
    "add": ("stream", 3, 3),
    "mul": ("copy", 2, 2),
    "triad": ("stream", 3, 3),
    "dot": ("ddot", 2, 2),
}


def bench(*arguments: str) -> str:
    return subprocess.run(["likwid-bench", *arguments], capture_output=True, text=True, check=False).stdout


def forms(kernel: str, in_cache: bool) -> list[str]:
    """The forms for this CPU's widest vectors, with ordinary and with streaming stores."""
    with open("/proc/cpuinfo") as cpuinfo:
        width = "avx512" if " avx512f" in cpuinfo.read() else "avx"
    pattern = rf"^({kernel}{'' if in_cache else '(?:_mem)?'}_{width}(?:_fma)?) - "
    found: list[str] = re.findall(pattern, bench("-a"), re.MULTILINE)
    return [name for name in found if f"{name}_fma" not in found]


def stream(name: str, size: int, threads: int, passes: int = 1) -> Timer:
    """The time in which the fastest form moves the bytes that our kernel does."""
    kernel, held, moved = KERNELS[name]
    names, iterations = (
        forms(kernel, passes > 1),
        max(5, 2 ** (35 if passes > 1 else 33) // (8 * moved * size)),
    )
    workgroup = (
        f"N:{8 * held * size}B:{threads}" if size < 2**20 else f"N:{8 * held * size // 1000}kB:{threads}"
    )

    def rate(form: str) -> float:
        printed = bench("-t", form, "-w", workgroup, "-i", str(iterations))
        found = re.search(r"^MByte/s:\s*([\d.]+)", printed, re.MULTILINE)
        if not found:
            raise OSError(f"likwid-bench -t {form} does not run here")
        return 1e6 * float(found[1])

    if not names:
        raise OSError(f"likwid-bench has no {kernel} kernel for this CPU")
    rate(names[0])
    return lambda: 8 * moved * size * passes / max(map(rate, names))
