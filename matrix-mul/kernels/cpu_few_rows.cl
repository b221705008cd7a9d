// Product for CPUs where A has few rows; follows cpu_parts.cl. B is read once, along its rows, while the
// sums wait in the cache. A task owns all rows and `task_n` columns.
//
// It takes BLOCK_K rows of B at a time, a strip after another, and passes each strip by all of A's BANDS
// of ROWS rows. BLOCK_N is the largest task_n, a multiple of STRIP.

#define STRIPS (BLOCK_N / STRIP)
// How many strips ahead B is fetched.
#define AHEAD ((8 * LINE + STRIP - 1) / STRIP)

// `copy` spares the later bands B's rows, which may all fall in one set of the cache.
INLINE void multiply_band(local vector sums[ROWS][VECTORS], const REAL band[ROWS][BLOCK_K], global const REAL *b,
                          global const REAL *ahead, const size_t n, vector copy[BLOCK_K][VECTORS],
                          const uint depth, const bool is_copied) {
    vector sum[ROWS][VECTORS];
    UNROLLED (int row = 0; row < ROWS; row++)
        UNROLLED (int v = 0; v < VECTORS; v++) sum[row][v] = 0.0f;
#pragma unroll 2
    for (size_t i = 0; i < depth; i++) {
        vector part[VECTORS];
        UNROLLED (int v = 0; v < VECTORS; v++) {
            part[v] = is_copied ? copy[i][v] : LOAD(b + i * n + v * WIDTH);
            if (!is_copied && BANDS > 1) copy[i][v] = part[v];
        }
        // Each band fetches its share of the rows.
        if (i % BANDS == 0)
            UNROLLED (int line = 0; line < STRIP; line += LINE) FETCH_AHEAD(ahead + i * n + line, 2);
        UNROLLED (int row = 0; row < ROWS; row++)
            UNROLLED (int v = 0; v < VECTORS; v++) sum[row][v] = FMA((vector)band[row][i], part[v], sum[row][v]);
    }
    UNROLLED (int row = 0; row < ROWS; row++)
        UNROLLED (int v = 0; v < VECTORS; v++) sums[row][v] += sum[row][v];
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(global const REAL *restrict a, global const REAL *restrict b, global REAL *restrict c,
          const uint m, const uint k, const uint n, const uint task_m, const uint task_n, const uint task_k) {
    local vector sums[STRIPS][BANDS][ROWS][VECTORS];
    REAL bands[BANDS][ROWS][BLOCK_K] __attribute__((aligned(64)));
    vector copy[BLOCK_K][VECTORS];
    const uint first_column = get_group_id(0) * task_n, columns = min(task_n, n - first_column);
    const uint start_k = start_of_part(k, get_group_id(1)), end_k = start_of_part(k, get_group_id(1) + 1);
    const uint strips = (columns + STRIP - 1) / STRIP;
    for (uint strip = 0; strip < strips; strip++)
        for (uint row = 0; row < BANDS * ROWS; row++)
            UNROLLED (int v = 0; v < VECTORS; v++) sums[strip][row / ROWS][row % ROWS][v] = 0.0f;

    for (uint first_k = start_k; first_k < end_k; first_k += BLOCK_K) {
        const uint depth = min((uint)BLOCK_K, end_k - first_k);
        // Rows past the edge repeat the last one; their sums are never written.
        for (uint row = 0; row < BANDS * ROWS; row++) {
            global const REAL *from = a + (size_t)min(row, m - 1) * k + first_k;
            UNROLLED (int line = 0; line < BLOCK_K; line += LINE) FETCH_AHEAD(from + 2 * BLOCK_K + line, 2);
            for (uint i = 0; i < depth; i++) bands[row / ROWS][row % ROWS][i] = from[i];
        }
        for (uint strip = 0; strip < strips; strip++) {
            const size_t first = (size_t)first_k * n + first_column + strip * STRIP;
            global const REAL *ahead = b + first + AHEAD * STRIP + (strip + AHEAD < strips ? 0 : BLOCK_K * (size_t)n - strips * STRIP);
            // A ragged strip runs on into the next row, for sums that are never written, unless B ends there.
            if (first + (depth - 1) * (size_t)n + STRIP <= (size_t)k * n) {
                multiply_band(sums[strip][0], bands[0], b + first, ahead, n, copy, depth, false);
            } else {
                for (uint i = 0; i < depth; i++)
                    for (uint j = 0; j < STRIP; j++)
                        ((REAL *)copy[i])[j] = strip * STRIP + j < columns ? b[first + i * (size_t)n + j] : 0.0f;
                multiply_band(sums[strip][0], bands[0], b, ahead, n, copy, depth, true);
            }
            for (uint band = 1; band < BANDS; band++)
                multiply_band(sums[strip][band], bands[band], b, ahead + band * (size_t)n, n, copy, depth, true);
        }
    }

    for (uint row = 0; row < m; row++) {
        global REAL *to = c + (get_group_id(1) * m + row) * n + first_column;
        for (uint strip = 0; strip < strips; strip++) {
            local const vector *from = sums[strip][row / ROWS][row % ROWS];
            if ((strip + 1) * STRIP <= columns)
                UNROLLED (int v = 0; v < VECTORS; v++) STORE(from[v], to + strip * STRIP + v * WIDTH);
            else
                for (uint j = strip * STRIP; j < columns; j++) to[j] = ((local const REAL *)from)[j % STRIP];
        }
    }
}
