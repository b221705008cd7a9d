// Product for CPUs where B has too few COLUMNS to fill a vector; follows cpu_parts.cl. Each element of C is
// a dot product in vectors along k, so A is read once, as it lies. A task owns `task_m` rows.
//
// For each `task_k` values of k, at most BLOCK_K, it transposes B and passes ROWS rows of A at a time along it.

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

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(global const REAL *restrict a, global const REAL *restrict b, global REAL *restrict c,
          const uint m, const uint k, const uint n, const uint task_m, const uint task_n, const uint task_k) {
    local vector columns[BLOCK_K / WIDTH][COLUMNS];
    const uint first_row = get_group_id(0) * task_m, end_row = min(first_row + task_m, m);
    const uint start_k = start_of_part(k, get_group_id(1)), end_k = start_of_part(k, get_group_id(1) + 1);
    c += get_group_id(1) * m * COLUMNS;

    for (uint first_k = start_k; first_k < end_k; first_k += task_k) {
        const uint depth = min(task_k, end_k - first_k), steps = depth / WIDTH;
        global const REAL *block = b + (size_t)first_k * COLUMNS;
        for (size_t step = 0; step < steps; step++)
            UNROLLED (int j = 0; j < COLUMNS; j++) {
                REAL lanes[WIDTH];
                UNROLLED (int lane = 0; lane < WIDTH; lane++) lanes[lane] = block[(step * WIDTH + lane) * COLUMNS + j];
                columns[step][j] = LOAD(lanes);
            }

        for (uint row = first_row; row < end_row; row += ROWS) {
            // Rows past the edge repeat the last one; their sums are never written.
            global const REAL *from[ROWS];
            vector sum[ROWS][COLUMNS];
            UNROLLED (uint r = 0; r < ROWS; r++) {
                from[r] = a + (size_t)min(row + r, end_row - 1) * k + first_k;
                UNROLLED (int j = 0; j < COLUMNS; j++) sum[r][j] = 0.0f;
            }
            for (size_t step = 0; step < steps; step++) {
                // Near the end of these rows, it is the next ones that are wanted.
                const size_t ahead = step * WIDTH + AHEAD + (step * WIDTH + AHEAD < depth ? 0 : ROWS * (size_t)k - depth);
                UNROLLED (int r = 0; r < ROWS; r++) {
                    if (COLUMNS > 1) FETCH_AHEAD(from[r] + ahead, 3);
                    const vector part = LOAD(from[r] + step * WIDTH);
                    UNROLLED (int j = 0; j < COLUMNS; j++) sum[r][j] = FMA(part, columns[step][j], sum[r][j]);
                }
            }
            REAL totals[ROWS][COLUMNS];
            UNROLLED (int r = 0; r < ROWS; r++)
                UNROLLED (int j = 0; j < COLUMNS; j++) totals[r][j] = add_lanes(sum[r][j]);
            for (uint r = 0; r < min((uint)ROWS, end_row - row); r++) {
                for (uint i = steps * WIDTH; i < depth; i++)
                    UNROLLED (int j = 0; j < COLUMNS; j++)
                        totals[r][j] = FMA(a[(size_t)(row + r) * k + first_k + i], block[i * COLUMNS + j], totals[r][j]);
                global REAL *to = c + (size_t)(row + r) * COLUMNS;
                UNROLLED (int j = 0; j < COLUMNS; j++) to[j] = (first_k > start_k ? to[j] : 0.0f) + totals[r][j];
            }
        }
    }
}
