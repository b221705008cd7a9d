// Plain product for GPUs where little is read twice: k is short, or C has few rows or few columns.
// Each work-item reads its own factors through the cache, and not through local memory.
//
// M, K, N          the shape
// TILE_M, TILE_N   what a work-group owns of C
// ITEM_M, ITEM_N   what a work-item owns of that. Its columns lie ITEMS_N apart, so that neighbours write neighbours
// SLICES           so many work-items own the same elements, and take k's reads in turn; a power of two
// A_UNIT           the elements in one read of A: as many as the rows' alignment allows
// READS_AHEAD      how many such reads of each row are under way at once
// STREAMS_B        each entry of B is read once, so NVIDIA's caches should fetch it in long runs and drop it first

#define ITEMS_N (TILE_N / ITEM_N)
#define TILES_N ((N + TILE_N - 1) / TILE_N)
#define READS (K / A_UNIT)
#define SUMS (ITEM_M * ITEM_N)

typedef struct {
    REAL entries[A_UNIT];
} __attribute__((aligned(A_UNIT * sizeof(REAL)))) Unit;

INLINE REAL read_b(global const REAL *from) {
#if STREAMS_B
    float entry;
    asm("ld.global.cs.nc.L2::256B.f32 %0, [%1];" : "=f"(entry) : "l"(from));
    return entry;
#else
    return *from;
#endif
}

INLINE void add_read(REAL *sum, global const Unit **rows, global const REAL **columns, const size_t read) {
    REAL of_b[A_UNIT][ITEM_N];
    UNROLLED (int e = 0; e < A_UNIT * ITEM_N; e++) of_b[e / ITEM_N][e % ITEM_N] = read_b(columns[e % ITEM_N] + (read * A_UNIT + e / ITEM_N) * N);
    UNROLLED (int i = 0; i < ITEM_M; i++)
        UNROLLED (int step = 0; step < A_UNIT; step++)
            UNROLLED (int j = 0; j < ITEM_N; j++) sum[i * ITEM_N + j] = FMA(rows[i][read].entries[step], of_b[step][j], sum[i * ITEM_N + j]);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(global const Unit *restrict a, global const REAL *restrict b, global REAL *restrict c) {
    const uint tile = get_group_id(0), item = get_local_id(0) % GROUP, slice = item / ITEMS_N % SLICES;
    const uint row = tile / TILES_N * TILE_M + item / (ITEMS_N * SLICES) * ITEM_M, column = tile % TILES_N * TILE_N + item % ITEMS_N;
#if SLICES == 1
    if (row >= M || column >= N) return;
#endif

    // Rows and columns past the edge repeat the last one; their sums are never written.
    global const Unit *rows[ITEM_M];
    global const REAL *columns[ITEM_N];
    REAL sum[SUMS];
    UNROLLED (int i = 0; i < ITEM_M; i++) rows[i] = a + (size_t)(M % (SLICES > 1 ? TILE_M : ITEM_M) ? min(row + i, M - 1u) : row + i) * READS + slice;
    UNROLLED (int j = 0; j < ITEM_N; j++)
        columns[j] = b + (N % TILE_N ? min(column + j * ITEMS_N, N - 1u) : column + j * ITEMS_N) + (size_t)slice * A_UNIT * N;
    UNROLLED (int e = 0; e < SUMS; e++) sum[e] = 0;

    if (READS % SLICES && slice < READS % SLICES) add_read(sum, rows, columns, READS - READS % SLICES);
    UNROLLED_BY(READS_AHEAD) for (size_t turn = 0; turn != READS / SLICES; turn++) add_read(sum, rows, columns, turn * SLICES);

#if SLICES > 1
    local REAL sums[SUMS][GROUP];
    UNROLLED (uint upper = SLICES / 2; upper > 0; upper /= 2) {
        if (slice / upper == 1)
            UNROLLED (int e = 0; e < SUMS; e++) sums[e][item] = sum[e];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (slice < upper)
            UNROLLED (int e = 0; e < SUMS; e++) sum[e] += sums[e][item + upper * ITEMS_N];
    }
    if (slice > 0 || row >= M || column >= N) return;
#endif

    c += (size_t)row * N + column;
    UNROLLED (int i = 0; i < ITEM_M; i++)
        UNROLLED (int j = 0; j < ITEM_N; j++)
            if ((M % ITEM_M == 0 || row + i < M) && (N % TILE_N == 0 || column + j * ITEMS_N < N))
                c[(size_t)i * N + j * ITEMS_N] = sum[i * ITEM_N + j];
}
