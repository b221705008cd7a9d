// The tensor cores' instruction rate; follows wgmma.cl or mma.cl. Four blocks of A and one of B stay in local memory,
// each a k-tile deep. In each turn a work-group adds the product of one block and B to its TILE_M x TILE_N sums.

#ifdef HOPPER
#define WARPS_N 1
#define GROUP (2 * TILE_M)
INLINE uint slot(const uint row, const uint chunk) { return row * K_TILE_BYTES + (chunk ^ row % 8) * 16; }
#endif
#define CHUNKS (K_TILE_BYTES / 16)

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void peak(global const uint4 *a, global const uint4 *b, global Sum *totals, const uint turns) {
    local uint4 storage[(4 * TILE_M + TILE_N) * CHUNKS] __attribute__((aligned(1024)));
    for (uint i = get_local_id(0); i < (4 * TILE_M + TILE_N) * CHUNKS; i += GROUP)
        storage[slot(i / CHUNKS, i % CHUNKS) / 16] = i < 4 * TILE_M * CHUNKS ? a[i] : b[i - 4 * TILE_M * CHUNKS];
#ifdef HOPPER
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    const uint warp = warp_number();
#else
    const uint warp = get_local_id(0) / 32;
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint base = (uint)(size_t)storage, task = get_group_id(0), own_columns = warp % WARPS_N * STRIP_N;
    const uint own_rows = warp / WARPS_N * 16 * BLOCKS, of_b = base + (4 * TILE_M + own_columns) * K_TILE_BYTES;

    Sum sums[BLOCKS][STRIP_SUMS], partial[STRIP_SUMS];
    UNROLLED (int i = 0; i < BLOCKS * STRIP_SUMS; i++) sums[i / STRIP_SUMS][i % STRIP_SUMS] = 0;
#ifdef HOPPER
    pin(sums[0]);
    _Pragma("unroll 1") for (uint turn = 0; turn < turns; turn++) {
        const uint of_a = base + (BLOCK_OF(turn, task) * TILE_M + warp / 4 * 64) * K_TILE_BYTES;
        if (PROMOTES) pin(partial);
        OPEN_BATCH();
        UNROLLED (int byte = 0; byte < K_TILE_BYTES; byte += 32)
            start_product(PROMOTES ? partial : sums[0], of_a + byte, of_b + byte, !PROMOTES || byte > 0);
        CLOSE_BATCH();
#if PROMOTES
        AWAIT_BATCHES(0);
        pin(partial);
        UNROLLED (int i = 0; i < STRIP_SUMS; i++) sums[0][i] += partial[i];
#else
        AWAIT_BATCHES(1);
#endif
    }
    AWAIT_BATCHES(0);
    pin(sums[0]);
#else
    _Pragma("unroll 1") for (uint turn = 0; turn < turns; turn++)
        multiply_k_tile(sums, base + (BLOCK_OF(turn, task) * TILE_M + own_rows) * K_TILE_BYTES, of_b);
#endif

    totals += ((size_t)task * TILE_M + own_rows + LANE / 4) * TILE_N + own_columns + LANE % 4 * 2;
    UNROLLED (int block = 0; block < BLOCKS; block++)
        UNROLLED (int i = 0; i < STRIP_SUMS; i++) totals[(16 * block + i / 2 % 2 * 8) * TILE_N + i / 4 * 8 + i % 2] = sums[block][i];
}
