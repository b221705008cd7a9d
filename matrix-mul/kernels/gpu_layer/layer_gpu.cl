// A layer on a GPU's vector units; follows gpu_words.cl. A work-group owns TILE_M x TILE_N of C, and a work-item
// ITEM_M x ITEM_N of that, in quads that lie a group apart. Entries are widened on their way into local memory, so
// the narrow matrices are read just as they are.
//
// TILE_K        the words of k in a stage
// WHOLE_QUADS   k is a multiple of a quad, so that rows are aligned
// SPLIT_K       dimension 1 splits k, and each split leaves its sums for `reduce_splits`

#define ITEMS_M (TILE_M / ITEM_M)
#define ITEMS_N (TILE_N / ITEM_N)
#define GROUP (ITEMS_M * ITEMS_N)
#define ACROSS (TILE_K / 4)
#define LOADS(rows) (((rows) * ACROSS + GROUP - 1) / GROUP)
#define HAS(rows, quad) ((rows) * ACROSS % GROUP == 0 || (quad) < (rows) * ACROSS)
// A's words come first in each row of a stage. The padding spreads the transposing stores over the banks.
#define PITCH (TILE_M + TILE_N + 4)
#define STAGE_WORDS (TILE_K * PITCH)
#define STAGE_ENTRIES (ACROSS * QUAD_ENTRIES)

INLINE Quad read_quad(global const Input *row, const uint first, const uint k) {
    if (WHOLE_QUADS) return first < k ? *(global const Quad *)(row + first) : (Quad)0;
#define ENTRY(e) (first + (e) < k ? row[first + (e)] : (Input)0)
#if FORMAT == INT8
#define WORD(word) as_uint((char4)(ENTRY(4 * word), ENTRY(4 * word + 1), ENTRY(4 * word + 2), ENTRY(4 * word + 3)))
#else
#define WORD ENTRY
#endif
    return (Quad)(WORD(0), WORD(1), WORD(2), WORD(3));
}

// Rows past the edge repeat the last one, and their sums are never written.
#define FETCH(held, matrix, first_row, rows, tile_rows, depth)                                                   \
    UNROLLED (uint load = 0, quad = id; load < LOADS(tile_rows); load++, quad += GROUP)                          \
        if (HAS(tile_rows, quad))                                                                                \
            held[load] = read_quad(matrix + (size_t)min(first_row + quad / ACROSS, rows - 1) * k,                \
                                   (depth) + quad % ACROSS * QUAD_ENTRIES, end_k)

#define STASH(held, to, tile_rows)                                                                               \
    UNROLLED (uint load = 0, quad = id; load < LOADS(tile_rows); load++, quad += GROUP)                          \
        if (HAS(tile_rows, quad)) {                                                                              \
            uint words[4];                                                                                       \
            spread(words, words_of(held[load]));                                                                 \
            UNROLLED (int e = 0; e < 4; e++) (to)[(quad % ACROSS * 4 + e) * PITCH + quad / ACROSS] = words[e];   \
        }

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(global const Input *restrict a, global const Input *restrict b, global Output *restrict c,
          global Sum *restrict workspace, const uint m, const uint k, const uint n, const uint split_depth) {
    local uint4 storage[2 * STAGE_WORDS / 4];
    const uint id = get_local_id(0) % GROUP, tiles_n = (n + TILE_N - 1) / TILE_N;
    const uint first_row = (uint)get_group_id(0) / tiles_n * TILE_M, first_column = (uint)get_group_id(0) % tiles_n * TILE_N;
    const uint first_k = get_group_id(1) * split_depth, end_k = min(k, first_k + split_depth);
    // A warp covers 4 x 8 items where it can, so that more of its reads are of the same place.
    const uint lanes_n = ITEMS_N < 8 ? ITEMS_N : 8;
    const uint item_row = id / lanes_n % ITEMS_M, item_column = id / (lanes_n * ITEMS_M) * lanes_n + id % lanes_n;

    Sum sums[ITEM_M][ITEM_N];
    UNROLLED (int e = 0; e < ITEM_M * ITEM_N; e++) sums[e / ITEM_N][e % ITEM_N] = 0;
    Quad held_a[LOADS(TILE_M)], held_b[LOADS(TILE_N)];
    FETCH(held_a, a, first_row, m, TILE_M, first_k);
    FETCH(held_b, b, first_column, n, TILE_N, first_k);
    // No split is empty. Saying so leaves no branch around the loop's barrier, which PoCL 5.0 miscompiles.
    _Pragma("unroll 1") for (uint depth = first_k, stage = 0; depth == first_k || depth < end_k; depth += STAGE_ENTRIES) {
        STASH(held_a, (local uint *)storage + stage, TILE_M)
        STASH(held_b, (local uint *)storage + stage + TILE_M, TILE_N)
        barrier(CLK_LOCAL_MEM_FENCE);
        FETCH(held_a, a, first_row, m, TILE_M, depth + STAGE_ENTRIES);
        FETCH(held_b, b, first_column, n, TILE_N, depth + STAGE_ENTRIES);
        UNROLLED_BY(STEP_UNROLL) for (int step = 0; step < TILE_K; step++) {
            const uint line = (stage + step * PITCH) / 4;
            uint of_a[ITEM_M], of_b[ITEM_N];
            UNROLLED (int q = 0; q < ITEM_M / 4; q++) spread(of_a + 4 * q, storage[line + q * ITEMS_M + item_row]);
            UNROLLED (int q = 0; q < ITEM_N / 4; q++) spread(of_b + 4 * q, storage[line + TILE_M / 4 + q * ITEMS_N + item_column]);
            // Turning back at the end of each row reuses an operand, which spares a register read.
            UNROLLED (int i = 0; i < ITEM_M; i++)
                UNROLLED (int turn = 0; turn < ITEM_N; turn++) {
                    const int j = i % 2 ? ITEM_N - 1 - turn : turn;
                    sums[i][j] = accumulate(sums[i][j], of_a[i], of_b[j]);
                }
        }
        stage ^= STAGE_WORDS;
    }

    UNROLLED (int i = 0; i < ITEM_M; i++)
        UNROLLED (int j = 0; j < ITEM_N; j += 4) {
            const uint row = first_row + (i / 4 * ITEMS_M + item_row) * 4 + i % 4;
            const uint column = first_column + (j / 4 * ITEMS_N + item_column) * 4;
            const size_t at = (size_t)row * n + column;
            const Sum *four = sums[i] + j;
            if (row >= m || column >= n) continue;
            if (!SPLIT_K && n % 4 == 0) {
                *(global JOIN(OUTPUT, 4) *)(c + at) = (JOIN(OUTPUT, 4))(narrow(four[0]), narrow(four[1]), narrow(four[2]), narrow(four[3]));
                continue;
            }
            UNROLLED (int e = 0; e < 4; e++) {
                if (column + e >= n) continue;
                if (SPLIT_K) workspace[get_group_id(1) * m * n + at + e] = four[e];
                else c[at + e] = narrow(four[e]);
            }
        }
}

kernel void reduce_splits(global const Sum *restrict workspace, global Output *restrict c, const ulong elements, const uint split_count) {
    const size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (i >= elements) return;
    Sum total = 0;
    for (uint split = 0; split < split_count; split++) total += workspace[split * elements + i];
    c[i] = narrow(total);
}
