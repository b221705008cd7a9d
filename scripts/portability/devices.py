"""Plans the default sweep for each device of devices.csv, and compiles what it would build.

`portability.sh` starts this, once it has fetched the compilers. PoCL answers as each device does, through `disguise.c`.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from compilers import COMPILERS, Compiled, CompilerError, Program

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MANUAL = ROOT / "docs/reference/devices.md"
DEFAULT_SWEEP = [
    line.partition("  #")[0] for line in (ROOT / "clmark/profiles/quick.txt").read_text().splitlines()
]
FORMATS = ["f64", "f32", "tf32", "bf16", "f16", "fp8", "int8"]
DPAS = "cl_intel_subgroup_matrix_multiply_accumulate"
INTEL = ("Intel(R) OpenCL Graphics", "Intel(R) Corporation", "cl_khr_fp16 cl_intel_subgroups")
# Each maker's platform and vendor, and the extensions that plans ask about.
DRIVERS = {
    "nvidia": ("NVIDIA CUDA", "NVIDIA Corporation", ""),
    "amd": ("AMD Accelerated Parallel Processing", "Advanced Micro Devices", "cl_khr_fp16 cl_khr_subgroups"),
    "intel": INTEL,
    "old_intel": INTEL,
    "apple": ("Apple", "Apple", ""),
    "arm": ("Portable Computing Language", "ARM", ""),
}
SMALLEST_GPU = "HD Graphics 530"
# A Celeron's GPU has a peak of about 100 GFLOP/s. These are what it can be trusted to reach, and half of Windows's limit.
SLOWEST_OPERATIONS_PER_S, SLOWEST_BYTES_PER_S, LONGEST_LAUNCH_S = 25e9, 4e9, 1.0
# The gate and its value, in the default model.
LARGEST_SHARE_OF_LAYER = 0.54

Device = dict[str, str]
Row = dict[str, Any]


def disguise(device: Device) -> dict[str, str]:
    platform, vendor, extensions = DRIVERS[device["compiler"]]
    words = device["traits"].split()
    named = {"dpas": DPAS, "dpas_tf32": f"{DPAS}_tf32", "lanes=8": "cl_intel_required_subgroup_size"}
    named["lanes=16"] = named["lanes=8"]
    traits: dict[str, object] = {key: device[key] for key in ("name", "driver", "units", "clock", "group")}
    traits |= {
        "type": 2 if device["compiler"] == "arm" else 4,
        "vendor": vendor,
        "board": device["board"],
        "extensions": " ".join([extensions, *(named[word] for word in words if word in named)]),
        "language": f"OpenCL C {'2.0' if device['compiler'] == 'amd' else '1.2'}",
        "local": int(device["local_kib"]) << 10,
        "memory": int(device["memory_mib"]) << 20,
        "buffer": int(device["buffer_mib"]) << 20,
        "shared": 0,
    }
    traits |= {"f64": 0} if device["f64"] == "0" else {}
    if device["compiler"] == "nvidia":
        traits["major"], traits["minor"] = divmod(int(device["target"][3:]), 10)
    traits |= {key: value for key, _, value in (word.partition("=") for word in words) if value}
    return {
        "DISGUISE_PLATFORM": platform,
        "DISGUISE_0": ",".join(f"{key}={own}" for key, own in traits.items()),
    }


def cases(device: Device) -> list[list[str]]:
    lists = [ROOT / "clmark/profiles/quick.txt", HERE / "tensor-cases.txt"]
    if device["all_kernels"]:
        lists += [
            HERE / "gpu-cases.txt",
            *([HERE / "nvidia-cases.txt"] if device["compiler"] == "nvidia" else []),
        ]
    lines = [shlex.split(line, comments=True) for path in lists for line in path.read_text().splitlines()]
    return [words for words in lines if words]


def plan(arguments: argparse.Namespace, device: Device, folder: Path, words: list[str]) -> list[Row]:
    """Saving a program stands in for building it, so each row ends there."""
    variables = {"DISGUISE_SAVE": str(folder), "XDG_CACHE_HOME": str(folder), **disguise(device)}
    environment = {**os.environ, "OPENCL_DYLIB_PATH": arguments.disguise, **variables}
    flags = ["--device=0", "--allow-unsupported", "--json=-"]
    # A CPU's buffers are filled at once, and the whole model's would take minutes under QEMU.
    flags += ["--layers=1"] if words[0] == "transformer" and device["compiler"] == "arm" else []
    command = [*arguments.runner, arguments.bin / words[0], *words[1:], *flags]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(f"error: {shlex.join(words)} left no results for {device['title']}: {done.stderr}")
    return [{**row, "case": shlex.join(words)} for row in json.loads(done.stdout)["results"]]


def is_planned(row: Row) -> bool:
    return row["status"] == "pass" or "the kernel did not build" in row["reason"]


def is_excused(row: Row) -> bool:
    """Only what the hardware lacks is, and the originals' kernels, whose groups have fixed sizes."""
    lacks = "it needs (a GPU with|matrix instructions|arithmetic in f16|NVIDIA)|has no f64|it is for GPUs"
    is_original = row["variant"] not in ("tuned", "tensor")
    return row["status"] == "unsupported" and bool(is_original or re.search(lacks, row["reason"]))


def is_too_long(row: Row) -> bool:
    """Whether a launch could bring the slowest GPU near to a reset. Matrix units are only in far faster ones."""
    work, is_on_vector_units = row["work"], row["variant"] != "tensor"
    seconds = max(work["flops"] / SLOWEST_OPERATIONS_PER_S, work["bytes"] / SLOWEST_BYTES_PER_S)
    launches = row["config"].get("launches", 1)
    if "timed_layers" in row["config"]:
        passes = work["tokens"] if row["name"].startswith("tg") else 1
        launches = passes * int(row["config"]["timed_layers"].split()[-1]) / LARGEST_SHARE_OF_LAYER
    return bool(is_on_vector_units and seconds / launches > LONGEST_LAUNCH_S)


def programs(folder: Path) -> list[Program]:
    (folder / "digest.cl").write_text("// -w\n" + (ROOT / "common/kernels/digest.cl").read_text())
    found = []
    for text, path in {path.read_text(): path for path in sorted(folder.glob("*.cl"))}.items():
        options = text.partition("\n")[0].split()[1:]
        found.append(
            Program(path, options, re.findall(r'^#line 1 "(.*)"', text, re.MULTILINE) or [path.name])
        )
    return found


def is_optional(program: Program, device: Device) -> bool:
    """The benchmarks go on to other forms where a driver refuses these. NVIDIA's broadcast is the driver's own."""
    lacks_broadcast = device["compiler"] in ("nvidia", "apple") and "-DWORK_GROUP=1" in program.options
    return "-cl-std=CL3.0" in program.options or lacks_broadcast


def complaints(program: Program, device: Device) -> list[str]:
    try:
        compiled = COMPILERS[device["compiler"]](program, device["target"])
    except CompilerError as error:
        compiled = Compiled(0, [f"the compiler failed: {error}"])
    if compiled.local_bytes > int(device["local_kib"]) << 10:
        compiled.complaints.append(f"it takes {compiled.local_bytes} bytes of local memory")
    return [f"{program.files[-1]} with {' '.join(program.options)}:\n  {own}" for own in compiled.complaints]


def line_of_manual(device: Device, rows: list[Row]) -> str:
    planned = [row for row in rows if row["variant"] == "tensor" and is_planned(row)]
    formats = [name for name in FORMATS if any(row["role"]["format"] == name for row in planned)]
    units = sorted({row["config"]["unit"] for row in planned if "unit" in row["config"]})
    named = ", ".join(f"`{unit}`" for unit in units)
    compiled = {"apple": "planned only", "arm": "run under QEMU"}.get(device["compiler"], "compiled")
    tensor = {"nvidia": "compiled; run on Hopper"}.get(device["compiler"], f"{compiled}; run on a model")
    tuned, tensor = ("run on it", "run on it") if device["target"] == "sm_90" else (compiled, tensor)
    of_tensor = [tensor, named, ", ".join(formats)] if units else ["none"] * 3
    return f"| {' | '.join([device['title'], tuned, *of_tensor, device['facts_from']])} |"


def problems_of(arguments: argparse.Namespace, device: Device, pool: ThreadPoolExecutor) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        planned = pool.map(lambda words: plan(arguments, device, folder, words), cases(device))
        rows = [row for some in planned for row in some]
        refused = [row for row in rows if not is_planned(row) and not is_excused(row)]
        problems = [f"{row['case']}: {row['name']} {row['variant']}: {row['reason']}" for row in refused]
        if device["title"] == SMALLEST_GPU:
            swept = [row for row in rows if row["case"].replace("'", "") in DEFAULT_SWEEP and is_planned(row)]
            problems += [f"{row['case']}: a launch is too long" for row in swept if is_too_long(row)]
        saved = [program for program in programs(folder) if not is_optional(program, device)]
        problems += [
            own for some in pool.map(lambda program: complaints(program, device), saved) for own in some
        ]
    if len(saved) < 20:
        problems.append("the benchmarks built next to nothing; is PoCL installed?")
    if (line := line_of_manual(device, rows)) not in MANUAL.read_text().splitlines():
        problems.append(f"{MANUAL.name} lacks this line:\n{line}")
    print(f"{device['title']}: {len(rows)} rows, {len(saved)} programs, {len(problems)} problems", flush=True)
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compilers", nargs="+", choices=COMPILERS)
    parser.add_argument("--bin", type=Path, required=True, help="the executables' folder")
    parser.add_argument("--disguise", required=True, help="the library built from disguise.c")
    parser.add_argument("--runner", action="append", default=[], help="a program that starts each executable")
    parser.add_argument("--only", default="", help="a part of the devices' titles")
    arguments = parser.parse_args()
    table = csv.DictReader((HERE / "devices.csv").read_text().splitlines())
    chosen = [
        row for row in table if row["compiler"] in arguments.compilers and arguments.only in row["title"]
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        problems = [
            f"{own['title']}: {problem}" for own in chosen for problem in problems_of(arguments, own, pool)
        ]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
