// A work-item takes UNROLL vectors of real parts and as many of imaginary parts through every iteration
// side by side, which hides the latency of each orbit's chain of multiplications.

#define FLOATS (2 * WIDTH * UNROLL)

kernel void transform(global float *data, const ulong input, const ulong output, const ulong count) {
    const size_t first = (get_group_id(0) * get_local_size(0) + get_local_id(0)) * (WIDTH * UNROLL);
    if (first >= count) return;
    global const float *from = data + 2 * (input + first);
    global float *to = data + 2 * (output + first);
    // The last work-item of a block may have less than a full load, which goes through `ragged`.
    const uint floats = 2 * min((ulong)(WIDTH * UNROLL), count - first);
    float ragged[FLOATS];
    if (floats < FLOATS)
        for (uint i = 0; i < FLOATS; i++) ragged[i] = i < floats ? from[i] : 0.0f;

    vector cx[UNROLL], cy[UNROLL], x[UNROLL], y[UNROLL];
    UNROLLED (int u = 0; u < UNROLL; u++) {
        const int at = 2 * WIDTH * u;
        const vector low = floats < FLOATS ? LOAD(ragged + at) : LOAD(from + at);
        const vector high = floats < FLOATS ? LOAD(ragged + at + WIDTH) : LOAD(from + at + WIDTH);
        cx[u] = (vector)(low.even, high.even), cy[u] = (vector)(low.odd, high.odd);
        x[u] = 0.0f, y[u] = 0.0f;
    }

#if PAIRED_ROUNDS
    // Two iterations take seven operations and not eight if the first yields half of y. Powers of two
    // scale exactly, so every iteration's values are the same.
#pragma unroll ROUND_UNROLL
    for (int pair = 0; pair < ROUNDS / 2; pair++) {
        UNROLLED (int u = 0; u < UNROLL; u++) {
            const vector half_y = FMA(x[u], y[u], 0.5f * cy[u]), twice_y = 4.0f * half_y;
            const vector between_x = FMA(x[u], x[u], FMA(-y[u], y[u], cx[u]));
            x[u] = FMA(between_x, between_x, FMA(-twice_y, half_y, cx[u]));
            y[u] = FMA(between_x, twice_y, cy[u]);
        }
    }
#endif
#pragma unroll ROUND_UNROLL
    for (int iteration = PAIRED_ROUNDS ? ROUNDS / 2 * 2 : 0; iteration < ROUNDS; iteration++) {
        UNROLLED (int u = 0; u < UNROLL; u++) {
            const vector rest = FMA(-y[u], y[u], cx[u]);
            y[u] = FMA(x[u] + x[u], y[u], cy[u]);
            x[u] = FMA(x[u], x[u], rest);
        }
    }

    UNROLLED (int u = 0; u < UNROLL; u++) {
        const int at = 2 * WIDTH * u;
        vector low, high;
        low.even = x[u].lo, low.odd = y[u].lo, high.even = x[u].hi, high.odd = y[u].hi;
        if (floats < FLOATS) STORE(low, ragged + at), STORE(high, ragged + at + WIDTH);
        else STORE(low, to + at), STORE(high, to + at + WIDTH);
    }
    if (floats < FLOATS)
        for (uint i = 0; i < floats; i++) to[i] = ragged[i];
}
