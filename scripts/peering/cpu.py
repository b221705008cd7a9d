"""NumPy's versions of the kernels."""

from __future__ import annotations

import numpy as np

from peering.cases import Timer
from peering.clock import queued_timer, wall_timer
from peering.shapes import Shape

RANDOM = np.random.default_rng(1)


def adam(size: int, steps: int) -> Timer:
    p, m, v, g = RANDOM.random((4, size), np.float32)

    def launch() -> None:
        s = g / 256
        for t in range(1, steps + 1):
            m[:] = 0.9 * m + 0.1 * s
            v[:] = 0.999 * v + 0.001 * s * s
            p[:] -= 1e-3 * (m / (1 - 0.9**t) / np.sqrt(v / (1 - 0.999**t) + 1e-10) + 0.5 * p)

    return wall_timer(launch)


def transform(size: int) -> Timer:
    mu = 0.995 * np.exp(2j * np.pi * np.arange(size) / size)
    blocks = np.array_split((mu / 2 - mu**2 / 4).astype(np.complex64), size // 16384)

    def run() -> None:
        # Blocks this small stay in the cache through all of their rounds.
        for c in blocks:
            z = np.zeros_like(c)
            for _ in range(512):
                np.add(np.square(z, out=z), c, out=z)

    return wall_timer(run)


def gemm(shape: Shape, precision: str) -> Timer:
    m, k, n = shape
    a, b, c = (RANDOM.random(size).astype(f"float{precision[1:]}") for size in ((m, k), (k, n), (m, n)))
    return queued_timer(lambda: np.matmul(a, b, out=c), lambda: None)
