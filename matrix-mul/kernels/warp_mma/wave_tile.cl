// A wave's share of a TILE_M x TILE_N tile: WAVE_M x WAVE_N sums, which stay in its registers. Follows a header.

#define BLOCKS_M (WAVE_M / BLOCK_M)
#define BLOCKS_N (WAVE_N / BLOCK_N)
#define WAVE_ROW (ITEM / LANES / (TILE_N / WAVE_N) * WAVE_M)
#define WAVE_COLUMN (ITEM / LANES % (TILE_N / WAVE_N) * WAVE_N)
#define KERNEL_OF_WAVES kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) WAVE_ATTRIBUTE

INLINE void clear(Block blocks[BLOCKS_M][BLOCKS_N]) {
    UNROLLED (int i = 0; i < BLOCKS_M; i++)
        UNROLLED (int j = 0; j < BLOCKS_N; j++)
            UNROLLED (int sum = 0; sum < SUMS; sum++) blocks[i][j].at[sum] = 0;
}

// `b` is the wave's first row of B.
INLINE void read_all_b(const Exchange exchange, FragmentB fragments[BLOCKS_N], local const uint4 *b, const int step) {
    UNROLLED (int j = 0; j < BLOCKS_N; j++) fragments[j] = read_b(exchange, b + j * BLOCK_N * CHUNKS, step);
}

// `a` is the wave's first row of A. The product is added so many times.
INLINE void multiply_step(const Exchange exchange, Block blocks[BLOCKS_M][BLOCKS_N], local const uint4 *a,
                          const FragmentB of_b[BLOCKS_N], const int step, const int times) {
    UNROLLED (int i = 0; i < BLOCKS_M; i++) {
        const FragmentA of_a = read_a(exchange, a + i * BLOCK_M * CHUNKS, step);
        UNROLLED (int j = 0; j < times * BLOCKS_N; j++) multiply_add(exchange, &blocks[i][j % BLOCKS_N], of_a, of_b[j % BLOCKS_N]);
    }
}
