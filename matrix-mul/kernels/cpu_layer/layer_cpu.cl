// A layer on a CPU; follows a micro-kernel and cpu_queue.cl. One operand becomes strips, and `gemm` passes the other along
// them. A panel is TASK_STRIPS strips, and takes TASK_BANDS bands at a time through all of k. Their sums wait in local
// memory from one block to the next, since C is too narrow to hold them.
//
// PACKS_A        the strips are of A, which is the smaller operand, and so the sums are C's transpose
// SHARED_STRIPS  `pack` makes the strips for all cores. Otherwise each makes its panel's BLOCKS, which saves a launch
// BANDS_IN_PLACE whole bands are not copied, where the micro-kernel can read them as they lie

#if SHARED_STRIPS
// Dimension 0 is the strip, and 1 the block.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void pack(global const Input *restrict from, global Words *restrict packed, const uint rows, const uint k) {
    const uint first_row = get_group_id(0) * STRIP, first_k = get_group_id(1) * BLOCK_ENTRIES;
    global Words *to = packed + (get_group_id(1) * get_num_groups(0) + get_group_id(0)) * STRIP_VECTORS;
    from += (size_t)first_row * k + first_k;
    PACK_STRIP(to, from, k, (int)(rows - first_row), (int)(k - first_k))
}
typedef Words Packed;
#else
typedef Input Packed;
#endif

// `rows` and `columns` are those of the band and of the strip that exist.
INLINE void write_block(global Output *c, local const Sums *totals, const size_t n, const uint rows, const uint columns) {
    if (!PACKS_A && columns == STRIP) {
        for (uint row = 0; row < rows; row++)
            UNROLLED (int v = 0; v < VECTORS; v++) *(global LooseOutputs *)(c + row * n + v * WIDTH) = narrow_all(totals[row * VECTORS + v]);
        return;
    }
    if (PACKS_A && ROWS % WIDTH == 0 && rows == ROWS && columns >= WIDTH / 2) {
        for (uint first = 0; first < columns; first += WIDTH)
            for (int top = 0; top < ROWS; top += WIDTH) {
                Words square[WIDTH];
                UNROLLED (int i = 0; i < WIDTH; i++) square[i] = WIDE(as_uint)(totals[(top + i) * VECTORS + first / WIDTH]);
                transpose(square);
                UNROLLED (int i = 0; i < WIDTH; i++)
                    if (first + i < columns) *(global LooseOutputs *)(c + (first + i) * n + top) = narrow_all(WIDE(JOIN(as_, SUM))(square[i]));
            }
        return;
    }
    Outputs narrowed[ROWS * VECTORS];
    for (int e = 0; e < ROWS * VECTORS; e++) narrowed[e] = narrow_all(totals[e]);
    for (uint column = 0; column < columns; column++)
        for (uint row = 0; row < rows; row++)
            c[PACKS_A ? column * n + row : row * n + column] = ((const Output *)narrowed)[row * STRIP + column];
}

INLINE void fetch_block(global const Output *c, const size_t n, const uint rows, const uint columns) {
    for (uint row = 0; row < (PACKS_A ? columns : rows); row++)
        UNROLLED (int e = 0; e < (PACKS_A ? ROWS : STRIP); e += 64 / sizeof(Output)) FETCH_AHEAD(c + row * n + e, 2);
}

// Takes the rows from `first_row` to `end_row` through all of k. `columns` are those of the panel, at which `c` starts.
INLINE void multiply_bands(global const Input *passing, STRIP_SPACE const Words *block, const size_t block_pitch, global Output *c,
                           local Sums *totals, const uint first_row, const uint end_row, const uint k, const uint columns, const size_t n) {
    Words copy[ROWS * BAND_PITCH / WIDTH];
    for (uint first_k = 0; first_k < k; first_k += BLOCK_ENTRIES, block += block_pitch) {
        const bool is_last = k - first_k <= BLOCK_ENTRIES;
        const int words = block_words(k - first_k);
        local Sums *own = totals;
        for (uint row = first_row; row < end_row; row += ROWS) {
            global const Input *from = passing + (size_t)row * k + first_k;
            const uint rows = min((uint)ROWS, end_row - row);
            const bool in_place = BANDS_IN_PLACE && rows == ROWS && words * WORD_ENTRIES <= k - first_k;
            if (!in_place) read_band(copy, from, k, rows, k - first_k);
            const Band band = {copy, in_place ? from : 0};
            global const Input *next = row + ROWS < end_row ? from + (size_t)ROWS * k
                                       : is_last            ? passing + (size_t)end_row * k
                                                            : passing + (size_t)first_row * k + first_k + BLOCK_ENTRIES;
            for (uint strip = 0; strip * STRIP < columns; strip++, own += ROWS * VECTORS) {
                const uint next_row = min(strip * NEXT_ROWS, (uint)(ROWS - NEXT_ROWS)), width = min((uint)STRIP, columns - strip * STRIP);
                global Output *to = c + (PACKS_A ? strip * STRIP * n + row : row * n + strip * STRIP);
                if (is_last) fetch_block(to, n, rows, width);
                Running running;
                start_sums(&running, own, first_k > 0);
                add_block(&running, band, block + strip * STRIP_VECTORS, words, next + (size_t)next_row * k, k);
                end_sums(&running, own, first_k > 0);
                if (is_last) write_block(to, own, n, rows, width);
            }
        }
    }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(global const Input *restrict passing, global const Packed *restrict packed, global Output *restrict c, global uint *taken,
          const uint rows, const uint k, const uint columns, const uint chunk_rows, const uint worth_joining) {
    local Sums totals[TASK_BANDS * TASK_STRIPS * ROWS * VECTORS];
#if !SHARED_STRIPS
    local Words panel[BLOCKS * TASK_STRIPS * STRIP_VECTORS];
#endif
    const size_t strips = (columns + STRIP - 1) / STRIP, n = PACKS_A ? rows : columns;
    Queue queue = open_queue(taken, (strips + TASK_STRIPS - 1) / TASK_STRIPS, (rows + chunk_rows - 1) / chunk_rows, worth_joining);
    BEGIN_TASK();
    while (take_chunk(&queue)) {
        const size_t first_column = queue.panel * (TASK_STRIPS * STRIP);
        const uint width = min((uint)(TASK_STRIPS * STRIP), (uint)(columns - first_column));
#if SHARED_STRIPS
        global const Words *panel = packed + first_column / STRIP * STRIP_VECTORS;
#else
        for (uint strip = 0; queue.is_new_panel && strip * STRIP < width; strip++)
            for (uint first_k = 0; first_k < k; first_k += BLOCK_ENTRIES)
                PACK_STRIP(panel + (first_k / BLOCK_ENTRIES * TASK_STRIPS + strip) * STRIP_VECTORS,
                           packed + (first_column + strip * STRIP) * k + first_k, k, (int)(width - strip * STRIP), (int)(k - first_k))
#endif
        const uint start = queue.chunk * chunk_rows, end = min(start + chunk_rows, rows);
        for (uint row = start; row < end; row += TASK_BANDS * ROWS)
            multiply_bands(passing, panel, (SHARED_STRIPS ? strips : TASK_STRIPS) * STRIP_VECTORS, c + first_column * (PACKS_A ? n : 1),
                           totals, row, min(row + TASK_BANDS * ROWS, end), k, width, n);
    }
    END_TASK();
}
