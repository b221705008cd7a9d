// The instruction rate of a GPU's vector units in a layer's format; follows gpu_words.cl. Four blocks of A stay in local
// memory, and B in registers, each a quad deep. In each turn a work-item adds the product of one block and its COLUMNS rows of B.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void peak(global const Quad *a, global const Quad *b, global Sum *totals, const uint turns) {
    local uint4 blocks[4 * ROWS];
    const uint id = get_local_id(0), task = get_group_id(0);
    for (uint i = id; i < 4 * ROWS; i += GROUP) blocks[i] = words_of(a[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint of_b[COLUMNS][4];
    Sum sums[ROWS][COLUMNS];
    UNROLLED (int j = 0; j < COLUMNS; j++) {
        spread(of_b[j], words_of(b[j * GROUP + id]));
        UNROLLED (int i = 0; i < ROWS; i++) sums[i][j] = 0;
    }
    _Pragma("unroll 2") for (uint turn = 0; turn < turns; turn++)
        UNROLLED (int i = 0; i < ROWS; i++) {
            uint of_a[4];
            spread(of_a, blocks[BLOCK_OF(turn, task) * ROWS + i]);
            UNROLLED (int e = 0; e < 4; e++)
                UNROLLED (int j = 0; j < COLUMNS; j++) sums[i][j] = accumulate(sums[i][j], of_a[e], of_b[j][e]);
        }
    UNROLLED (int e = 0; e < ROWS * COLUMNS; e++) totals[((size_t)task * ROWS * COLUMNS + e) * GROUP + id] = sums[e / COLUMNS][e % COLUMNS];
}
