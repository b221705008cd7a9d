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

// `turns` has a cosine and a sine for each pair. `terms` has a bias for each column, and then a gain for each.
INLINE void finish_ROTATION(ROTATION_PARAMETERS, const uint row, const uint column, const float8 sums, const float row_squares,
                            const float head_squares) {
    const uint chunk = column / 8, head = chunk / HEAD_CHUNKS, own_position = position + row % TOKENS;
    const float factor = inverse_rms(row_squares, HIDDEN);
    float8 values = sums * factor;
    if (HAS_BIAS) values += terms[chunk];
    if (head < HEADS + KV_HEADS) {
        if (HAS_HEAD_NORM) values *= inverse_rms(head_squares * factor * factor, HEAD_SIZE) * terms[QKV_COLUMNS / 8 + chunk];
        const float8 turn = turns[(size_t)(own_position - DEPTH) * HEAD_CHUNKS + chunk % HEAD_CHUNKS];
        values = values * turn.s00224466 + values.s10325476 * turn.s11335577 * (float8)(-1, 1, -1, 1, -1, 1, -1, 1);
    }
    if (head < HEADS) queries[(size_t)row * (HEADS * HEAD_CHUNKS) + chunk] = narrow_chunk(values);
    else cache[cached_at(row / TOKENS, head - HEADS, own_position) + chunk % HEAD_CHUNKS] = narrow_chunk(values);
}

INLINE void finish_RESIDUAL(RESIDUAL_PARAMETERS, const uint row, const uint column, const float8 sums, const float row_squares,
                            const float head_squares) {
    const size_t at = (size_t)row * (HIDDEN / 8) + column / 8;
    const uint4 updated = narrow_chunk(widen_chunk(hidden[at]) + sums);
    hidden[at] = updated;
    scaled[at] = narrow_chunk(widen_chunk(updated) * gain[column / 8]);
}

// The product's columns are a gate and its value by turns.
INLINE void finish_GATE(GATE_PARAMETERS, const uint row, const uint column, const float8 sums, const float row_squares,
                        const float head_squares) {
    const float8 values = sums * inverse_rms(row_squares, HIDDEN);
    const float4 gate = values.even, exponent = -M_LOG2E_F * gate;
    const float4 products = gate / (1 + EXP2(4, exponent < 126 ? exponent : 126)) * values.odd;
    gated[(size_t)row * (INNER / 4) + column / 8] = narrow_chunk((float8)(products, products)).lo;
}

#ifdef EPILOGUE
#define EPILOGUE_PARAMETERS JOIN(EPILOGUE, _PARAMETERS)
#define EPILOGUE_ARGUMENTS JOIN(EPILOGUE, _ARGUMENTS)

INLINE float row_share(EPILOGUE_PARAMETERS, const uint row, const uint part, const uint parts) {
    return NORMALISES ? squares(hidden + (size_t)row * (HIDDEN / 8), HIDDEN / 8, part, parts) : 0;
}

// A head's norm needs all of the head, so a model that has one does not fuse the rotation.
INLINE void finish(EPILOGUE_PARAMETERS, const uint row, const uint column, const float8 sums, const float row_total) {
    JOIN(finish_, EPILOGUE)(EPILOGUE_ARGUMENTS, row, column, sums, row_total, 0);
}
#endif
