"""The plain Adam loop, compiled for CUDA with fast math."""

from __future__ import annotations

import statistics

import cupy

from peering.cases import Timer

SOURCE = r"""
extern "C" __global__ void adam(float *__restrict__ p, float *__restrict__ m, float *__restrict__ v,
                                const float *__restrict__ g, int size, int steps, float b1, float b2) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= size) return;
    for (int t = 1; t <= steps; t++) {
        const float s = g[i] / 256.0f;
        m[i] = b1 * m[i] + (1.0f - b1) * s;
        v[i] = b2 * v[i] + (1.0f - b2) * s * s;
        const float m_hat = m[i] / (1.0f - powf(b1, t)), v_hat = v[i] / (1.0f - powf(b2, t));
        p[i] -= 1e-3f * (m_hat / sqrtf(v_hat + 1e-10f) + 0.5f * p[i]);
    }
}
"""


def adam(size: int, steps: int) -> Timer:
    if not cupy.cuda.is_available():
        raise ImportError("CuPy sees no CUDA device")
    kernel = cupy.RawKernel(SOURCE, "adam", options=("--use_fast_math",))
    arrays = [cupy.random.random(size, dtype=cupy.float32) for _ in range(4)]
    arguments = (*arrays, cupy.int32(size), cupy.int32(steps), cupy.float32(0.9), cupy.float32(0.999))

    def once() -> float:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        kernel(((size + 255) // 256,), (256,), arguments)
        end.record()
        end.synchronize()
        return float(cupy.cuda.get_elapsed_time(start, end)) / 1e3

    once()
    return lambda: statistics.median(once() for _ in range(15))
