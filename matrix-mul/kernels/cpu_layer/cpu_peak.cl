// A CPU's instruction rate in a layer's format; follows a micro-kernel. Four bands of A and a strip of B stay in the L1
// cache, each a block deep. In each turn a task adds the product of one band and the strip to its sums.

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void peak(global const Input *a, global const Input *b, global Sums *totals, const uint turns) {
    local Words strip[STRIP_VECTORS];
    local Sums sums[ROWS * VECTORS];
    Words bands[4][ROWS * BAND_PITCH / WIDTH];
    const uint task = get_group_id(0);
    PACK_STRIP(strip, b, BLOCK_ENTRIES, STRIP, BLOCK_ENTRIES)
    for (int block = 0; block < 4; block++) read_band(bands[block], a + block * ROWS * BLOCK_ENTRIES, BLOCK_ENTRIES, ROWS, BLOCK_ENTRIES);
    BEGIN_TASK();
    Running running;
    start_sums(&running, sums, false);
    for (uint turn = 0; turn < turns; turn++) add_block(&running, (Band){bands[BLOCK_OF(turn, task)], 0}, strip, BLOCK_K, a, 0);
    end_sums(&running, sums, false);
    END_TASK();
    for (int e = 0; e < ROWS * VECTORS; e++) totals[task * ROWS * VECTORS + e] = sums[e];
}
