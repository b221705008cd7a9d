// What the fused attention kernels share; follows decoder.cl. Each is FlashAttention (Dao and others, 2022): it goes through
// the keys a tile at a time, and rescales its sums whenever a query's largest score rises. Scores are in powers of two.
//
// The queries that share a head of keys are rows, by token and then by head. A task is ATTENTION_ROWS of those, for one of
// ATTENTION_SPLITS splits of the keys. With several splits, they are merged afterwards.

#define QUERY_ROWS (TOKENS * SHARING)
#define ROW_TILES ((QUERY_ROWS + ATTENTION_ROWS - 1) / ATTENTION_ROWS)
#define TASKS (ROW_TILES * SEQUENCES * KV_HEADS * ATTENTION_SPLITS)
#define SCORE_SCALE (M_LOG2E_F * rsqrt((float)HEAD_SIZE))
// Below every score, and finite, so that a row with no key yet makes no NaN.
#define NO_SCORE -1e30f
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

typedef struct {
    uint sequence, kv_head, first_row, split, first_key, end_key;
} Task;

// The last rows have the most keys, and so come first. A split is whole tiles of `tile_keys`, and may be empty.
INLINE Task task_of(const uint index, const uint position, const uint tile_keys) {
    const uint split = index % ATTENTION_SPLITS, head = index / ATTENTION_SPLITS % (SEQUENCES * KV_HEADS);
    const uint first_row = (ROW_TILES - 1 - index / (ATTENTION_SPLITS * SEQUENCES * KV_HEADS)) * ATTENTION_ROWS;
    const uint seen = position + (min(first_row + ATTENTION_ROWS, (uint)QUERY_ROWS) - 1) / SHARING + 1;
    const uint each = (seen + ATTENTION_SPLITS * tile_keys - 1) / (ATTENTION_SPLITS * tile_keys) * tile_keys;
    const Task task = {head / KV_HEADS, head % KV_HEADS, first_row, split, split * each, min(seen, split * each + each)};
    return task;
}

// The causal mask: the end of the keys that one of a task's rows sees.
#define END_OF_KEYS(task, position, row) min((position) + ((task).first_row + (row)) / SHARING + 1, (task).end_key)

#define KEYS_OF(task, cache) ((cache) + cached_at((task).sequence, (task).kv_head, 0))
#define VALUES_OF(task, cache) ((cache) + cached_at((task).sequence, KV_HEADS + (task).kv_head, 0))

// Rows past the edge repeat the last one, and are never written.
INLINE size_t query_of(const Task task, const uint row) {
    const uint own = min(task.first_row + row, (uint)QUERY_ROWS - 1);
    return ((size_t)task.sequence * TOKENS + own / SHARING) * HEADS + task.kv_head * SHARING + own % SHARING;
}

#if ATTENTION_SPLITS == 1
typedef uint4 Result;

INLINE void write_chunk(global Result *attended, const Task task, const uint row, const uint chunk, const float8 sums,
                        const float largest, const float total) {
    if (task.first_row + row < QUERY_ROWS) attended[query_of(task, row) * HEAD_CHUNKS + chunk] = narrow_chunk(sums * (1 / total));
}
#else
// A split leaves its sums as they are, and after them their largest score and the total of their weights.
typedef float8 Result;

INLINE void write_chunk(global Result *splits, const Task task, const uint row, const uint chunk, const float8 sums,
                        const float largest, const float total) {
    if (task.first_row + row >= QUERY_ROWS) return;
    global Result *own = splits + (query_of(task, row) * ATTENTION_SPLITS + task.split) * (HEAD_CHUNKS + 1);
    own[chunk] = sums;
    if (chunk == 0) *(global float2 *)(own + HEAD_CHUNKS) = (float2)(largest, total);
}

INLINE uint4 merged(global const Result *splits, const size_t query, const uint chunk) {
    splits += query * ATTENTION_SPLITS * (HEAD_CHUNKS + 1);
    float largest = NO_SCORE, total = 0;
    float8 sums = 0;
    UNROLLED_BY(SPLITS_AHEAD) for (int split = 0; split < ATTENTION_SPLITS; split++, splits += HEAD_CHUNKS + 1) {
        const float2 own = *(global const float2 *)(splits + HEAD_CHUNKS);
        const float risen = LARGER(largest, own.x), earlier = exp2(largest - risen), weight = exp2(own.x - risen);
        largest = risen, total = total * earlier + own.y * weight, sums = sums * earlier + splits[chunk] * weight;
    }
    return narrow_chunk(sums / total);
}

kernel void merge(global const Result *restrict splits, global uint4 *restrict attended) {
    const size_t id = get_global_id(0);
    if (id < (size_t)SEQUENCES * TOKENS * HEADS * HEAD_CHUNKS) attended[id] = merged(splits, id / HEAD_CHUNKS, id % HEAD_CHUNKS);
}
#endif
