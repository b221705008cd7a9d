// A layer with weights of int4 on a CPU; follows int4_blocks.cl, cpu_queue.cl and an epilogue. B is read as it lies. A strip
// is VECTORS x WIDTH rows of it, and a band is ROWS rows of A, block by block. A task is TASK_STRIPS strips, which stay in
// the L2 cache while every band passes.
//
// BLOCK_SPACE   global where `prepare` makes the bands for all cores. Where it is local each makes its own, which saves a launch

#define STRIP (VECTORS * WIDTH)
#define BLOCKS (K / INT4_BLOCK)
#define BANDS ((M + ROWS - 1) / ROWS)
#define STRIPS ((N + STRIP - 1) / STRIP)

// Rows past the edge repeat the last one, and their sums are never written.
INLINE void prepare_band(BLOCK_SPACE Block *bands, BLOCK_SPACE float *row_totals, global const ushort *a, const uint band, EPILOGUE_PARAMETERS) {
    for (uint row = 0; row < ROWS; row++) {
        const uint source = min(band * ROWS + row, (uint)M - 1);
        for (uint block = 0; block < BLOCKS; block++)
            prepare_block(bands + ((size_t)band * BLOCKS + block) * ROWS + row, a + (size_t)source * K + block * INT4_BLOCK);
        row_totals[band * ROWS + row] = row_share(EPILOGUE_ARGUMENTS, source, 0, 1);
    }
}

INLINE void multiply(Sums sums[ROWS][VECTORS], BLOCK_SPACE const Block *band, global const uint *b, const uint first_column) {
    global const uint *words[VECTORS];
    global const half *scales[VECTORS];
    UNROLLED (int v = 0; v < VECTORS; v++) {
        const uint column = first_column + v * WIDTH < N ? first_column + v * WIDTH : 0;
        words[v] = b + WORD_INDEX(column, 0, 0, K), scales[v] = (global const half *)b + SCALE_INDEX(column, 0, K, N);
        UNROLLED (int row = 0; row < ROWS; row++) sums[row][v] = 0;
    }
    _Pragma("unroll 1") for (size_t block = 0; block < BLOCKS; block++, band += ROWS) {
        Partial partial[ROWS][VECTORS];
        UNROLLED (int e = 0; e < ROWS * VECTORS; e++) partial[e / VECTORS][e % VECTORS] = START(band[e / VECTORS]);
        UNROLLED (int word = 0; word < 4; word++)
            UNROLLED (int step = 0; step < WORD_STEPS; step++) {
                Unpacked weights[VECTORS];
                UNROLLED (int v = 0; v < VECTORS; v++) {
                    global const uint *line = words[v] + (4 * block + word) * INT4_TILE;
                    if (step == 0 && v * WIDTH % INT4_TILE == 0) FETCH_AHEAD(line + BLOCKS_AHEAD * 4 * INT4_TILE, 3);
                    weights[v] = UNPACKED(*(global const Words *)line, step);
                }
                UNROLLED (int row = 0; row < ROWS; row++)
                    UNROLLED (int v = 0; v < VECTORS; v++) ACCUMULATE(partial[row][v], weights[v], band[row], word, step);
            }
        UNROLLED (int v = 0; v < VECTORS; v++) {
            if (v * WIDTH % INT4_TILE == 0) FETCH_AHEAD(scales[v] + (block + 2 * BLOCKS_AHEAD) * INT4_TILE, 3);
            const Sums of_weights = WIDE(vload_half)(0, scales[v] + block * INT4_TILE);
            UNROLLED (int row = 0; row < ROWS; row++) sums[row][v] = SCALED(partial[row][v], of_weights, band[row], sums[row][v]);
        }
    }
}

#if SHARED_BANDS
#define ROW_TOTALS(bands) ((global float *)((bands) + (size_t)BANDS * BLOCKS * ROWS))

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void prepare(global const ushort *restrict a, global Block *restrict bands, EPILOGUE_PARAMETERS) {
    prepare_band(bands, ROW_TOTALS(bands), a, get_group_id(0), EPILOGUE_ARGUMENTS);
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(global const Block *restrict bands, global const uint *restrict b, global uint *taken, EPILOGUE_PARAMETERS) {
    global const float *row_totals = ROW_TOTALS(bands);
#else
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(global const ushort *restrict a, global const uint *restrict b, global uint *taken, EPILOGUE_PARAMETERS) {
    local Block bands[BANDS * BLOCKS * ROWS] LINE_ALIGNED;
    local float row_totals[BANDS * ROWS];
    for (uint band = 0; band < BANDS; band++) prepare_band(bands, row_totals, a, band, EPILOGUE_ARGUMENTS);
#endif
    Queue queue = open_queue(taken, 1, (STRIPS + TASK_STRIPS - 1) / TASK_STRIPS, 1);
    while (take_chunk(&queue))
        for (uint band = 0; band < BANDS; band++)
            for (uint strip = queue.chunk * TASK_STRIPS; strip < min((queue.chunk + 1) * TASK_STRIPS, (uint)STRIPS); strip++) {
                Sums sums[ROWS][VECTORS];
                multiply(sums, bands + (size_t)band * BLOCKS * ROWS, b, strip * STRIP);
                union {
                    Sums vectors[ROWS * VECTORS];
                    float8 eights[ROWS * STRIP / 8];
                } done;
                UNROLLED (int e = 0; e < ROWS * VECTORS; e++) done.vectors[e] = sums[e / VECTORS][e % VECTORS];
                _Pragma("unroll 1") for (uint e = 0; e < ROWS * STRIP / 8; e++) {
                    const uint row = band * ROWS + e / (STRIP / 8), column = strip * STRIP + e % (STRIP / 8) * 8;
                    if (row < M && column < N)
                        finish(EPILOGUE_ARGUMENTS, row, column, done.eights[e], row_totals[row], fetch(EPILOGUE_ARGUMENTS, row, column));
                }
            }
}
