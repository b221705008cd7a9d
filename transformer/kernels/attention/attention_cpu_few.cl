// Attention for a few queries on a CPU, where reading the cache takes the time; follows tasks.cl and cpu_queue.cl. A vector is
// WIDTH neighbouring entries of a head.

#define VECTORS (HEAD_SIZE / WIDTH)
#define TILE_KEYS 32
#define WIDENED_AT(chunks, v) JOIN(as_float, WIDTH)(JOIN(convert_uint, WIDTH)(((global const JOIN(ushort, WIDTH) *)(chunks))[v]) << 16)

#if WIDTH == 16
#define SUM_OF(vector) sum_of_eight((vector).lo + (vector).hi)
#else
#define SUM_OF sum_of_eight
#endif

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void attend(global const uint4 *restrict queries, global const uint4 *restrict cache, global Result *restrict result, global uint *taken,
            const uint position) {
    vector scaled[ATTENTION_ROWS][VECTORS];
    union {
        vector vectors[VECTORS];
        float8 chunks[HEAD_CHUNKS];
    } sums[ATTENTION_ROWS];
    union {
        vector vectors[TILE_KEYS / WIDTH];
        float entries[TILE_KEYS];
    } weights[ATTENTION_ROWS];
    float largest[ATTENTION_ROWS], total[ATTENTION_ROWS];

    Queue queue = open_queue(taken, 1, TASKS, 1);
    while (take_chunk(&queue)) {
        const Task task = task_of(queue.chunk, position, TILE_KEYS);
        global const uint4 *keys = KEYS_OF(task, cache), *values = VALUES_OF(task, cache);
        for (uint row = 0; row < ATTENTION_ROWS; row++) {
            largest[row] = NO_SCORE, total[row] = 0;
            for (int v = 0; v < VECTORS; v++)
                scaled[row][v] = WIDENED_AT(queries + query_of(task, row) * HEAD_CHUNKS, v) * SCORE_SCALE, sums[row].vectors[v] = 0;
        }
        for (size_t first = task.first_key; first < task.end_key; first += TILE_KEYS) {
            const uint count = min((uint)TILE_KEYS, task.end_key - (uint)first);
            for (size_t key = first; key < first + count; key++) {
                UNROLLED (int chunk = 0; chunk < HEAD_CHUNKS; chunk += 4)
                    FETCH_AHEAD(keys + (key + TILE_KEYS) * HEAD_CHUNKS + chunk, 2), FETCH_AHEAD(values + key * HEAD_CHUNKS + chunk, 3);
                UNROLLED (int row = 0; row < ATTENTION_ROWS; row++) {
                    vector terms = 0;
                    UNROLLED (int v = 0; v < VECTORS; v++) terms = FMA(WIDENED_AT(keys + key * HEAD_CHUNKS, v), scaled[row][v], terms);
                    weights[row].entries[key - first] = SUM_OF(terms);
                }
            }
            for (uint row = 0; row < ATTENTION_ROWS; row++) {
                const uint end = END_OF_KEYS(task, position, row);
                float best = largest[row];
                for (uint key = 0; key < TILE_KEYS; key++) {
                    if (first + key >= end) weights[row].entries[key] = -INFINITY;
                    best = LARGER(weights[row].entries[key], best);
                }
                const float earlier = EXP2(4, (float4)(largest[row] - best)).x;
                vector added = 0, held[VECTORS];
                UNROLLED (int v = 0; v < TILE_KEYS / WIDTH; v++) added += weights[row].vectors[v] = EXP2(WIDTH, weights[row].vectors[v] - best);
                largest[row] = best, total[row] = total[row] * earlier + SUM_OF(added);
                UNROLLED (int v = 0; v < VECTORS; v++) held[v] = sums[row].vectors[v] * earlier;
                for (uint key = 0; key < count; key++)
                    UNROLLED (int v = 0; v < VECTORS; v++)
                        held[v] = FMA(WIDENED_AT(values + (first + key) * HEAD_CHUNKS, v), (vector)weights[row].entries[key], held[v]);
                UNROLLED (int v = 0; v < VECTORS; v++) sums[row].vectors[v] = held[v];
            }
        }
        for (uint row = 0; row < ATTENTION_ROWS; row++)
            for (uint chunk = 0; chunk < HEAD_CHUNKS; chunk++) write_chunk(result, task, row, chunk, sums[row].chunks[chunk], largest[row], total[row]);
    }
}
