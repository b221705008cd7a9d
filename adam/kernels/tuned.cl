// Every step of the update, with the state in registers. A work-item takes SPAN blocks in turn, each
// of UNROLL vectors; the arrays are padded to whole blocks.
//
// Row t of `bias` folds both bias corrections into the denominator, so that m_hat / d is
// m / sqrt(v * x + y) in mode 0 and m / (sqrt(v * x) + y) in mode 1.

// ESTIMATE is a reciprocal square root. With REFINE it may be rough, and one Newton step follows.
#if USE_PTX
INLINE vector estimate(vector value) {
    UNROLLED (int lane = 0; lane < WIDTH; lane++)
        asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(((float *)&value)[lane]));
    return value;
}
#define ESTIMATE(x) estimate(x)
#elif !REFINE
#define ESTIMATE(x) rsqrt(x)
#elif !PORTABLE && WIDTH == 16 && defined(__AVX512F__)
#define ESTIMATE(x) __builtin_ia32_rsqrt14ps512_mask(x, x, 0xffff)
#elif !PORTABLE && WIDTH == 8 && defined(__AVX__)
#define ESTIMATE(x) __builtin_ia32_rsqrtps256(x)
#elif !PORTABLE && WIDTH == 4 && defined(__aarch64__)
// NEON's estimate has only 8 bits, so it takes a step of its own.
INLINE vector estimate(const vector value) {
    vector root, step;
    __asm__("frsqrte %0.4s, %1.4s" : "=w"(root) : "w"(value));
    __asm__("frsqrts %0.4s, %1.4s, %2.4s" : "=w"(step) : "w"(value * root), "w"(root));
    return root * step;
}
#define ESTIMATE(x) estimate(x)
#else
#define ESTIMATE(x) native_rsqrt(x)
#endif

// The Newton step below yields twice the root, and the scalars make up for that.
#define GAIN (REFINE ? 2.0f : 1.0f)

// Returns GAIN * m_hat / d + rest.
INLINE vector add_ratio(const vector m, const vector v, const float2 bias, const vector rest) {
    const vector square = FMA(v, (vector)bias.x, (vector)(MODE == 0 ? bias.y : FLT_MIN));
    const vector root = ESTIMATE(square);
    const vector newton = REFINE ? FMA(-square * root, root, (vector)3.0f) : (vector)1.0f;
    if (MODE == 1) return GAIN * m / FMA(square * root, newton * (1.0f / GAIN), (vector)bias.y) + rest;
    return REFINE ? FMA(m * root, newton, rest) : FMA(m, root, rest);
}

kernel void adam(global vector *restrict p_all, global vector *restrict m_all, global vector *restrict v_all,
                 global const vector *restrict g_all, const ulong blocks, const uint steps,
                 const float beta1, const float beta2, const float scale, const float step_size,
                 const float decay, global const float2 *restrict bias NUMA_QUEUE) {
    const float m_share = (1.0f - beta1) / scale, v_share = (1.0f - beta2) / (scale * scale);
    FOR_EACH_PIECE(piece) for (int turn = 0; turn < SPAN; turn++) {
        const size_t item = piece * get_local_size(0) + get_local_id(0);
        const size_t block = item * SPAN + turn, first = block * UNROLL;
        if (block >= blocks) break;
#if AHEAD
        // The arithmetic below is too long for the core to reach the next block's loads by itself.
        const size_t next = min(block + AHEAD, (size_t)blocks - 1) * UNROLL;
        UNROLLED (int line = 0; line < UNROLL * WIDTH; line += LINE_FLOATS) {
            PREFETCH((global float *)(p_all + next) + line, 3), PREFETCH((global float *)(m_all + next) + line, 3);
            PREFETCH((global float *)(v_all + next) + line, 3), PREFETCH((global const float *)(g_all + next) + line, 3);
        }
#endif
        vector p[UNROLL], m[UNROLL], v[UNROLL], m_inflow[UNROLL], v_inflow[UNROLL];
        UNROLLED (int u = 0; u < UNROLL; u++) {
            const vector g = g_all[first + u];
            p[u] = p_all[first + u], m[u] = m_all[first + u], v[u] = v_all[first + u];
            m_inflow[u] = m_share * g, v_inflow[u] = v_share * g * g;
        }
#pragma unroll STEP_UNROLL
        for (uint t = 0; t < steps; t++) {
            const float2 row = bias[t];
            UNROLLED (int u = 0; u < UNROLL; u++) {
                m[u] = FMA((vector)beta1, m[u], m_inflow[u]);
                v[u] = FMA((vector)beta2, v[u], v_inflow[u]);
                const vector update = add_ratio(m[u], v[u], row, (GAIN * decay) * p[u]);
                p[u] = FMA((vector)(step_size * (-1.0f / GAIN)), update, p[u]);
            }
        }
        UNROLLED (int u = 0; u < UNROLL; u++)
            p_all[first + u] = p[u], m_all[first + u] = m[u], v_all[first + u] = v[u];
    }
}
