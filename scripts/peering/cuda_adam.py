"""Adam in CUDA by our own method: state in registers, a table of corrections and a fast reciprocal root."""

from __future__ import annotations

import cupy
import numpy as np

from peering.cases import Timer
from peering.clock import queued_timer

SOURCE = r"""
extern "C" __global__ void adam(float4 *__restrict__ p_all, float4 *__restrict__ m_all, float4 *__restrict__ v_all,
                                const float4 *__restrict__ g_all, const float2 *__restrict__ bias, int steps,
                                float beta1, float beta2, float step_size, float decay) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    union Four { float4 all; float at[4]; } p{p_all[i]}, m{m_all[i]}, v{v_all[i]}, g{g_all[i]}, to_m, to_v;
    for (int e = 0; e < 4; e++) {
        const float s = g.at[e] / 256.0f;
        to_m.at[e] = (1.0f - beta1) * s, to_v.at[e] = (1.0f - beta2) * s * s;
    }
#pragma unroll 8
    for (int t = 0; t < steps; t++) {
        const float2 row = bias[t];
        for (int e = 0; e < 4; e++) {
            m.at[e] = fmaf(beta1, m.at[e], to_m.at[e]);
            v.at[e] = fmaf(beta2, v.at[e], to_v.at[e]);
            const float root = rsqrtf(fmaf(v.at[e], row.x, row.y));
            p.at[e] = fmaf(-step_size, fmaf(m.at[e], root, decay * p.at[e]), p.at[e]);
        }
    }
    p_all[i] = p.all, m_all[i] = m.all, v_all[i] = v.all;
}
"""
GROUP = 128


def adam(size: int, steps: int) -> Timer:
    if not cupy.cuda.is_available():
        raise ImportError("CuPy sees no CUDA device")
    kernel = cupy.RawKernel(SOURCE, "adam", options=("--use_fast_math",))
    first, second = (1 - beta ** np.arange(1, steps + 1) for beta in (0.9, 0.999))
    bias = cupy.asarray(np.stack([first**2 / second, 1e-10 * first**2], axis=1), dtype=cupy.float32)
    arrays = [cupy.random.random(size, dtype=cupy.float32) for _ in range(4)]
    arguments = (*arrays, bias, cupy.int32(steps), *map(cupy.float32, (0.9, 0.999, 1e-3, 0.5)))
    return queued_timer(
        lambda: kernel((size // 4 // GROUP,), (GROUP,), arguments), cupy.cuda.Device().synchronize
    )
