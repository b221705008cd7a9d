"""The vendors' offline compilers, and what must hold of the code that they make."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "clmark/portability"
CLANG = CACHE / "clang/usr/lib/llvm-19/bin/clang"
LIBRARIES = "usr/lib/x86_64-linux-gnu"
# What NVIDIA's driver adds to the local memory that ptxas reports.
DRIVER_LOCAL_BYTES = 16
# AMD's, NVIDIA's, Intel's and Arm's.
JUMP = r"\b(s_c?branch\w*|bra|jmpi|goto|while|b|[ct]bn?z)\b"


@dataclass
class Program:
    """As `disguise.c` saved it."""

    path: Path
    options: list[str]
    files: list[str]

    @property
    def matrix_kernel(self) -> str | None:
        """The name of its kernel, if that is one whose inner loop is looked at."""
        return {"layer_mma.cl": "gemm", "mma_peak.cl": "peak"}.get(self.files[-1])


@dataclass
class Compiled:
    local_bytes: int = 0
    complaints: list[str] = field(default_factory=list)


class CompilerError(Exception):
    pass


def call(root: str, *command: str | Path, **variables: str) -> str:
    """Runs a program from a folder of unpacked packages."""
    environment = {**os.environ, "LD_LIBRARY_PATH": str(CACHE / root / LIBRARIES), **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise CompilerError((done.stdout + done.stderr)[-2000:] or f"status {done.returncode}")
    return done.stdout + done.stderr


def clang(program: Program, *flags: str) -> str:
    options = [option for option in program.options if not option.startswith("-cl-nv-")]
    return call("clang", CLANG, "-x", "cl", "-O3", "-S", *flags, *options, program.path, "-o", "-")


def numbers(pattern: str, text: str) -> list[int]:
    return [int(number) for number in re.findall(pattern, text)]


def loops_with(instruction: str, assembly: str) -> str:
    """The lines from a label to a later jump back to it, wherever those hold the instruction."""
    lines, labels = assembly.splitlines(), {}
    inside: set[int] = set()
    for number, line in enumerate(lines):
        code = re.split("//|; %", line)[0]
        if label := re.match(r"([\w.$]+):", code):
            labels[label[1]] = number
        elif re.search(JUMP, code):
            start = min(
                (labels[word] for word in re.findall(r"[\w.$]+", code) if word in labels), default=number
            )
            if any(re.search(instruction, earlier) for earlier in lines[start:number]):
                inside.update(range(start, number))
    return "\n".join(lines[number] for number in sorted(inside))


def inner_loop(program: Program, assembly: str, instruction: str, load: str, wide_load: str) -> list[str]:
    """`load` is a pattern for every load, and `wide_load` for one of 16 bytes or more for each lane."""
    if not program.matrix_kernel:
        return []
    loop = loops_with(instruction, assembly)
    loads = [line.strip() for line in loop.splitlines() if re.search(load, line)]
    # A product of one k-tile has no loop.
    if not loads and "-DSPLIT_K_TILES=1" not in program.options:
        return [f"no loop has both {instruction} and a load"]
    return [f"a narrow load in the inner loop: {line}" for line in loads if not re.search(wide_load, line)][
        :1
    ]


def amdgcn(program: Program, target: str, *flags: str) -> tuple[str, int]:
    libraries = next(path for path in (CACHE / "rocm").rglob("ocml.bc") if not path.is_symlink()).parent
    machine = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={target}", f"--rocm-device-lib-path={libraries}"]
    assembly = clang(program, *machine, *flags)
    return assembly, max(numbers(r"\.group_segment_fixed_size: +(\d+)", assembly))


def amd(program: Program, target: str) -> Compiled:
    assembly, local_bytes = amdgcn(program, target)
    spills = re.findall(r"\.(?:vgpr_spill_count|private_segment_fixed_size): +[1-9]\d*", assembly)
    loop = inner_loop(program, assembly, "v_wmma|v_mfma", "global_load|ds_load|ds_read", "_b128|_dwordx4")
    moves = ["the inner loop moves its sums"] if "v_accvgpr" in loops_with("v_mfma", assembly) else []
    return Compiled(local_bytes, spills + loop + moves)


def apple(program: Program, _: str) -> Compiled:
    """Apple has no offline compiler, so AMD's stands in. It tells only the local memory, and whether the code is sound."""
    return Compiled(amdgcn(program, "gfx1030", "-Xclang", "-cl-ext=-cl_khr_fp64,-cl_khr_fp16")[1])


def nvidia(program: Program, target: str) -> Compiled:
    """Clang stands in for the driver's front end, and knows no target after Hopper."""
    machine = ["-target", "nvptx64-nvidia-nvcl", f"-march={target if int(target[3:]) <= 90 else 'sm_89'}"]
    library = str(CACHE / "libclc/usr/lib/clc/nvptx64--nvidiacl.bc")
    passed_on = ["-target-feature", "+ptx84", "-mlink-builtin-bitcode", library]
    # The driver's library has the offset, and libclc does not.
    macros = ["-Dasm=__asm__", "-Dget_global_offset(dimension)=0"]
    ptx = clang(program, *machine, *macros, *(word for flag in passed_on for word in ("-Xclang", flag)))
    # As the host does for Hopper's own instructions. ptxas grants large local memory only to that target.
    path = program.path.with_suffix(".ptx")
    path.write_text(ptx.replace(".target sm_90", ".target sm_90a").replace("//sm_90a ", ""))
    ptxas, gpu = CACHE / "ptxas-13/nvidia/cu13/bin/ptxas", target.replace("sm_90", "sm_90a")
    log = call("clang", ptxas, "--verbose", "--gpu-name", gpu, path, "-o", path.with_suffix(".cubin"))
    complaints = [line for line in log.splitlines() if not re.search("^ptxas info|bytes stack frame", line)]
    # Hopper's kernels have met the driver's own compiler, whose spills are not Clang's.
    complaints += re.findall(r"[1-9]\d* bytes spill stores", log) if target != "sm_90" else []
    load = r"ld\.(global|shared)|ldmatrix|cp\.async\.c[ag]\."
    complaints += inner_loop(program, ptx, r"mma\.sync", load, r"\.v4\.|\.x4\.|, 16;")
    local_bytes = max(numbers(r"(\d+) bytes smem", log), default=0) + DRIVER_LOCAL_BYTES
    return Compiled(local_bytes if target != "sm_90" else 0, complaints)


def ocloc(program: Program, target: str, root: str, *executable: str | Path) -> Compiled:
    out = program.path.with_suffix(".out")
    dumps = {"IGC_ShaderDumpEnable": "1", "IGC_DumpToCustomDir": str(out)} if program.matrix_kernel else {}
    arguments = [
        "compile",
        "-q",
        "-device",
        target,
        "--format",
        "zebin",
        "-options",
        " ".join(program.options),
    ]
    call(root, *executable, *arguments, "-file", program.path, "-out_dir", out, **dumps)
    # The binary describes its kernels in text. Spills and private arrays both show as buffers for each thread.
    binary = "".join(path.read_text("latin-1") for path in out.glob(f"{program.path.stem}*.bin"))
    sizes = set(numbers(r"per_thread_memory_buffers:(?:\n.*){2}\n +size: +(\d+)", binary))
    spills = [f"{size} bytes of spills or private arrays" for size in sizes]
    assembly = "".join(text for path in out.glob("*.asm") if "dpas" in (text := path.read_text()))
    loop = inner_loop(program, assembly, "dpas", r"load\.(ugm|slm)", r"\.d32x([48]|\d\dt)|\.d64x([24]|\d\dt)")
    return Compiled(max(numbers(r"slm_size: +(\d+)", binary), default=0), spills + loop)


def intel(program: Program, target: str) -> Compiled:
    # These packages need their own C library.
    root = CACHE / "new-intel"
    executable = next((root / "usr/bin").glob("ocloc-*"))
    return ocloc(program, target, root.name, root / LIBRARIES / "ld-linux-x86-64.so.2", executable)


def old_intel(program: Program, target: str) -> Compiled:
    """Newer compilers have dropped the GPUs before Xe."""
    return ocloc(program, target, "intel", CACHE / "intel/usr/bin/ocloc")


def arm(program: Program, target: str) -> Compiled:
    """PoCL's kernels keep arrays on the stack by design, so only the matrix instructions' own loop is looked at."""
    machine, path = ["-target", "aarch64-linux-gnu", f"-mcpu={target}"], program.path.with_suffix(".ll")
    # As PoCL does, this makes the kernels ordinary functions.
    path.write_text(
        clang(program, *machine, "-emit-llvm", "-Xclang", "-cl-ext=+cl_khr_fp64").replace("spir_kernel ", "")
    )
    assembly = call("clang", CLANG, "-O3", "-S", *machine, path, "-o", "-")
    if "mmla_kernel.cl" not in program.files:
        return Compiled()
    blocks = [block for block in re.split(r"\n(?=\.LBB)", assembly) if re.search(r"\.inst\s", block)]
    loops = [loop for block in blocks if (loop := loops_with(r"\.inst\s", block))]
    slow = [line for loop in loops for line in re.findall(r".*(?:Spill|Reload|\bld\w*\s+[bhsd]\d).*", loop)]
    return Compiled(0, slow[:1] if loops else ["no loop has the matrix instruction"])


COMPILERS: dict[str, Callable[[Program, str], Compiled]] = {
    compiler.__name__: compiler for compiler in (amd, apple, nvidia, intel, old_intel, arm)
}
