// The matrix units' instruction rate; follows wave_tile.cl. Four blocks of A stay in local memory, and B in registers, each one
// step deep. In each turn a work-group adds the product of one block and B to its sums, REPEATS times so that reading A takes
// little of the time.

KERNEL_OF_WAVES void peak(global const uint4 *a, global const uint4 *b, global Sum *totals, const uint turns) {
    local uint4 rows[(4 * TILE_M + TILE_N) * CHUNKS];
    DECLARE_EXCHANGE;
    for (uint i = ITEM; i < (4 * TILE_M + TILE_N) * CHUNKS; i += GROUP) {
        const uint4 chunk = i < 4 * TILE_M * CHUNKS ? a[i] : b[i - 4 * TILE_M * CHUNKS];
        rows[SLOT(i / CHUNKS, i % CHUNKS)] = RECODED(chunk);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint task = get_group_id(0);
    Block blocks[BLOCKS_M][BLOCKS_N];
    FragmentB of_b[BLOCKS_N];
    clear(blocks);
    read_all_b(exchange, of_b, rows + (4 * TILE_M + WAVE_COLUMN) * CHUNKS, 0);
    _Pragma("unroll 1") for (uint turn = 0; turn < turns; turn++)
        multiply_step(exchange, blocks, rows + (BLOCK_OF(turn, task) * TILE_M + WAVE_ROW) * CHUNKS, of_b, 0, REPEATS);

    totals += ((size_t)task * TILE_M + WAVE_ROW) * TILE_N + WAVE_COLUMN;
    UNROLLED (int i = 0; i < BLOCKS_M; i++)
        UNROLLED (int j = 0; j < BLOCKS_N; j++)
            UNROLLED (int sum = 0; sum < SUMS; sum++)
                totals[(i * BLOCK_M + SUM_ROW(sum)) * TILE_N + j * BLOCK_N + SUM_COLUMN(sum)] = SUM_SCALE * blocks[i][j].at[sum];
}
