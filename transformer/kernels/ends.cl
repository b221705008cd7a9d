// The kernels before the first layer and after the last, which both variants use; follows decoder.cl. A work-group of
// ROW_GROUP items takes a row.

#define ROW_KERNEL kernel __attribute__((reqd_work_group_size(ROW_GROUP, 1, 1)))

INLINE float group_sum(local float *shares, const float own) {
    const uint id = get_local_id(0);
    shares[id] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint step = ROW_GROUP / 2; step > 0; step /= 2) {
        if (id < step) shares[id] += shares[id + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return shares[0];
}

// With GENERATES, each pass but the first takes the tokens that the one before it chose. `scaled` is as epilogues.cl has it.
ROW_KERNEL void embed(global uint4 *restrict hidden, global uint4 *restrict scaled, global const uint4 *restrict embedding,
                      global const float8 *restrict gain, global const uint *restrict prompt, global const uint *restrict chosen,
                      const uint position) {
    const size_t row = get_group_id(0), step = (size_t)(position - DEPTH + row % TOKENS) * SEQUENCES + row / TOKENS;
    const uint token = GENERATES && position > DEPTH ? chosen[step - SEQUENCES] : prompt[step];
    for (uint chunk = get_local_id(0); chunk < HIDDEN / 8; chunk += ROW_GROUP) {
        const uint4 own = embedding[token % EMBEDDING_ROWS * (HIDDEN / 8) + chunk];
        hidden[row * (HIDDEN / 8) + chunk] = own;
        scaled[row * (HIDDEN / 8) + chunk] = narrow_chunk(widen_chunk(own) * gain[chunk]);
    }
#if SQUARED_TILES
    local float shares[ROW_GROUP];
    const float total = group_sum(shares, squares(embedding + token % EMBEDDING_ROWS * (HIDDEN / 8), HIDDEN / 8, get_local_id(0), ROW_GROUP));
    for (uint tile = get_local_id(0); tile < SQUARED_TILES; tile += ROW_GROUP) TILE_SQUARES(hidden, row)[tile] = tile == 0 ? total : 0;
#endif
}

// The RMS norm of the last of every `stride` rows.
ROW_KERNEL void normalise(global uint4 *restrict normalised, global const uint4 *restrict hidden, global const float8 *restrict gain,
                          const uint stride) {
    local float shares[ROW_GROUP];
    global const uint4 *row = hidden + (get_group_id(0) * stride + stride - 1) * (HIDDEN / 8);
    const float factor = inverse_rms(group_sum(shares, squares(row, HIDDEN / 8, get_local_id(0), ROW_GROUP)), HIDDEN);
    for (uint chunk = get_local_id(0); chunk < HIDDEN / 8; chunk += ROW_GROUP)
        normalised[get_group_id(0) * (HIDDEN / 8) + chunk] = narrow_chunk(widen_chunk(row[chunk]) * factor * gain[chunk]);
}

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

// Greedy sampling: each sequence takes the first of its largest logits.
ROW_KERNEL void choose(global uint *restrict chosen, global const uint4 *restrict logits, const uint chunks, const uint position) {
    local float bests[ROW_GROUP];
    local uint places[ROW_GROUP];
    const uint id = get_local_id(0);
    global const uint4 *row = logits + get_group_id(0) * chunks;
    float best = -INFINITY;
    uint place = 0;
    UNROLLED_BY(4) for (uint chunk = id; chunk < chunks; chunk += ROW_GROUP) {
        const float8 eight = widen_chunk(row[chunk]);
        const float4 four = LARGER(eight.lo, eight.hi);
        const float2 two = LARGER(four.lo, four.hi);
        if (LARGER(two.x, two.y) > best) best = LARGER(two.x, two.y), place = chunk;
    }
    bests[id] = best, places[id] = place;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint step = ROW_GROUP / 2; step > 0; step /= 2) {
        if (id < step && (bests[id + step] > bests[id] || (bests[id + step] == bests[id] && places[id + step] < places[id])))
            bests[id] = bests[id + step], places[id] = places[id + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (id > 0) return;
    uint token = 8 * places[0];
    while (token % 8 < 7 && as_float((uint)((global const ushort *)row)[token] << 16) != bests[0]) token++;
    chosen[(size_t)(position - DEPTH + TOKENS - 1) * SEQUENCES + get_group_id(0)] = token;
}
