"""PyTorch's linear layer in the narrow formats: cuBLAS on a GPU, and oneDNN on a CPU."""

from __future__ import annotations

import itertools
import subprocess
from collections.abc import Callable
from pathlib import Path

import torch

from peering.cases import LAYER_SAMPLES, Device, Timer
from peering.clock import batch_size, burst_timer
from peering.ours import Failure
from peering.shapes import Shape

# The types of A and B, and of C with its file's ending.
TYPES = {
    "bf16": (torch.bfloat16, torch.bfloat16, "bf16"),
    "f16": (torch.float16, torch.float16, "f16"),
    "fp8": (torch.float8_e4m3fn, torch.bfloat16, "bf16"),
    "int8": (torch.int8, torch.int32, "i32"),
    "tf32": (torch.float32, torch.float32, "f32"),
}
CACHES_TO_PASS = 3
LEAST_GPU_CACHE = 128 << 20
MOST_COPIES = 1024


def padded(shape: Shape, precision: str) -> Shape:
    """The least shape that the peer takes."""
    m, k, n = shape
    multiple = {"fp8": 16, "int8": 8}.get(precision, 1)
    return max(m, 17) if precision == "int8" else m, k + -k % multiple, n + -n % multiple


def product(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> Callable[[], object]:
    if a.dtype == torch.int8:
        return lambda: torch._int_mm(a, b.t(), out=c)
    if a.dtype == torch.float8_e4m3fn:
        one = torch.ones((), device=a.device)
        return lambda: torch._scaled_mm(a, b.t(), one, one, out_dtype=c.dtype, out=c)
    return lambda: torch.mm(a, b.t(), out=c)


def cold_copies(device: Device, footprint: int) -> int:
    """As `--cache cold` does it: enough copies of the matrices to pass the last cache, unless they are tiny."""
    if device.is_gpu:
        cache = max(torch.cuda.get_device_properties(0).L2_cache_size, LEAST_GPU_CACHE)
    else:
        listed = subprocess.check_output(["lscpu", "--caches=ALL-SIZE", "--bytes"], text=True)
        cache = max(map(int, listed.split()[1:]))
    needed: int = -(-CACHES_TO_PASS * cache // footprint)
    return needed if needed <= MOST_COPIES else 1


def linear(folder: Path, device: Device, shape: Shape, precision: str, variant: str) -> Timer:
    """Multiplies the matrices that our run saved, and refuses to time a peer whose product is another."""
    place, (inputs, output, ending) = "cuda" if device.is_gpu else "cpu", TYPES[precision]
    if device.is_gpu:
        from peering import gpu
    torch.set_num_threads(device.compute_units if place == "cpu" else 1)

    def load(name: str, kind: torch.dtype, rows: int, room: tuple[int, int]) -> torch.Tensor:
        saved = torch.frombuffer(bytearray((folder / name).read_bytes()), dtype=kind).view(rows, -1)
        matrix = torch.zeros(room, dtype=kind, device=place)
        matrix[:rows, : saved.shape[1]] = saved.to(place)
        return matrix

    m, k, n = padded(shape, precision)
    a, b = load(f"a.{precision}", inputs, shape[0], (m, k)), load(f"b.{precision}", inputs, shape[2], (n, k))
    ours = load(f"c-{variant}.{ending}", output, shape[0], (m, n))
    c = torch.empty_like(ours)
    copies = cold_copies(device, a.nbytes + b.nbytes + c.nbytes)
    others = [product(a.clone(), b.clone(), c.clone()) for _ in range(copies - 1)]
    products = itertools.cycle([product(a, b, c), *others])

    def work() -> object:
        return next(products)()

    def calls(count: int) -> Callable[[], object]:
        return gpu.captured(work, count) if device.is_gpu else lambda: [work() for _ in range(count)]

    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    work()
    if (c.float() - ours.float()).abs().max() > 0.02 * ours.float().abs().max():
        raise Failure(f"the peer's product of {shape} in {precision} differs from ours", 1)
    count = batch_size(calls(16)) * 16 if m * k * n < 2**30 and device.is_gpu else batch_size(calls(1))
    # A graph is replayed as it was captured, so it must go through all the copies.
    count += -count % copies
    # Our side reads all of C between samples, in which time a GPU cools.
    timer = burst_timer(calls(count), LAYER_SAMPLES, lambda: c.max().item())
    torch.backends.cuda.matmul.allow_tf32 = False
    return lambda: timer() / count
