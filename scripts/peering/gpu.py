"""PyTorch's versions of the kernels, on the first CUDA device."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import torch

from peering.cases import Timer
from peering.clock import batch_size, wall_timer
from peering.shapes import Shape

if not torch.cuda.is_available():
    raise ImportError("PyTorch sees no CUDA device")
torch.backends.cuda.matmul.allow_tf32 = False


def captured(work: Callable[[], object], calls: int) -> Callable[[], None]:
    """Queues the calls as a graph, so that Python's time is not counted."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            work()

    # Holding `work` keeps alive the tensors that the graph points into.
    def replay(_held: object = work) -> None:
        graph.replay()
        torch.cuda.synchronize()

    return replay


def graph_timer(work: Callable[[], object]) -> Timer:
    work()
    count = batch_size(captured(work, 1))
    timer = wall_timer(captured(work, count))
    return lambda: timer() / count


def adam(size: int, _steps: int) -> Timer:
    p = torch.rand(size, device="cuda", requires_grad=True)
    p.grad = torch.rand(size, device="cuda")
    return graph_timer(torch.optim.AdamW([p], weight_decay=0.5, fused=True, capturable=True).step)


def stream(name: str, size: int) -> Timer:
    """Each call is waited for, as ours are."""
    a, b, c = (torch.full((size,), value, dtype=torch.float64, device="cuda") for value in (0.1, 0.2, 0.3))
    kernels: dict[str, Callable[[], object]] = {
        "copy": lambda: c.copy_(a),
        "mul": lambda: torch.mul(c, 0.4, out=b),
        "add": lambda: torch.add(a, b, out=c),
        "triad": lambda: torch.add(b, c, alpha=0.4, out=a),
        "dot": lambda: torch.dot(a, b).item(),
    }
    return wall_timer(lambda: (kernels[name](), torch.cuda.synchronize()))


def transfer(size: int, direction: str, pinned: bool) -> Timer:
    """Moves `size` bytes each way that `direction` names, and computes nothing."""
    on_host = [torch.ones(size // 4, pin_memory=pinned) for _ in range(2)]
    on_device = [torch.ones(size // 4, device="cuda") for _ in range(2)]
    up = (torch.cuda.Stream(), on_device[0], on_host[0])
    down = (torch.cuda.Stream(), on_host[1], on_device[1])
    copies = {"to-device": [up], "from-device": [down], "both-ways": [up, down]}[direction]

    def move() -> None:
        for queue, to, source in copies:
            with torch.cuda.stream(queue):
                to.copy_(source, non_blocking=True)
        torch.cuda.synchronize()

    return wall_timer(move)


def gemm(shape: Shape, precision: str) -> Timer:
    m, k, n = shape
    dtype = torch.float64 if precision == "f64" else torch.float32
    a, b, c = (torch.rand(size, device="cuda", dtype=dtype) for size in ((m, k), (k, n), (m, n)))
    return graph_timer(lambda: torch.mm(a, b, out=c))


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
