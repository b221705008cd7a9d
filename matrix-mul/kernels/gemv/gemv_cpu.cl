// A few rows of A by weights of bf16 on a CPU; follows cpu_queue.cl and an epilogue. A task is TASK_ROWS rows of B, which are
// read eight at a time as they lie. A vector is WIDTH words of a row, and so has two entries in each lane.

#define VECTORS (K / (2 * WIDTH))
#define WIDE(name) JOIN(name, WIDTH)
#define EVEN(words) WIDE(as_float)((words) << 16)
#define ODD(words) WIDE(as_float)((words) & 0xffff0000u)

INLINE float sum_of(const vector lanes) {
#if WIDTH == 16
    return sum_of_eight(lanes.lo + lanes.hi);
#elif WIDTH == 8
    return sum_of_eight(lanes);
#else
    return (lanes.x + lanes.z) + (lanes.y + lanes.w);
#endif
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(global const WIDE(uint) *restrict a, global const WIDE(uint) *restrict b, global uint *taken, EPILOGUE_PARAMETERS) {
    float row_totals[M];
    for (uint row = 0; row < M; row++) row_totals[row] = row_share(EPILOGUE_ARGUMENTS, row, 0, 1);
    Queue queue = open_queue(taken, 1, (N + TASK_ROWS - 1) / TASK_ROWS, 1);
    while (take_chunk(&queue))
        for (uint column = queue.chunk * TASK_ROWS; column < min((queue.chunk + 1) * TASK_ROWS, (uint)N); column += 8)
            for (uint first_row = 0; first_row < M; first_row += GEMV_ROWS) {
                vector sums[GEMV_ROWS][8];
                UNROLLED (int e = 0; e < GEMV_ROWS * 8; e++) sums[e / 8][e % 8] = 0;
                // Rows past either edge repeat the last one, and their sums are never written.
                _Pragma("unroll 1") for (size_t v = 0; v < VECTORS; v++)
                    UNROLLED (int j = 0; j < 8; j++) {
                        global const WIDE(uint) *of_b = b + (size_t)(N % 8 ? min(column + j, (uint)N - 1) : column + j) * VECTORS + v;
                        FETCH_AHEAD(of_b + 8, 3);
                        UNROLLED (int row = 0; row < GEMV_ROWS; row++) {
                            const WIDE(uint) of_a = a[(size_t)min(first_row + row, (uint)M - 1) * VECTORS + v];
                            sums[row][j] = FMA(ODD(of_a), ODD(*of_b), FMA(EVEN(of_a), EVEN(*of_b), sums[row][j]));
                        }
                    }
#define TWO(j) sum_of(sums[row][j]), sum_of(sums[row][j + 1])
                UNROLLED (int row = 0; row < GEMV_ROWS; row++)
                    if (first_row + row < M)
                        finish(EPILOGUE_ARGUMENTS, first_row + row, column, (float8)(TWO(0), TWO(2), TWO(4), TWO(6)), row_totals[first_row + row],
                               fetch(EPILOGUE_ARGUMENTS, first_row + row, column));
            }
}
