// C = A B on any vendor's matrix units; follows wave_tile.cl. A work-group takes one tile of C, for one split of k. K-tiles
// pass through STAGES stages of local memory, and the next are on their way while the waves multiply this one.
//
// M, N, PITCH   the rows of A and of B, and the bytes in each. Those are a multiple of 16, and zeros pad them
// SPLITS        with more than one, each has SPLIT_K_TILES k-tiles, and writes sums of its own for `reduce_splits`
// ASYNC_COPY    k-tiles go straight to local memory by NVIDIA's cp.async, and not through registers
// BAND          tiles go down so many rows of tiles before they go across, so that those in flight share their operands

#define TILES_M ((M + TILE_M - 1) / TILE_M)
#define TILES_N ((N + TILE_N - 1) / TILE_N)
#define K_TILES ((uint)((PITCH + K_TILE_BYTES - 1) / K_TILE_BYTES))
#define STAGE_CHUNKS ((TILE_M + TILE_N) * CHUNKS)
// In each of its copies, a work-group moves one chunk for each work-item. A's copies come first.
#define COPY_ROWS (GROUP / CHUNKS)
#define A_COPIES ((TILE_M + COPY_ROWS - 1) / COPY_ROWS)
#define COPIES (A_COPIES + (TILE_N + COPY_ROWS - 1) / COPY_ROWS)
// A wave's blocks take B's rows in turn, so that a lane ends with BLOCKS_N neighbours in C. This only permutes a row's bits.
#define COLUMN_OF(row) ((row) / WAVE_N * WAVE_N + IN_LANE_ORDER((row) % BLOCK_N) * BLOCKS_N + (row) % WAVE_N / BLOCK_N)

#if PITCH < 1 << 22
typedef uint Offset;
#else
typedef ulong Offset;
#endif

#if SPLITS > 1
typedef Sum Result;
#define FINISHED(sum) (SUM_SCALE * (sum))
#else
typedef Output Result;
#define FINISHED(sum) narrow(SUM_SCALE * (sum))
#endif

// The first rows of a tile.
typedef struct {
    global const uchar *a, *b;
} Operands;

#define IS_A(copy) ((copy) < A_COPIES)
#define FIRST_ROW(copy) ((IS_A(copy) ? (copy) : (copy) - A_COPIES) * COPY_ROWS)

INLINE bool takes_part(const int copy) {
    const int rows = IS_A(copy) ? TILE_M : TILE_N;
    return FIRST_ROW(copy) + COPY_ROWS <= rows || FIRST_ROW(copy) + ITEM / CHUNKS < rows;
}

// All but a work-item's own offset is the same for the group, and so takes none of its registers.
INLINE global const uint4 *source(const Operands operands, const int copy, const uint k_tile) {
    uint first = IS_A(copy) ? FIRST_ROW(copy) : COLUMN_OF(FIRST_ROW(copy)), own = IS_A(copy) ? ITEM / CHUNKS : COLUMN_OF(ITEM / CHUNKS);
    // Where a matrix has fewer rows than a tile, its last one repeats.
    if (IS_A(copy) ? M < TILE_M : N < TILE_N) own = min(first + own, (uint)(IS_A(copy) ? M : N) - 1), first = 0;
    global const uchar *shared = (IS_A(copy) ? operands.a : operands.b) + first * (ulong)PITCH + (ulong)k_tile * K_TILE_BYTES;
    return (global const uint4 *)(shared + (own * (Offset)PITCH + ITEM % CHUNKS * 16));
}

INLINE uint destination(const int copy) {
    const int first = (IS_A(copy) ? 0 : TILE_M) + FIRST_ROW(copy);
    return first / 8 * 8 * CHUNKS + SLOT(first % 8 + ITEM / CHUNKS, ITEM % CHUNKS);
}

// Only the last k-tile can be short. A group goes through k backwards, so that its loop has no edge to test for.
INLINE bool is_within_row(const uint k_tile) {
    return PITCH % K_TILE_BYTES == 0 || k_tile < K_TILES - 1 || ITEM % CHUNKS * 16 < PITCH % K_TILE_BYTES;
}

#if ASYNC_COPY
INLINE void start_copies(local uint4 *stage, const Operands operands, const uint k_tile, const bool exists) {
    UNROLLED (int copy = 0; copy < COPIES; copy++) {
        if (!takes_part(copy)) continue;
        if (!exists) stage[destination(copy)] = 0;
        else asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"((uint)(size_t)(stage + destination(copy))),
                          "l"(source(operands, copy, k_tile)) : "memory");
    }
}
#define COMMIT_COPIES() asm volatile("cp.async.commit_group;" ::: "memory")
#else
INLINE void fetch(uint4 held[COPIES], const Operands operands, const uint k_tile, const bool exists) {
    UNROLLED (int copy = 0; copy < COPIES; copy++) held[copy] = takes_part(copy) && exists ? *source(operands, copy, k_tile) : (uint4)0;
}

INLINE void stash(local uint4 *stage, const uint4 held[COPIES]) {
    UNROLLED (int copy = 0; copy < COPIES; copy++)
        if (takes_part(copy)) stage[destination(copy)] = RECODED(held[copy]);
}
#endif

// `c` is the tile's corner.
INLINE void write_blocks(global Result *c, const Block blocks[BLOCKS_M][BLOCKS_N]) {
    typedef Result Run __attribute__((ext_vector_type(BLOCKS_N)));
    UNROLLED (int i = 0; i < BLOCKS_M; i++)
        UNROLLED (int sum = 0; sum < SUMS; sum++) {
            const uint row = WAVE_ROW + i * BLOCK_M + SUM_ROW(sum), column = WAVE_COLUMN + IN_LANE_ORDER(SUM_COLUMN(sum)) * BLOCKS_N;
            global Result *to = c + (size_t)row * N + column;
            Run run;
            UNROLLED (int j = 0; j < BLOCKS_N; j++) run[j] = FINISHED(blocks[i][j].at[sum]);
            if ((M < TILE_M && row >= M) || (N < TILE_N && column >= N)) continue;
            if (N % BLOCKS_N == 0) *(global Run *)to = run;
            else UNROLLED (int j = 0; j < BLOCKS_N; j++)
                if (N >= TILE_N || column + j < N) to[j] = run[j];
        }
}

KERNEL_OF_WAVES void gemm(global const uchar *restrict a, global const uchar *restrict b, global Result *restrict c) {
    local uint4 stages[STAGES * STAGE_CHUNKS] LINE_ALIGNED;
    DECLARE_EXCHANGE;
    const uint band = (uint)get_group_id(0) / (BAND * TILES_N) * BAND, within = (uint)get_group_id(0) % (BAND * TILES_N);
    const uint height = min((uint)BAND, TILES_M - band), split = SPLITS > 1 ? get_group_id(1) : 0;
    // A tile that would pass the edge moves back. Where two overlap, both write the same.
    const uint top = min((band + within % height) * TILE_M, M < TILE_M ? 0u : M - TILE_M);
    const uint left = min(within / height * TILE_N, N < TILE_N ? 0u : N - TILE_N);
    const Operands operands = {a + top * (ulong)PITCH, b + left * (ulong)PITCH};
    const int first = split * SPLIT_K_TILES, last = min(first + SPLIT_K_TILES, (int)K_TILES) - 1;

    Block blocks[BLOCKS_M][BLOCKS_N];
    clear(blocks);
#if ASYNC_COPY
    UNROLLED (int ahead = 0; ahead < STAGES - 1; ahead++) {
        if (last - ahead >= first) start_copies(stages + ahead * STAGE_CHUNKS, operands, last - ahead, ahead || is_within_row(last));
        COMMIT_COPIES();
    }
#else
    uint4 held[COPIES];
    fetch(held, operands, last, is_within_row(last));
#endif
    uint stage = 0;
    _Pragma("unroll 1") for (int k_tile = last; k_tile >= first; k_tile--) {
#if ASYNC_COPY
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        if (k_tile - (STAGES - 1) >= first)
            start_copies(stages + (stage ? stage : STAGES * STAGE_CHUNKS) - STAGE_CHUNKS, operands, k_tile - (STAGES - 1), true);
        COMMIT_COPIES();
#else
        if (STAGES == 1) barrier(CLK_LOCAL_MEM_FENCE);
        stash(stages + stage, held);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (k_tile > first) fetch(held, operands, k_tile - 1, true);
#endif
        UNROLLED (int step = 0; step < K_TILE_BYTES / STEP_BYTES; step++) {
            FragmentB of_b[BLOCKS_N];
            read_all_b(exchange, of_b, stages + stage + (TILE_M + WAVE_COLUMN) * CHUNKS, step);
            multiply_step(exchange, blocks, stages + stage + WAVE_ROW * CHUNKS, of_b, step, 1);
        }
        stage = STAGES == 1 || stage == (STAGES - 1) * STAGE_CHUNKS ? 0 : stage + STAGE_CHUNKS;
    }
    write_blocks(c + ((size_t)split * M + top) * N + left, blocks);
}

kernel void reduce_splits(global const Sum *restrict sums, global Output *restrict c) {
    const size_t element = get_global_id(0), elements = (size_t)M * N;
    if (element >= elements) return;
    Sum total = 0;
    for (uint split = 0; split < SPLITS; split++) total += sums[split * elements + element];
    c[element] = narrow(total);
}
