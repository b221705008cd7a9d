// wgmma's instruction rate; follows layer_tiles.cl. Four blocks of A and one of B stay in local memory, each a k-tile deep. In each
// turn a work-group adds the product of one block and B to its TILE_M x TILE_N sums.

#define GROUP (2 * TILE_M)
#define CHUNKS (K_TILE_BYTES / 16)

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void peak(global const uint4 *a, global const uint4 *b, global Sum *totals, const uint turns) {
    local uint4 storage[(4 * TILE_M + TILE_N) * CHUNKS] __attribute__((aligned(1024)));
    // With the 128-byte swizzle.
    for (uint i = get_local_id(0); i < (4 * TILE_M + TILE_N) * CHUNKS; i += GROUP)
        storage[i ^ i / CHUNKS % 8] = i < 4 * TILE_M * CHUNKS ? a[i] : b[i - 4 * TILE_M * CHUNKS];
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    const uint warp = warp_number();
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint base = (uint)(size_t)storage, task = get_group_id(0), of_b = base + 4 * TILE_M * K_TILE_BYTES;

    Sum sums[STRIP_SUMS], partial[STRIP_SUMS];
    UNROLLED (int i = 0; i < STRIP_SUMS; i++) sums[i] = 0;
    pin(sums);
    _Pragma("unroll 1") for (uint turn = 0; turn < turns; turn++) {
        const uint of_a = base + (BLOCK_OF(turn, task) * TILE_M + warp / 4 * 64) * K_TILE_BYTES;
        if (PROMOTES) pin(partial);
        OPEN_BATCH();
        UNROLLED (int byte = 0; byte < K_TILE_BYTES; byte += 32)
            start_product(PROMOTES ? partial : sums, of_a + byte, of_b + byte, !PROMOTES || byte > 0);
        CLOSE_BATCH();
#if PROMOTES
        AWAIT_BATCHES(0);
        pin(partial);
        UNROLLED (int i = 0; i < STRIP_SUMS; i++) sums[i] += partial[i];
#else
        AWAIT_BATCHES(1);
#endif
    }
    AWAIT_BATCHES(0);
    pin(sums);

    totals += ((size_t)task * TILE_M + 16 * warp + LANE / 4) * TILE_N + LANE % 4 * 2;
    UNROLLED (int i = 0; i < STRIP_SUMS; i++) totals[i / 2 % 2 * 8 * TILE_N + i / 4 * 8 + i % 2] = sums[i];
}
