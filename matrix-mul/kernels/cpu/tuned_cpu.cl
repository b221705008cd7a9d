// Plain product for CPUs, in either precision; follows cpu_tasks.cl.
//
// For each block of k a task packs its columns of B into strips, which stay in the L2 cache. Then a band of
// ROWS rows of A at a time passes along the strips while ROWS x VECTORS vectors of C add up in registers.
//
// TASK_N      a multiple of STRIP
// PACK_A      copy each band side by side first
// NEXT_ROWS   how many rows of the next band each strip fetches
// WAVES       with more than one, the tasks shrink from wave to wave, and each core takes the next when it is free

// The padding keeps the strips, and the rows, from sharing cache sets.
#define STRIP_PITCH ((TASK_K + 1) * VECTORS)
#define ROW_PITCH (CEIL(TASK_K, LINE) * LINE + LINE)
#define ROW_AHEAD (8 * LINE)
#define STEP_UNROLL (VECTORS == 1 ? LINE : 4)
#define LAST_COLUMNS (N % STRIP)
#define TASKS_N CEIL(N, TASK_N)
#define WAVE_TASKS (TASKS_N * CEIL(M, TASK_M))
// A block this shallow is over before C's lines could arrive, so it fetches those of a later strip.
#define IS_SHALLOW (TASK_K < ROWS * LINE)
#define C_AHEAD (CEIL(4 * LINE, STRIP) * STRIP)

INLINE void pack_b(local vector *strips, global const REAL *b, size_t first, const size_t depth, const size_t whole,
                   const bool has_last) {
    for (size_t i = 0; i < depth; i++, first += N) {
        for (size_t strip = 0; strip < whole; strip++) {
            UNROLLED (int line = 0; line < STRIP; line += LINE) FETCH_AHEAD(b + first + 4 * (size_t)N + strip * STRIP + line, 3);
            UNROLLED (int v = 0; v < VECTORS; v++)
                strips[strip * STRIP_PITCH + i * VECTORS + v] = LOAD(b + first + strip * STRIP + v * WIDTH);
        }
        UNROLLED (int v = 0; v < CEIL(LAST_COLUMNS, WIDTH); v++)
            if (has_last)
                strips[whole * STRIP_PITCH + i * VECTORS + v] = load_b(b, first + whole * STRIP + v * WIDTH, LAST_COLUMNS - v * WIDTH);
    }
}

INLINE void pack_a(REAL *packed, global const REAL *a, const size_t depth) {
    size_t i = 0;
    for (; i + WIDTH <= depth; i += WIDTH)
        UNROLLED (size_t row = 0; row < ROWS; row++) STORE(LOAD(a + row * K + i), packed + row * ROW_PITCH + i);
    for (; i < depth; i++)
        UNROLLED (size_t row = 0; row < ROWS; row++) packed[row * ROW_PITCH + i] = a[row * K + i];
}

// The first `repeated` rows belong to the band before, and are not written.
INLINE void multiply_strip(const REAL *packed, global const REAL *a, local const vector *strip, global REAL *c,
                           const size_t depth, const int repeated, const int columns, const bool adds,
                           global const REAL *next) {
    const int vectors = CEIL(columns, WIDTH);
    vector sum[ROWS][VECTORS];
    UNROLLED (int e = 0; e < ROWS * VECTORS; e++) sum[e / VECTORS][e % VECTORS] = 0.0f;
#define STEP(i)                                                                                     \
    {                                                                                               \
        vector b[VECTORS];                                                                          \
        UNROLLED (int v = 0; v < VECTORS; v++) b[v] = strip[(i) * VECTORS + (v < vectors ? v : 0)]; \
        UNROLLED (int line = 0; STRIP_AHEAD && line < STRIP; line += LINE)                          \
            FETCH_AHEAD((local const REAL *)(strip + ((i) + STRIP_AHEAD) * VECTORS) + line, 3);     \
        UNROLLED (size_t row = 0; row < ROWS; row++) {                                              \
            const vector entry = PACK_A ? packed[row * ROW_PITCH + (i)] : a[row * K + (i)];         \
            UNROLLED (int v = 0; v < VECTORS; v++) sum[row][v] = FMA(entry, b[v], sum[row][v]);     \
        }                                                                                           \
    }
    if (IS_SHALLOW && N > C_AHEAD)
        UNROLLED (size_t row = 0; row < ROWS; row++)
            UNROLLED (int line = 0; line < STRIP; line += LINE) FETCH_AHEAD(c + row * N + C_AHEAD + line, 3);
    size_t i = 0;
    // A and C are fetched a few lines at a time. A burst would fill the core's miss buffers and stall it.
    for (size_t row = 0; i + LINE <= depth; i += LINE, row++) {
        if (VECTORS > 1) {
            UNROLLED (size_t j = 0; j < NEXT_ROWS; j++) FETCH_AHEAD(next + j * K + i, 2);
            // A row that is not aligned reaches into one more line.
            UNROLLED (int line = 0; !IS_SHALLOW && line <= STRIP; line += LINE)
                if (row < ROWS) FETCH_AHEAD(c + row * N + (line < STRIP ? line : STRIP - 1), 3);
        } else {
            // So little arithmetic cannot hide the L2 cache, so these rows go straight to L1, and then the next.
            const size_t ahead = i + ROW_AHEAD + (i + ROW_AHEAD < depth ? 0 : ROWS * (size_t)K - depth);
            UNROLLED (size_t j = 0; j < ROWS; j++) FETCH_AHEAD(a + j * K + ahead, 3);
        }
        UNROLLED_BY(STEP_UNROLL) for (int step = 0; step < LINE; step++) STEP(i + step)
    }
    // Unrolled, these steps' multiply-adds would sink to the rows' stores, and all that they read would be spilled.
    UNROLLED_BY(1) for (; i < depth; i++) STEP(i)

    UNROLLED (int row = 0; row < ROWS; row++)
        UNROLLED (int v = 0; v < VECTORS; v++)
            if (v < vectors && (row >= ROWS - (M - 1) % ROWS - 1 || row >= repeated))
                write_c(c + row * (size_t)N + v * WIDTH, sum[row][v], columns - v * WIDTH, adds);
}

INLINE void do_task(MATRICES, local vector *strips, const bool same_columns, const size_t first_row, const size_t end_row,
                    const size_t first_column) {
    REAL packed[PACK_A ? ROWS * ROW_PITCH : 1] __attribute__((aligned(64)));
    const size_t columns = N - first_column < TASK_N ? N - first_column : TASK_N, whole = columns / STRIP;
    const size_t start_k = start_of_split(SPLIT), end_k = start_of_split(SPLIT + 1);
    const bool has_last = LAST_COLUMNS > 0 && columns % STRIP > 0;
    c += SPLIT * M * N + first_column;
    for (size_t first_k = start_k; first_k < end_k; first_k += TASK_K) {
        const size_t depth = depth_of_block(first_k, end_k);
        // Where k is one block, the strips of the task before serve again.
        if (!same_columns || end_k - start_k > TASK_K) pack_b(strips, b, first_k * N + first_column, depth, whole, has_last);
        for (size_t row = first_row; row < end_row; row += ROWS) {
            // The last band moves up to end with the matrix.
            const size_t top = row < M - ROWS ? row : M - ROWS;
            global const REAL *band = a + top * K + first_k;
            if (PACK_A) pack_a(packed, band, depth);
#define MULTIPLY(strip, columns)                                                                            \
    multiply_strip(packed, band, strips + strip * STRIP_PITCH, c + top * N + strip * STRIP, depth, row - top, \
                   columns, first_k > start_k, band + (ROWS + (strip * NEXT_ROWS < ROWS ? strip * NEXT_ROWS : 0)) * K)
            for (size_t strip = 0; strip < whole; strip++) MULTIPLY(strip, STRIP);
            if (has_last) MULTIPLY(whole, LAST_COLUMNS);
        }
    }
}

#if WAVES == 1
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(OPERANDS) {
    local vector strips[TASK_N / STRIP * STRIP_PITCH];
    const size_t first_row = get_group_id(0) / TASKS_N * TASK_M;
    do_task(a, b, c, strips, false, first_row, M - first_row < TASK_M ? M : first_row + TASK_M, get_group_id(0) % TASKS_N * TASK_N);
}
#else
// Each wave takes half of the rows that are left, but for the last, which takes them all.
INLINE size_t row_of_task(const uint wave, const uint down) {
    const ulong bands = CEIL(M, ROWS), left = bands >> wave, own = wave == WAVES - 1 ? left : left - left / 2;
    const ulong row = (bands - left + own * down / CEIL(M, TASK_M)) * ROWS;
    return row < M ? row : M;
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(OPERANDS, global uint *taken) {
    local vector strips[TASK_N / STRIP * STRIP_PITCH];
    uint last_across = TASKS_N;
    for (Queue queue = open_queue(taken + 2 * SPLIT, 1, WAVES * WAVE_TASKS, 1); take_chunk(&queue);) {
        const uint wave = queue.chunk / WAVE_TASKS, down = queue.chunk % WAVE_TASKS / TASKS_N, across = queue.chunk % TASKS_N;
        do_task(a, b, c, strips, across == last_across, row_of_task(wave, down), row_of_task(wave, down + 1), across * (size_t)TASK_N);
        last_across = across;
    }
}
#endif
