// A layer on the tensor cores of compute capability 8.0 and later, within 48 KiB of local memory; follows mma.cl.
// A work-group takes one work tile, and k-tiles of A and B pass through a pipeline of STAGES stages.

#define STAGE_BYTES ((TILE_M + TILE_N) * K_TILE_BYTES)

// Rows past the edge repeat the last one, and their sums are never written.
INLINE void copy_rows(const uint to, global const uchar *from, const uint first, const uint rows, const int tile_rows,
                       const ulong pitch, const uint step) {
    UNROLLED (int copy = 0; copy < 4 * tile_rows; copy += GROUP) {
        const uint id = copy + (uint)get_local_id(0) % GROUP, row = id / 4;
        const ulong byte = (ulong)step * K_TILE_BYTES + id % 4 * 16;
        if (4 * tile_rows % GROUP == 0 || row < tile_rows)
            asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to + slot(row, id % 4)),
                         "l"(from + min(first + row, rows - 1) * pitch + byte), "r"(byte < pitch ? 16 : 0) : "memory");
    }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(global const uchar *a, global const uchar *b, global Output *c, global uint4 *scratch, global uint *arrivals,
          const uint m, const uint n, const uint steps, const uint splits, const ulong pitch) {
    local uint4 storage[STAGES * STAGE_BYTES / 16];
    const uint pipeline = (uint)(size_t)storage, warp = get_local_id(0) / 32;
    const uint own_rows = warp / WARPS_N * 16 * BLOCKS, own_columns = warp % WARPS_N * STRIP_N;
    const WorkTile work = locate(get_group_id(0), m, n, steps, splits);
#define FILL(step)                                                                          \
    if ((step) < work.steps) {                                                               \
        const uint to = pipeline + (step) % STAGES * STAGE_BYTES;                               \
        copy_rows(to, a, work.row, m, TILE_M, pitch, work.first_step + (step));              \
        copy_rows(to + TILE_M * K_TILE_BYTES, b, work.column, n, TILE_N, pitch, work.first_step + (step)); \
    }                                                                                       \
    asm volatile("cp.async.commit_group;" ::: "memory")

    Sum sums[BLOCKS][STRIP_SUMS];
    UNROLLED (int i = 0; i < BLOCKS * STRIP_SUMS; i++) sums[i / STRIP_SUMS][i % STRIP_SUMS] = 0;
    UNROLLED (uint step = 0; step < STAGES - 1; step++) { FILL(step); }
    _Pragma("unroll 1") for (uint step = 0; step < work.steps; step++) {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        FILL(step + STAGES - 1);
        const uint stage = pipeline + step % STAGES * STAGE_BYTES;
        multiply_k_tile(sums, stage + own_rows * K_TILE_BYTES, stage + (TILE_M + own_columns) * K_TILE_BYTES);
    }
    UNROLLED (int block = 0; block < BLOCKS; block++) {
        const uint top = work.row + own_rows + 16 * block;
        if (top < m && reduce_splits_if_last(sums[block], scratch, arrivals, work, warp * BLOCKS + block, splits))
            write_strip(c, sums[block], m, n, top, work.column + own_columns);
    }
}
