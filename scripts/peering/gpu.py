"""PyTorch's versions of the kernels, on the first CUDA device."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from pathlib import Path

import torch

from peering.cases import Shape, Timer
from peering.clock import wall_timer

if not torch.cuda.is_available():
    raise ImportError("PyTorch sees no CUDA device")
torch.backends.cuda.matmul.allow_tf32 = False


def device_timer(work: Callable[[], object], calls: int = 5) -> Timer:
    """Replays the calls as a graph, so that none of Python's or the driver's time is counted."""
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            work()

    def once() -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / calls

    # Holding `work` keeps alive the tensors that the graph points into.
    def timer(_held: object = work) -> float:
        return statistics.median(once() for _ in range(7))

    return timer


def adam(size: int, _steps: int) -> Timer:
    p = torch.rand(size, device="cuda", requires_grad=True)
    p.grad = torch.rand(size, device="cuda")
    return device_timer(torch.optim.AdamW([p], weight_decay=0.5, fused=True, capturable=True).step)


def stream(name: str, size: int) -> Timer:
    a, b, c = (torch.full((size,), value, dtype=torch.float64, device="cuda") for value in (0.1, 0.2, 0.3))
    kernels: dict[str, Callable[[], object]] = {
        "copy": lambda: c.copy_(a),
        "mul": lambda: torch.mul(c, 0.4, out=b),
        "add": lambda: torch.add(a, b, out=c),
        "triad": lambda: torch.add(b, c, alpha=0.4, out=a),
        "dot": lambda: torch.dot(a, b),
    }
    return device_timer(kernels[name])


def transform(size: int) -> Timer:
    """Moves the data both ways at once and computes nothing: the floor for any pipeline."""
    on_host = [torch.zeros(2 * size).pin_memory() for _ in range(2)]
    on_device = [torch.zeros(2 * size, device="cuda") for _ in range(2)]
    copies = [
        (torch.cuda.Stream(), on_device[0], on_host[0]),
        (torch.cuda.Stream(), on_host[1], on_device[1]),
    ]

    def move() -> None:
        for queue, to, source in copies:
            with torch.cuda.stream(queue):
                to.copy_(source, non_blocking=True)
        torch.cuda.synchronize()

    return wall_timer(move)


def gemm(shape: Shape) -> Timer:
    m, k, n = shape
    a, b, c = (torch.rand(size, device="cuda") for size in ((m, k), (k, n), (m, n)))
    return device_timer(lambda: torch.mm(a, b, out=c), 2 if m * k * n > 2**34 else 50)


def gemm_errors(shape: Shape, folder: Path) -> tuple[float, float]:
    """The worst errors of our saved product and of cuBLAS's, against f64 and relative to |A||B|."""
    m, k, n = shape
    a, b, ours = (
        torch.from_file(str(folder / f"{name}.f32"), size=rows * columns, dtype=torch.float32)
        .view(rows, -1)
        .cuda()
        for name, rows, columns in (("a", m, k), ("b", k, n), ("c-tensor", m, n))
    )
    exact, scale = a.double() @ b.double(), a.abs().double() @ b.abs().double()
    own, peer = (float(((c - exact).abs() / scale).max()) for c in (ours, a @ b))
    return own, peer
