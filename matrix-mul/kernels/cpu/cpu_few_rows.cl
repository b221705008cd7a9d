// Product for CPUs where A has few rows; follows cpu_tasks.cl. B is read once, along its rows, while the
// sums wait in the cache. A task owns all rows, and TASK_N is a multiple of STRIP.
//
// It takes a block of B's rows at a time, a strip after another, and passes each strip by all of A's bands of ROWS rows.

#define BANDS CEIL(M, ROWS)
#define LAST_COLUMNS (N % STRIP)
// How many strips ahead B is fetched.
#define AHEAD CEIL(8 * LINE, STRIP)

typedef vector Sums[BANDS][ROWS][VECTORS];

typedef struct {
    // Rows of A, or of B, may all fall in one set of the cache, so those that are read again are copied.
    REAL a[M][BANDS > 1 ? TASK_K : 1];
    vector b[BANDS > 1 ? TASK_K : 1][VECTORS];
    size_t depth;
    bool is_first, is_last;
} Block;

INLINE void multiply_band(MATRICES, local Sums sums, Block *block, const size_t first, global const REAL *ahead,
                          const size_t band, const int rows, const int columns, const bool is_copied) {
    const int vectors = CEIL(columns, WIDTH);
    vector sum[ROWS][VECTORS];
    UNROLLED (int e = 0; e < ROWS * VECTORS; e++) sum[e / VECTORS][e % VECTORS] = 0.0f;
#pragma unroll 2
    for (size_t i = 0; i < block->depth; i++) {
        vector of_b[VECTORS];
        UNROLLED (int v = 0; v < VECTORS; v++) {
            of_b[v] = v >= vectors ? 0.0f : is_copied ? block->b[i][v] : load_b(b, first + i * N + v * WIDTH, columns - v * WIDTH);
            if (!is_copied && BANDS > 1) block->b[i][v] = of_b[v];
        }
        // Each band fetches its share of the rows.
        if (i % BANDS == 0)
            UNROLLED (int line = 0; line < STRIP; line += LINE) FETCH_AHEAD(ahead + (band + i) * N + line, 2);
        UNROLLED (size_t row = 0; row < ROWS; row++) {
            const vector entry = row >= rows ? 0.0f : BANDS > 1 ? block->a[band * ROWS + row][i] : a[row * K + i];
            UNROLLED (int v = 0; v < VECTORS; v++) sum[row][v] = FMA(entry, of_b[v], sum[row][v]);
        }
    }
#define EACH_SUM(BODY)                                 \
    UNROLLED (int row = 0; row < ROWS; row++)          \
        UNROLLED (int v = 0; v < VECTORS; v++)         \
            if (row < rows && v < vectors) BODY
    if (!block->is_first) { EACH_SUM(sum[row][v] += sums[band][row][v]); }
    if (!block->is_last) { EACH_SUM(sums[band][row][v] = sum[row][v]); }
    else { EACH_SUM(write_c(c + (band * ROWS + row) * N + v * WIDTH, sum[row][v], columns - v * WIDTH, false)); }
}

INLINE void multiply_strip(MATRICES, local Sums sums, Block *block, const size_t first, global const REAL *ahead,
                           const int columns) {
    multiply_band(a, b, c, sums, block, first, ahead, 0, ROWS, columns, false);
    for (size_t band = 1; band < M / ROWS; band++) multiply_band(a, b, c, sums, block, first, ahead, band, ROWS, columns, true);
    if (M % ROWS) multiply_band(a, b, c, sums, block, first, ahead, M / ROWS, M % ROWS, columns, true);
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(OPERANDS) {
    local Sums sums[K > TASK_K ? TASK_N / STRIP : 1];
    Block block;
    const size_t first_column = get_group_id(0) * TASK_N, columns = N - first_column < TASK_N ? N - first_column : TASK_N;
    const size_t start_k = start_of_split(SPLIT), end_k = start_of_split(SPLIT + 1), whole = columns / STRIP;
    c += SPLIT * M * N + first_column;
    for (size_t first_k = start_k; first_k < end_k; first_k += TASK_K) {
        block.depth = depth_of_block(first_k, end_k);
        block.is_first = first_k == start_k, block.is_last = first_k + TASK_K >= end_k;
        for (size_t row = 0; BANDS > 1 && row < M; row++) {
            global const REAL *from = a + row * K + first_k;
            FETCH_AHEAD(from + 2 * TASK_K, 2);
            if (block.depth == TASK_K) for (size_t i = 0; i < TASK_K; i++) block.a[row][i] = from[i];
            else for (size_t i = 0; i < block.depth; i++) block.a[row][i] = from[i];
        }
#define MULTIPLY(strip, count)                                                                                          \
    {                                                                                                                   \
        const size_t first = first_k * N + first_column + strip * STRIP;                                                \
        const size_t wrap = (strip + AHEAD) * STRIP < columns ? 0 : TASK_K * (size_t)N - CEIL(columns, STRIP) * STRIP;  \
        multiply_strip(a + first_k, b, c + strip * STRIP, sums[K > TASK_K ? strip : 0], &block, first,                  \
                       b + first + AHEAD * STRIP + wrap, count);                                                        \
    }
        for (size_t strip = 0; strip < whole; strip++) MULTIPLY(strip, STRIP)
        if (LAST_COLUMNS > 0 && columns % STRIP > 0) MULTIPLY(whole, LAST_COLUMNS)
    }
}
