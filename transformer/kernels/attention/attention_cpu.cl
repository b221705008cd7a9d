// Attention for many queries on a CPU; follows tasks.cl and cpu_queue.cl. A vector has the same entry of WIDTH rows, so the
// softmax needs no sum across lanes. Both products are one micro-kernel, which broadcasts the entries of four keys, or four
// entries of each value.

#define VECTORS (ATTENTION_ROWS / WIDTH)
#define TILE_KEYS 64

// Adds scalars[i][j] x vectors[j] to sums[i], for four of i and `count` of j.
INLINE void multiply_add(vector sums[4][VECTORS], const float *scalars, const int i_pitch, const int j_pitch,
                         const vector vectors[][VECTORS], const int count) {
    UNROLLED_BY(2) for (int j = 0; j < count; j++)
        UNROLLED (int i = 0; i < 4; i++)
            UNROLLED (int v = 0; v < VECTORS; v++) sums[i][v] = FMA((vector)scalars[i * i_pitch + j * j_pitch], vectors[j][v], sums[i][v]);
}

// What lies past the last key may be NaN, so that key stands in for it.
INLINE void widen_tile(float8 *tile, global const uint4 *from, const uint first, const uint count, const uint end) {
    for (uint key = 0; key < count; key++) {
        global const ushort8 *own = (global const ushort8 *)from + (size_t)min(first + key, end - 1) * HEAD_CHUNKS;
        UNROLLED (int chunk = 0; chunk < HEAD_CHUNKS; chunk++) tile[key * HEAD_CHUNKS + chunk] = as_float8(convert_uint8(own[chunk]) << 16);
    }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void attend(global const uint4 *restrict queries, global const uint4 *restrict cache, global Result *restrict result, global uint *taken,
            const uint position) {
    union {
        vector vectors[HEAD_SIZE][VECTORS];
        float entries[HEAD_SIZE][ATTENTION_ROWS];
    } transposed, sums;
    union {
        float8 chunks[TILE_KEYS * HEAD_CHUNKS];
        float entries[TILE_KEYS * HEAD_SIZE];
    } tile;
    union {
        vector vectors[VECTORS];
        float entries[ATTENTION_ROWS];
    } largest, total, ends;
    vector weights[TILE_KEYS][VECTORS], earlier[VECTORS], held[4][VECTORS];

    Queue queue = open_queue(taken, 1, TASKS, 1);
    while (take_chunk(&queue)) {
        const Task task = task_of(queue.chunk, position, TILE_KEYS);
        for (uint row = 0; row < ATTENTION_ROWS; row++) {
            global const ushort *query = (global const ushort *)(queries + query_of(task, row) * HEAD_CHUNKS);
            for (int e = 0; e < HEAD_SIZE; e++) transposed.entries[e][row] = as_float((uint)query[e] << 16) * SCORE_SCALE;
            largest.entries[row] = NO_SCORE, total.entries[row] = 0, ends.entries[row] = END_OF_KEYS(task, position, row);
        }
        for (int e = 0; e < HEAD_SIZE * VECTORS; e++) sums.vectors[e / VECTORS][e % VECTORS] = 0;

        for (uint first = task.first_key; first < task.end_key; first += TILE_KEYS) {
            const uint count = min((uint)TILE_KEYS, (task.end_key - first + 3) / 4 * 4);
            widen_tile(tile.chunks, KEYS_OF(task, cache), first, count, task.end_key);
            for (uint key = 0; key < count; key += 4) {
                UNROLLED (int e = 0; e < 4 * VECTORS; e++) held[e / VECTORS][e % VECTORS] = 0;
                multiply_add(held, tile.entries + key * HEAD_SIZE, HEAD_SIZE, 1, transposed.vectors, HEAD_SIZE);
                UNROLLED (int i = 0; i < 4; i++)
                    UNROLLED (int v = 0; v < VECTORS; v++) weights[key + i][v] = (float)(first + key + i) < ends.vectors[v] ? held[i][v] : -INFINITY;
            }
            for (int v = 0; v < VECTORS; v++) {
                vector best = largest.vectors[v], added = 0;
                for (uint key = 0; key < count; key++) best = LARGER(weights[key][v], best);
                for (uint key = 0; key < count; key++) added += weights[key][v] = EXP2(WIDTH, weights[key][v] - best);
                earlier[v] = EXP2(WIDTH, largest.vectors[v] - best);
                largest.vectors[v] = best, total.vectors[v] = total.vectors[v] * earlier[v] + added;
            }
            widen_tile(tile.chunks, VALUES_OF(task, cache), first, count, task.end_key);
            for (int top = 0; top < HEAD_SIZE; top += 4) {
                UNROLLED (int i = 0; i < 4; i++)
                    UNROLLED (int v = 0; v < VECTORS; v++) held[i][v] = sums.vectors[top + i][v] * earlier[v];
                multiply_add(held, tile.entries + top, 1, HEAD_SIZE, weights, count);
                UNROLLED (int e = 0; e < 4 * VECTORS; e++) sums.vectors[top + e / VECTORS][e % VECTORS] = held[e / VECTORS][e % VECTORS];
            }
        }

        for (uint row = 0; row < ATTENTION_ROWS; row++)
            for (uint chunk = 0; chunk < HEAD_CHUNKS; chunk++) {
#define TWO(e) sums.entries[8 * chunk + e][row], sums.entries[8 * chunk + e + 1][row]
                write_chunk(result, task, row, chunk, (float8)(TWO(0), TWO(2), TWO(4), TWO(6)), largest.entries[row], total.entries[row]);
            }
    }
}
