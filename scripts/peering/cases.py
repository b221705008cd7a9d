"""Which of our results meets which peer."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

Shape = tuple[int, int, int]
Timer = Callable[[], float]

GROUPS = ["adam", "stream", "levels", "transfer", "transform", "gemm", "networks", "tensor", "f64"]
ODD_SHAPES = [(1000, 1000, 1000), (1023, 1023, 1023), (4097, 513, 2049), (64, 4096, 4096)]
TENSOR_SHAPES = [(4096, 4096, 4096), (8192, 8192, 8192)]
STREAM_KERNELS = ["copy", "mul", "add", "triad", "dot"]


@dataclass(frozen=True)
class Match:
    title: str
    command: list[str]
    # The start of our result's name, then its variant and its size if those are needed to find it.
    result: tuple[object, ...]
    peer: str
    # The module and function that make the peer's timer, and its arguments.
    maker: str
    arguments: tuple[object, ...]

    def prepare(self) -> Timer:
        """Imports the peer only now, so that a missing one costs only its own rows."""
        module, function = self.maker.split(".")
        timer: Timer = getattr(importlib.import_module(f"peering.{module}"), function)(*self.arguments)
        return timer


def gemm_command(shape: Shape, variant: str) -> list[str]:
    sides = [f"--{name}={side}" for name, side in zip("mkn", shape)]
    return ["matrix-mul", *sides, "--no-tuning-file", f"--variant={variant}"]


@dataclass(frozen=True)
class Device:
    index: int
    is_gpu: bool
    compute_units: int


def adam(device: Device) -> Iterator[list[Match]]:
    on_gpu = [(2**24, 200, "CUDA, our method", "cuda_adam"), (2**27, 1, "PyTorch fused AdamW", "gpu")]
    on_cpu = [(10_000, 200, "NumPy, one thread", "cpu"), (2**24, 1, "NumPy, one thread", "cpu")]
    for size, steps, peer, module in on_gpu if device.is_gpu else on_cpu:
        command = ["adam", str(size), str(steps), "50", "--variant=tuned"]
        yield [Match(f"adam {size} x {steps}", command, ("adam",), peer, f"{module}.adam", (size, steps))]


def stream(device: Device) -> Iterator[list[Match]]:
    size = 2**28 if device.is_gpu else 2**25
    command = ["babelstream", "-s", str(size), "-n", "10", "--variant=tuned"]
    peer, maker = ("PyTorch", "gpu.stream") if device.is_gpu else ("likwid-bench", "likwid.stream")
    threads = () if device.is_gpu else (device.compute_units,)
    yield [
        Match(f"{name} f64 {size}", command, (name,), peer, maker, (name, size, *threads))
        for name in STREAM_KERNELS
    ]


def levels(device: Device) -> Iterator[list[Match]]:
    def match(size: int) -> Match:
        passes = 2 * -(-(2**30 // (24 * size)) // 2)
        title, result = f"triad on {24 * size / 1024:g} KiB", ("triad-resident", "tuned", size)
        arguments = ("triad", size, device.compute_units, passes)
        return Match(title, ["babelstream", "--levels"], result, "likwid-bench", "likwid.stream", arguments)

    # About 12 KiB and 200 KiB for each core, and 12 MiB for all.
    cores = 1 << device.compute_units.bit_length() - 1
    if not device.is_gpu:
        yield [match(size) for size in (512 * cores, 8192 * cores, 2**19)]


def transfer(device: Device) -> Iterator[list[Match]]:
    command = ["blocked-transform", "--floors"]
    if device.is_gpu:
        yield [
            Match(
                f"{way} {memory}",
                command,
                (way, memory),
                "PyTorch",
                "gpu.transfer",
                (2**26, way, memory == "pinned"),
            )
            for way in ("to-device", "from-device", "both-ways")
            for memory in ("pinned", "pageable")
        ]


def transform(device: Device) -> Iterator[list[Match]]:
    size, block = (2**26, 2**21) if device.is_gpu else (2**20, 2**18)
    command = [
        "blocked-transform",
        f"--size={size}",
        f"--block-size={block}",
        "--iterations=512",
        "--variant=tuned",
    ]
    on_gpu = ("PyTorch two-way copy", "gpu.transfer", (8 * size, "both-ways", True))
    peer, maker, arguments = on_gpu if device.is_gpu else ("NumPy, one thread", "cpu.transform", (size,))
    yield [Match(f"transform {size}", command, ("Runtime",), peer, maker, arguments)]


def network_shapes() -> list[Shape]:
    text = (Path(__file__).resolve().parents[2] / "clmark/profiles/networks.txt").read_text()
    return [(int(m), int(k), int(n)) for m, k, n in re.findall(r"--m (\d+) --k (\d+) --n (\d+)", text)]


def gemm(device: Device, variant: str, shapes: list[Shape], precision: str = "f32") -> Iterator[list[Match]]:
    vendor, maker = ("cuBLAS", "gpu.gemm") if device.is_gpu else ("OpenBLAS", "cpu.gemm")
    for shape in shapes:
        title, command = f"{variant} {'x'.join(map(str, shape))}", gemm_command(shape, variant)
        command.append(f"--precision={precision}")
        both = [
            Match(title, command, ("gemm",), vendor, maker, (shape, precision)),
            Match(title, command, ("gemm",), "CLBlast", "clblast.gemm", (shape, device.index)),
        ]
        yield both if (variant, precision) == ("tuned", "f32") else both[:1]


def matches(group: str, device: Device, shapes: list[Shape] | None) -> Iterator[list[Match]]:
    """Each list shares one command."""
    if group == "gemm":
        squares = [(n, n, n) for n in ((512, 1024, 4096, 8192) if device.is_gpu else (512, 1024, 2048))]
        return gemm(device, "tuned", shapes or squares + ODD_SHAPES)
    if group == "networks":
        return gemm(device, "tuned", network_shapes())
    if group == "f64":
        variant, sizes = ("tensor", (4096, 8192)) if device.is_gpu else ("tuned", (1024, 2048))
        return gemm(device, variant, shapes or [(n, n, n) for n in sizes], "f64")
    if group == "tensor":
        return gemm(device, "tensor", (shapes or TENSOR_SHAPES) if device.is_gpu else [])
    return {maker.__name__: maker for maker in (adam, stream, levels, transfer, transform)}[group](device)
