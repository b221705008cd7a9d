// Plain product for CPUs, in either precision; follows cpu_parts.cl. A task owns `task_m` x `task_n` of C.
//
// For each BLOCK_K values of k it packs its block of B into strips, which stay in the L2 cache. Then
// ROWS rows of A at a time pass along the strips while ROWS x VECTORS vectors of C add up in registers.
//
// BLOCK_N     the largest task_n; a multiple of VECTORS * WIDTH
// BLOCK_K     a multiple of WIDTH
// PACK_A      copy those rows side by side first, so that one pointer serves them all
// NEXT_ROWS   how many of the next rows of A each strip fetches

// The padding keeps the strips, and the rows, from sharing cache sets.
#define STRIP_PITCH ((BLOCK_K + 1) * VECTORS)
#define ROW_PITCH (BLOCK_K + LINE)
#define ROW_AHEAD (8 * LINE)
#define STEP_UNROLL (VECTORS == 1 ? LINE : 4)

INLINE void pack_b(local vector *strips, global const REAL *b, const uint n, const uint depth, const uint columns) {
    const uint whole = columns / STRIP;
    for (uint i = 0; i < depth; i++, b += n) {
        global const REAL *ahead = b + (size_t)min(4u, depth - 1 - i) * n;
        for (uint strip = 0; strip < whole; strip++) {
            UNROLLED (int line = 0; line < STRIP; line += LINE) PREFETCH(ahead + strip * STRIP + line, 3);
            UNROLLED (int v = 0; v < VECTORS; v++)
                strips[strip * STRIP_PITCH + i * VECTORS + v] = LOAD(b + strip * STRIP + v * WIDTH);
        }
        if (whole * STRIP < columns) {
            local REAL *last = (local REAL *)(strips + whole * STRIP_PITCH + i * VECTORS);
            for (uint j = 0; j < STRIP; j++) last[j] = whole * STRIP + j < columns ? b[whole * STRIP + j] : 0.0f;
        }
    }
}

// Rows past the edge repeat the last one; their sums are never written.
INLINE void pack_a(REAL *packed, global const REAL *a, const uint k, const uint depth, const uint rows) {
    for (uint row = 0; row < ROWS; row++) {
        global const REAL *from = a + (size_t)min(row, rows - 1) * k;
        uint i = 0;
        for (; i + WIDTH <= depth; i += WIDTH) STORE(LOAD(from + i), packed + row * ROW_PITCH + i);
        for (; i < depth; i++) packed[row * ROW_PITCH + i] = from[i];
    }
}

INLINE void multiply_strip(const REAL *packed, global const REAL *a, local const vector *strip, global REAL *c,
                           const uint k, const uint n, const uint depth, const uint rows, const uint columns,
                           const bool add, global const REAL *next[NEXT_ROWS]) {
    global const REAL *from[ROWS];
    vector sum[ROWS][VECTORS];
    UNROLLED (int row = 0; row < ROWS; row++) {
        from[row] = a + (size_t)min((uint)row, rows - 1) * k;
        UNROLLED (int v = 0; v < VECTORS; v++) sum[row][v] = 0.0f;
    }
#define STEP(i)                                                                                     \
    {                                                                                               \
        vector b[VECTORS];                                                                          \
        UNROLLED (int v = 0; v < VECTORS; v++) b[v] = strip[(i) * VECTORS + v];                     \
        UNROLLED (int line = 0; STRIP_AHEAD && line < STRIP; line += LINE)                          \
            FETCH_AHEAD((local const REAL *)(strip + ((i) + STRIP_AHEAD) * VECTORS) + line, 3);     \
        UNROLLED (int row = 0; row < ROWS; row++) {                                                 \
            const vector a = PACK_A ? packed[row * ROW_PITCH + (i)] : from[row][i];                 \
            UNROLLED (int v = 0; v < VECTORS; v++) sum[row][v] = FMA(a, b[v], sum[row][v]);         \
        }                                                                                           \
    }
    size_t i = 0;
    // A and C are fetched a few lines at a time. A burst would fill the core's miss buffers and stall it.
    for (uint row = 0; i + LINE <= depth; i += LINE, row++) {
        if (VECTORS > 1) {
            UNROLLED (int j = 0; j < NEXT_ROWS; j++) FETCH_AHEAD(next[j] + i, 2);
            // A row that is not aligned reaches into one more line.
            UNROLLED (int line = 0; line <= STRIP; line += LINE)
                if (row < rows) FETCH_AHEAD(c + (size_t)row * n + min(line, STRIP - 1), 3);
        } else {
            // So little arithmetic cannot hide the L2 cache, so these rows go straight to L1, and then the next.
            const size_t ahead = i + ROW_AHEAD + (i + ROW_AHEAD < depth ? 0 : ROWS * (size_t)k - depth);
            UNROLLED (int j = 0; j < ROWS; j++) FETCH_AHEAD(from[j] + ahead, 3);
        }
        UNROLLED_BY(STEP_UNROLL) for (int step = 0; step < LINE; step++) STEP(i + step)
    }
    UNROLLED_BY(4) for (; i < depth; i++) STEP(i)

    if (columns == STRIP) {
        UNROLLED (int row = 0; row < ROWS; row++) {
            if (row >= rows) continue;
            UNROLLED (int v = 0; v < VECTORS; v++) {
                global REAL *to = c + (size_t)row * n + v * WIDTH;
                STORE(add ? LOAD(to) + sum[row][v] : sum[row][v], to);
            }
        }
        return;
    }
    REAL ragged[ROWS * STRIP];
    UNROLLED (int row = 0; row < ROWS; row++)
        UNROLLED (int v = 0; v < VECTORS; v++) STORE(sum[row][v], ragged + row * STRIP + v * WIDTH);
    for (uint row = 0; row < rows; row++, c += n)
        for (uint j = 0; j < columns; j++) c[j] = (add ? c[j] : 0.0f) + ragged[row * STRIP + j];
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(global const REAL *restrict a, global const REAL *restrict b, global REAL *restrict c,
          const uint m, const uint k, const uint n, const uint task_m, const uint task_n, const uint task_k) {
    local vector strips[BLOCK_N / STRIP * STRIP_PITCH];
    REAL packed[PACK_A ? ROWS * ROW_PITCH : 1] __attribute__((aligned(64)));
    const uint tasks_n = (n + task_n - 1) / task_n;
    const uint first_row = (uint)get_group_id(0) / tasks_n * task_m;
    const uint first_column = (uint)get_group_id(0) % tasks_n * task_n;
    const uint end_row = min(first_row + task_m, m), columns = min(task_n, n - first_column);
    const uint strip_count = (columns + STRIP - 1) / STRIP;
    const uint start_k = start_of_part(k, get_group_id(1)), end_k = start_of_part(k, get_group_id(1) + 1);
    c += get_group_id(1) * m * n;

    for (uint first_k = start_k; first_k < end_k; first_k += task_k) {
        const uint depth = min(task_k, end_k - first_k);
        pack_b(strips, b + (size_t)first_k * n + first_column, n, depth, columns);
        for (uint row = first_row; row < end_row; row += ROWS) {
            const uint rows = min((uint)ROWS, end_row - row);
            if (PACK_A) pack_a(packed, a + (size_t)row * k + first_k, k, depth, rows);
            for (uint strip = 0; strip < strip_count; strip++) {
                global const REAL *next[NEXT_ROWS];
                UNROLLED (uint j = 0; j < NEXT_ROWS; j++)
                    next[j] = a + ((size_t)row + ROWS + min(strip + j * strip_count, ROWS - 1u)) * k + first_k;
                multiply_strip(packed, a + (size_t)row * k + first_k, strips + strip * STRIP_PITCH,
                               c + (size_t)row * n + first_column + strip * STRIP, k, n, depth, rows,
                               min((uint)STRIP, columns - strip * STRIP), first_k > start_k, next);
            }
        }
    }
}
