// A layer on the tensor cores of compute capability 8.0 and later, within 48 KiB of local memory; follows mma.cl.
// A work-group takes one job, and lines of A and B pass through a ring of STAGES buffers.

#define STAGE_BYTES ((TILE_M + TILE_N) * LINE)

// Rows past the edge repeat the last one, and their sums are never written.
INLINE void copy_lines(const uint to, global const uchar *from, const uint first, const uint rows, const int lines,
                       const ulong pitch, const uint step) {
    UNROLLED (int copy = 0; copy < 4 * lines; copy += GROUP) {
        const uint id = copy + (uint)get_local_id(0) % GROUP, line = id / 4;
        const ulong byte = (ulong)step * LINE + id % 4 * 16;
        if (4 * lines % GROUP == 0 || line < lines)
            asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to + slot(line, id % 4)),
                         "l"(from + min(first + line, rows - 1) * pitch + byte), "r"(byte < pitch ? 16 : 0) : "memory");
    }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(global const uchar *a, global const uchar *b, global Output *c, global uint4 *scratch, global uint *arrivals,
          const uint m, const uint n, const uint steps, const uint parts, const ulong pitch) {
    local uint4 storage[STAGES * STAGE_BYTES / 16];
    const uint ring = (uint)(size_t)storage, warp = get_local_id(0) / 32;
    const uint own_rows = warp / WARPS_N * 16 * BLOCKS, own_columns = warp % WARPS_N * STRIP_N;
    const Job job = locate(get_group_id(0), m, n, steps, parts);
#define FILL(step)                                                                          \
    if ((step) < job.steps) {                                                               \
        const uint to = ring + (step) % STAGES * STAGE_BYTES;                               \
        copy_lines(to, a, job.row, m, TILE_M, pitch, job.first_step + (step));              \
        copy_lines(to + TILE_M * LINE, b, job.column, n, TILE_N, pitch, job.first_step + (step)); \
    }                                                                                       \
    asm volatile("cp.async.commit_group;" ::: "memory")

    Sum sums[BLOCKS][STRIP_SUMS];
    UNROLLED (int i = 0; i < BLOCKS * STRIP_SUMS; i++) sums[i / STRIP_SUMS][i % STRIP_SUMS] = 0;
    UNROLLED (uint step = 0; step < STAGES - 1; step++) { FILL(step); }
    _Pragma("unroll 1") for (uint step = 0; step < job.steps; step++) {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        FILL(step + STAGES - 1);
        const uint stage = ring + step % STAGES * STAGE_BYTES;
        multiply_lines(sums, stage + own_rows * LINE, stage + (TILE_M + own_columns) * LINE);
    }
    UNROLLED (int block = 0; block < BLOCKS; block++) {
        const uint top = job.row + own_rows + 16 * block;
        if (top < m && add_parts_if_last(sums[block], scratch, arrivals, job, warp * BLOCKS + block, parts))
            write_strip(c, sums[block], m, n, top, job.column + own_columns);
    }
}
