// Product for CPUs where B has too few columns to fill a vector; follows cpu_tasks.cl. Each element of C is
// a dot product in vectors along k, so A is read once, as it lies. TASK_K is a multiple of WIDTH.
//
// For each block of k a task transposes B, and passes a band of ROWS rows of A at a time along it.

// How far ahead a row is fetched, in elements. With one column the core runs that far ahead by itself.
#define AHEAD (8 * LINE)

INLINE REAL add_lanes(const vector sums) {
#if WIDTH == 16
    const JOIN(REAL, 8) eight = sums.lo + sums.hi;
#elif WIDTH == 8
    const vector eight = sums;
#endif
#if WIDTH >= 8
    const JOIN(REAL, 4) four = eight.lo + eight.hi;
#elif WIDTH == 4
    const vector four = sums;
#endif
#if WIDTH >= 4
    return (four.x + four.z) + (four.y + four.w);
#else
    return sums.x + sums.y;
#endif
}

// Where a row is shorter than a vector, it fills only the last lanes.
INLINE vector load_a(global const REAL *a, const size_t first) {
    if (K >= WIDTH) return LOAD(a + first);
    REAL lanes[WIDTH];
    UNROLLED (int lane = 0; lane < WIDTH; lane++) lanes[lane] = lane + K < WIDTH ? 0.0f : a[first + lane];
    return LOAD(lanes);
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(OPERANDS) {
    local vector columns[TASK_K / WIDTH][N];
    const size_t first_row = get_group_id(0) * TASK_M, end_row = M - first_row < TASK_M ? M : first_row + TASK_M;
    const size_t start_k = start_of_split(SPLIT), end_k = start_of_split(SPLIT + 1);
    c += SPLIT * M * N;

    for (size_t first_k = start_k; first_k < end_k; first_k += TASK_K) {
        const size_t depth = depth_of_block(first_k, end_k), steps = depth / WIDTH, rest = depth % WIDTH;
        for (size_t step = 0; step < steps; step++)
            UNROLLED (int j = 0; j < N; j++) {
                REAL lanes[WIDTH];
                UNROLLED (int lane = 0; lane < WIDTH; lane++) lanes[lane] = b[(first_k + step * WIDTH + lane) * N + j];
                columns[step][j] = LOAD(lanes);
            }
        // The last vector moves back to end with the block, and the terms that it repeats count as zero.
        const size_t last = first_k + depth - WIDTH;
        for (int j = 0; rest > 0 && j < N; j++) {
            REAL lanes[WIDTH];
            for (int lane = 0; lane < WIDTH; lane++) lanes[lane] = lane + rest < WIDTH ? 0.0f : b[(last + lane) * N + j];
            columns[steps][j] = LOAD(lanes);
        }

        for (size_t row = first_row; row < end_row; row += ROWS) {
            // The last band moves up to end with the matrix, and does not write the rows that it repeats.
            const size_t top = row < M - ROWS ? row : M - ROWS;
            global const REAL *band = a + top * K;
            vector sum[ROWS][N];
            UNROLLED (int e = 0; e < ROWS * N; e++) sum[e / N][e % N] = 0.0f;
#define STEP(first, step)                                                                             \
    UNROLLED (size_t r = 0; r < ROWS; r++) {                                                          \
        const vector of_a = load_a(band, r * K + (first));                                           \
        UNROLLED (int j = 0; j < N; j++) sum[r][j] = FMA(of_a, columns[step][j], sum[r][j]);          \
    }
            for (size_t step = 0; step < steps; step++) {
                // Near the end of these rows, it is the next ones that are wanted.
                const size_t ahead = step * WIDTH + AHEAD + (step * WIDTH + AHEAD < depth ? 0 : ROWS * (size_t)K - depth);
                UNROLLED (size_t r = 0; N > 1 && r < ROWS; r++) FETCH_AHEAD(band + r * K + first_k + ahead, 3);
                STEP(first_k + step * WIDTH, step)
            }
            if (rest > 0) STEP(last, steps)
            UNROLLED (int e = 0; e < ROWS * N; e++)
                if (top + e / N >= row) c[top * N + e] = (first_k > start_k ? c[top * N + e] : 0.0f) + add_lanes(sum[e / N][e % N]);
        }
    }
}
