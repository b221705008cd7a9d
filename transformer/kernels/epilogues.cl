// What follows each of a layer's products in `tuned`, for eight columns of a row; follows decoder.cl. With EPILOGUE, this file
// takes the place of matrix-mul's epilogue.cl, and the work is fused into the product. Otherwise unfused.cl does it.
//
// An RMS norm needs no launch of its own. Its gain is applied where the residual stream is written, to a copy called `scaled`
// that the next product reads. Its factor is the same for a whole row, so it is applied to that product's sums.

#define ROTATION_PARAMETERS global uint4 *queries, global uint4 *cache, global const uint4 *hidden, \
                            global const float8 *turns, global const float8 *terms, const uint position
#define ROTATION_ARGUMENTS queries, cache, hidden, turns, terms, position
#define RESIDUAL_PARAMETERS global uint4 *hidden, global uint4 *scaled, global const float8 *gain
#define RESIDUAL_ARGUMENTS hidden, scaled, gain
#define GATE_PARAMETERS global uint2 *gated, global const uint4 *hidden
#define GATE_ARGUMENTS gated, hidden

typedef struct {
    float8 factors;
    uint4 stream;
} Fetched;

#define FINISH_PARAMETERS const uint row, const uint column, const float8 sums, const float row_squares, const float head_squares, \
                          const Fetched fetched

// `turns` has a cosine and a sine for each pair.
INLINE Fetched fetch_ROTATION(ROTATION_PARAMETERS, const uint row, const uint column) {
    const Fetched fetched = {turns[(size_t)(position + row % TOKENS - DEPTH) * HEAD_CHUNKS + column / 8 % HEAD_CHUNKS], (uint4)0};
    return fetched;
}

// `terms` has a bias for each column, and then a gain for each.
INLINE float finish_ROTATION(ROTATION_PARAMETERS, FINISH_PARAMETERS) {
    const uint chunk = column / 8, head = chunk / HEAD_CHUNKS, own_position = position + row % TOKENS;
    const float factor = inverse_rms(row_squares, HIDDEN);
    float8 values = sums * factor;
    if (HAS_BIAS) values += terms[chunk];
    if (head < HEADS + KV_HEADS) {
        if (HAS_HEAD_NORM) values *= inverse_rms(head_squares * factor * factor, HEAD_SIZE) * terms[QKV_COLUMNS / 8 + chunk];
        const float8 turn = fetched.factors;
        values = values * turn.s00224466 + values.s10325476 * turn.s11335577 * (float8)(-1, 1, -1, 1, -1, 1, -1, 1);
    }
    if (head < HEADS) queries[(size_t)row * (HEADS * HEAD_CHUNKS) + chunk] = narrow_chunk(values);
    else cache[cached_at(row / TOKENS, head - HEADS, own_position) + chunk % HEAD_CHUNKS] = narrow_chunk(values);
    return 0;
}

INLINE Fetched fetch_RESIDUAL(RESIDUAL_PARAMETERS, const uint row, const uint column) {
    const Fetched fetched = {gain[column / 8], hidden[(size_t)row * (HIDDEN / 8) + column / 8]};
    return fetched;
}

INLINE float finish_RESIDUAL(RESIDUAL_PARAMETERS, FINISH_PARAMETERS) {
    const size_t at = (size_t)row * (HIDDEN / 8) + column / 8;
    const uint4 updated = narrow_chunk(widen_chunk(fetched.stream) + sums);
    hidden[at] = updated;
    scaled[at] = narrow_chunk(widen_chunk(updated) * fetched.factors);
    return sum_of_eight(widen_chunk(updated) * widen_chunk(updated));
}

INLINE Fetched fetch_GATE(GATE_PARAMETERS, const uint row, const uint column) {
    Fetched nothing;
    nothing.factors = 0, nothing.stream = 0;
    return nothing;
}

// The product's columns are a gate and its value by turns.
INLINE float finish_GATE(GATE_PARAMETERS, FINISH_PARAMETERS) {
    const float8 values = sums * inverse_rms(row_squares, HIDDEN);
    const float4 gate = values.even, exponent = -M_LOG2E_F * gate;
    const float4 products = DIVIDE(gate, 1 + EXP2(4, exponent < 126 ? exponent : 126)) * values.odd;
    gated[(size_t)row * (INNER / 4) + column / 8] = narrow_chunk((float8)(products, products)).lo;
    return 0;
}

#ifdef EPILOGUE
#define EPILOGUE_PARAMETERS JOIN(EPILOGUE, _PARAMETERS)
#define EPILOGUE_ARGUMENTS JOIN(EPILOGUE, _ARGUMENTS)

#define TOTALS_TILES (!NORMALISES && SQUARED_TILES)

INLINE float row_share(EPILOGUE_PARAMETERS, const uint row, const uint part, const uint parts) {
    if (!NORMALISES) return 0;
    if (!SQUARED_TILES) return squares(hidden + (size_t)row * (HIDDEN / 8), HIDDEN / 8, part, parts);
    float share = 0;
    UNROLLED (uint first = 0; first < SQUARED_TILES; first += parts)
        if (SQUARED_TILES % parts == 0 || first + part < SQUARED_TILES) share += TILE_SQUARES(hidden, row)[first + part];
    return share;
}

INLINE Fetched fetch(EPILOGUE_PARAMETERS, const uint row, const uint column) { return JOIN(fetch_, EPILOGUE)(EPILOGUE_ARGUMENTS, row, column); }

// A head's norm needs all of the head, so a model that has one does not fuse the rotation.
INLINE float finish(EPILOGUE_PARAMETERS, const uint row, const uint column, const float8 sums, const float row_total, const Fetched fetched) {
    return JOIN(finish_, EPILOGUE)(EPILOGUE_ARGUMENTS, row, column, sums, row_total, 0, fetched);
}

INLINE void finish_tile(EPILOGUE_PARAMETERS, const uint row, const uint tile, const float total) { TILE_SQUARES(hidden, row)[tile] = total; }
#endif
