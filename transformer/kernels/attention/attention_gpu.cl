// Attention on a GPU's vector units; follows tasks.cl. A work-item has a quad of four rows, and is one of that quad's LANES.
// For the scores it takes ITEM_KEYS of a tile's keys. For the sums it takes one chunk of the head, and one of SLICES slices of
// the tile's values. The queries and the weights pass through local memory; keys and values are read where they lie.
//
// CHUNK_LANES   the least power of two that is no less than HEAD_CHUNKS

#define QUADS (ATTENTION_ROWS / 4)
#define LANES (ATTENTION_GROUP / QUADS)
#define TILE_KEYS (LANES * ITEM_KEYS)
#define SLICES (LANES / CHUNK_LANES)
// The lanes find their largest scores in two steps, by way of so many.
#define FINALISTS (LANES < 8 ? LANES : 8)

kernel __attribute__((reqd_work_group_size(ATTENTION_GROUP, 1, 1)))
void attend(global const uint4 *restrict queries, global const uint4 *restrict cache, global Result *restrict result, const uint position) {
    // At the end, the slices' sums take the place of the queries.
    local float4 transposed[LARGER(HEAD_SIZE * QUADS, 2 * ATTENTION_GROUP)];
    local float4 weights[TILE_KEYS * QUADS], of_items[ATTENTION_GROUP], finalists[FINALISTS * QUADS];
    const uint id = get_local_id(0) % ATTENTION_GROUP, quad = id % QUADS, lane = id / QUADS;
    const uint chunk = lane % CHUNK_LANES, slice = lane / CHUNK_LANES;
    const Task task = task_of(get_group_id(0), position, TILE_KEYS);
    global const uint4 *keys = KEYS_OF(task, cache), *values = VALUES_OF(task, cache) + min(chunk, HEAD_CHUNKS - 1u);

    for (uint i = id; i < ATTENTION_ROWS * HEAD_CHUNKS; i += ATTENTION_GROUP) {
        const uint row = i % ATTENTION_ROWS, own_chunk = i / ATTENTION_ROWS;
        const float8 query = widen_chunk(queries[query_of(task, row) * HEAD_CHUNKS + own_chunk]) * SCORE_SCALE;
#define STORE_ENTRY(e) ((local float *)transposed)[(8 * own_chunk + e) * ATTENTION_ROWS + row] = query.s##e
        STORE_ENTRY(0), STORE_ENTRY(1), STORE_ENTRY(2), STORE_ENTRY(3), STORE_ENTRY(4), STORE_ENTRY(5), STORE_ENTRY(6), STORE_ENTRY(7);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float4 largest = NO_SCORE, total = 0;
    float8 sums_x = 0, sums_y = 0, sums_z = 0, sums_w = 0;
    uint first = task.first_key;
    // An empty split takes one turn too, since PoCL 5.0 miscompiles barriers in a loop that might not run.
    _Pragma("unroll 1") do {
        float4 scores[ITEM_KEYS], best = largest;
        UNROLLED (int k = 0; k < ITEM_KEYS; k++) scores[k] = 0;
        UNROLLED_BY(CHUNKS_AHEAD) for (int c = 0; c < HEAD_CHUNKS; c++)
            UNROLLED (int k = 0; k < ITEM_KEYS; k++) {
                // What lies past the last key may be NaN, so that key stands in for it.
                const float8 key = widen_chunk(keys[min(first + k * LANES + lane, task.end_key - 1) * HEAD_CHUNKS + c]);
#define ADD_ENTRY(e) scores[k] = FMA(transposed[(8 * c + e) * QUADS + quad], (float4)key.s##e, scores[k])
                ADD_ENTRY(0), ADD_ENTRY(1), ADD_ENTRY(2), ADD_ENTRY(3);
                // Where registers are few, this keeps the compiler from loading all eight entries' queries at once.
                if (CHUNKS_AHEAD == 1) mem_fence(CLK_LOCAL_MEM_FENCE);
                ADD_ENTRY(4), ADD_ENTRY(5), ADD_ENTRY(6), ADD_ENTRY(7);
            }
        UNROLLED (int k = 0; k < ITEM_KEYS; k++) {
            // The causal mask, by the first row that sees the key. That takes fewer registers than each row's last key.
            const int key = first + k * LANES + lane, first_seeing = (key - (int)position) * SHARING - (int)(task.first_row + 4 * quad);
            scores[k] = (key < task.end_key ? first_seeing : 4) <= (int4)(0, 1, 2, 3) ? scores[k] : -INFINITY;
            best = LARGER(best, scores[k]);
        }
        of_items[id] = best;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < FINALISTS) {
            UNROLLED_BY(4) for (int other = 1; other < LANES / FINALISTS; other++) best = LARGER(best, of_items[other * FINALISTS * QUADS + id]);
            finalists[id] = best;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED_BY(4) for (int other = 0; other < FINALISTS; other++) best = LARGER(best, finalists[other * QUADS + quad]);
        const float4 earlier = EXP2(4, largest - best);
        largest = best, total *= earlier;
        sums_x *= earlier.x, sums_y *= earlier.y, sums_z *= earlier.z, sums_w *= earlier.w;
        UNROLLED (int k = 0; k < ITEM_KEYS; k++) {
            const float4 weight = EXP2(4, scores[k] - largest);
            total += weight, weights[k * ATTENTION_GROUP + id] = weight;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED_BY(CHUNKS_AHEAD) for (uint turn = 0; turn < TILE_KEYS / SLICES; turn++) {
            const uint key = turn * SLICES + slice;
            const float8 value = widen_chunk(values[min(first + key, task.end_key - 1) * HEAD_CHUNKS]);
            const float4 weight = weights[key * QUADS + quad];
            sums_x = FMA(value, (float8)weight.x, sums_x), sums_y = FMA(value, (float8)weight.y, sums_y);
            sums_z = FMA(value, (float8)weight.z, sums_z), sums_w = FMA(value, (float8)weight.w, sums_w);
        }
    } while ((first += TILE_KEYS) < task.end_key);

    of_items[id] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    total = 0;
    UNROLLED_BY(4) for (int other = 0; slice == 0 && other < LANES; other++) total += of_items[other * QUADS + quad];
#define FINISH_ROW(row, part)                                                                                            \
    if (SLICES > 1) {                                                                                                    \
        transposed[id] = sums_##part.lo, transposed[ATTENTION_GROUP + id] = sums_##part.hi;                              \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                    \
        for (uint other = id + CHUNK_LANES * QUADS; slice == 0 && other < ATTENTION_GROUP; other += CHUNK_LANES * QUADS) \
            sums_##part += (float8)(transposed[other], transposed[ATTENTION_GROUP + other]);                             \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                    \
    }                                                                                                                    \
    if (slice == 0 && chunk < HEAD_CHUNKS) write_chunk(result, task, 4 * quad + row, chunk, sums_##part, largest.part, total.part)
    FINISH_ROW(0, x);
    FINISH_ROW(1, y);
    FINISH_ROW(2, z);
    FINISH_ROW(3, w);
}
