"""Which of our results meets which peer."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Shape = tuple[int, int, int]
Timer = Callable[[], float]

GROUPS = ["adam", "stream", "transform", "gemm", "tensor"]
ODD_SHAPES = [(1000, 1000, 1000), (1023, 1023, 1023), (4097, 513, 2049), (64, 4096, 4096)]
TENSOR_SHAPES = [(4096, 4096, 4096), (8192, 8192, 8192)]
STREAM_KERNELS = ["copy", "mul", "add", "triad", "dot", "nstream"]


@dataclass(frozen=True)
class Match:
    title: str
    command: list[str]
    # The start of our result's name, and the list of samples to take from it.
    result: str
    clock: str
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


def matches(group: str, on_gpu: bool, device: int, shapes: list[Shape] | None) -> Iterator[list[Match]]:
    """Each list shares one command."""
    clock = "device_samples_s" if on_gpu else "samples_s"
    library, module = ("PyTorch", "gpu") if on_gpu else ("NumPy", "cpu")
    if group == "adam":
        loop = ("CuPy fast-math loop", "cuda_loop.adam") if on_gpu else ("NumPy", "cpu.adam")
        fused = ("PyTorch fused AdamW", "gpu.adam") if on_gpu else loop
        sizes = (2**24, 2**27) if on_gpu else (10_000, 2**24)
        for size, steps, (peer, maker) in zip(sizes, (200, 1), (loop, fused)):
            command = ["adam", str(size), str(steps), "50", "--variant=tuned"]
            yield [Match(f"adam {size} x {steps}", command, "adam", clock, peer, maker, (size, steps))]
    elif group == "stream":
        size = 2**28 if on_gpu else 2**25
        command = ["babelstream", "-s", str(size), "-n", "10", "-o", "All", "--variant=tuned"]
        yield [
            Match(f"{name} f64 {size}", command, name, clock, library, f"{module}.stream", (name, size))
            for name in STREAM_KERNELS[: 5 if on_gpu else 6]
        ]
    elif group == "transform":
        size, block = (2**26, 2**21) if on_gpu else (2**20, 2**18)
        command = ["blocked-transform", f"--size={size}", f"--block-size={block}", "--iterations=512"]
        command.append("--variant=tuned")
        peer = "PyTorch two-way copy" if on_gpu else "NumPy"
        yield [
            Match(f"transform {size}", command, "Runtime", "samples_s", peer, f"{module}.transform", (size,))
        ]
    elif group == "gemm" or on_gpu:
        variant = "tuned" if group == "gemm" else "tensor"
        squares = [(n, n, n) for n in ((512, 1024, 4096, 8192) if on_gpu else (512, 1024, 2048))]
        for shape in shapes or (squares + ODD_SHAPES if group == "gemm" else TENSOR_SHAPES):
            title, command = f"{variant} {'x'.join(map(str, shape))}", gemm_command(shape, variant)
            vendor = "cuBLAS" if on_gpu else "OpenBLAS"
            both = [
                Match(title, command, "gemm", clock, vendor, f"{module}.gemm", (shape,)),
                Match(title, command, "gemm", clock, "CLBlast", "clblast.gemm", (shape, device)),
            ]
            yield both if group == "gemm" else both[:1]
