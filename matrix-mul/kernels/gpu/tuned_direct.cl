// Plain product for GPUs where k is short, and so the time goes on writing C or on waiting for the first read.
// Each work-item reads its own factors through the cache, with no local memory and no barrier.
//
// M, K, N          the shape
// TILE_M, TILE_N   what a work-group owns of C
// ITEM_M, ITEM_N   what a work-item owns of that. Its columns lie ITEMS_N apart, so that neighbours write neighbours
// A_UNIT           the elements in one read of A: as many as the rows' alignment allows
// READS_AHEAD      how many such reads of each row are under way at once

#define ITEMS_N (TILE_N / ITEM_N)
#define TILES_N ((N + TILE_N - 1) / TILE_N)

typedef struct {
    REAL entries[A_UNIT];
} __attribute__((aligned(A_UNIT * sizeof(REAL)))) Unit;

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(global const Unit *restrict a, global const REAL *restrict b, global REAL *restrict c) {
    const uint tile = get_group_id(0), item = get_local_id(0) % GROUP;
    const uint row = tile / TILES_N * TILE_M + item / ITEMS_N * ITEM_M, column = tile % TILES_N * TILE_N + item % ITEMS_N;
    if (row >= M || column >= N) return;

    // Rows and columns past the edge repeat the last one; their sums are never written.
    global const Unit *rows[ITEM_M];
    global const REAL *columns[ITEM_N];
    REAL sum[ITEM_M][ITEM_N];
    UNROLLED (int i = 0; i < ITEM_M; i++) rows[i] = a + (size_t)(M % ITEM_M ? min(row + i, M - 1u) : row + i) * (K / A_UNIT);
    UNROLLED (int j = 0; j < ITEM_N; j++) columns[j] = b + (N % TILE_N ? min(column + j * ITEMS_N, N - 1u) : column + j * ITEMS_N);
    UNROLLED (int e = 0; e < ITEM_M * ITEM_N; e++) sum[e / ITEM_N][e % ITEM_N] = 0;

    UNROLLED_BY(READS_AHEAD) for (size_t read = 0; read < K / A_UNIT; read++) {
        REAL of_b[A_UNIT][ITEM_N];
        UNROLLED (int e = 0; e < A_UNIT * ITEM_N; e++) of_b[e / ITEM_N][e % ITEM_N] = columns[e % ITEM_N][(read * A_UNIT + e / ITEM_N) * N];
        UNROLLED (int i = 0; i < ITEM_M; i++)
            UNROLLED (int step = 0; step < A_UNIT; step++)
                UNROLLED (int j = 0; j < ITEM_N; j++) sum[i][j] = FMA(rows[i][read].entries[step], of_b[step][j], sum[i][j]);
    }

    c += (size_t)row * N + column;
    UNROLLED (int i = 0; i < ITEM_M; i++)
        UNROLLED (int j = 0; j < ITEM_N; j++)
            if ((M % ITEM_M == 0 || row + i < M) && (N % TILE_N == 0 || column + j * ITEMS_N < N))
                c[(size_t)i * N + j * ITEMS_N] = sum[i][j];
}
