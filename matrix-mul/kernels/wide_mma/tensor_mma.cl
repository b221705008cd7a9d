// The three-product sum on mma.sync, for compute capability 8.0 and later; follows tensor_split.cl.
// Eight warps each own 64 x 32 of a 128 x 128 tile.

#define STAGE_BYTES (2 * BLOCK_CHUNKS * 16)

#define MMA(shape)                                                                                       \
    asm("mma.sync.aligned." shape " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"               \
        : "+f"(partial[0]), "+f"(partial[1]), "+f"(partial[2]), "+f"(partial[3])                         \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

INLINE void multiply_add(float *partial, const uint *a, const uint *b, const bool tf32) {
    if (tf32) MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
    else MMA("m16n8k16.row.col.f32.f16.f16.f32");
}

INLINE void read_fragments(uint *to, const uint address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(address) : "memory");
}

INLINE void fill_stage(const uint pipeline, global const uint4 *a, global const uint4 *b, const uint block,
                       const uint block_count) {
    const uint id = get_local_id(0), to = pipeline + block % STAGES * STAGE_BYTES + id * 16;
    if (block < block_count)
        UNROLLED (int i = 0; i < 8; i++)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + i * 256 * 16),
                         "l"((i < 4 ? a : b) + (size_t)block * BLOCK_CHUNKS + i % 4 * 256 + id) : "memory");
    asm volatile("cp.async.commit_group;" ::: "memory");
}

INLINE void multiply_tile(const uint pipeline, global const uint4 *packed, global const float *scales, global float *c,
                          const uint m, const uint k, const uint n, const bool tf32) {
    const uint lane = get_local_id(0) % 32, warp = get_local_id(0) / 32;
    const uint first_block = own_blocks(k, tf32).x, block_count = own_blocks(k, tf32).y;
    const uint warp_row = warp / 4 * 64, warp_column = warp % 4 * 32;
    const uint2 tile = tile_position(panels(m), panels(n));
    global const uint4 *a_panel = packed + ((size_t)tile.x * blocks(k, tf32) + first_block) * BLOCK_CHUNKS;
    global const uint4 *b_panel = packed + ((size_t)(panels(m) + tile.y) * blocks(k, tf32) + first_block) * BLOCK_CHUNKS;
    const uint a_chunk = lane / 16 * PANEL + warp_row + lane % 16;
    const uint b_chunk = BLOCK_CHUNKS + lane / 8 * PANEL + warp_column + lane % 8;

    float sum[4][4][4];
    UNROLLED (int e = 0; e < 64; e++) sum[e / 16][e / 4 % 4][e % 4] = 0.0f;
    UNROLLED (int block = 0; block < STAGES - 1; block++) fill_stage(pipeline, a_panel, b_panel, block, block_count);
    _Pragma("unroll 1") for (uint block = 0; block < block_count; block++) {
#if STAGES == 1
        // All that 48 KiB holds. Only the unit's other work-groups hide the wait.
        barrier(CLK_LOCAL_MEM_FENCE);
        fill_stage(pipeline, a_panel, b_panel, block, block_count);
        asm volatile("cp.async.wait_group 0;" ::: "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
#else
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        fill_stage(pipeline, a_panel, b_panel, block + STAGES - 1, block_count);
#endif
        const uint stage = pipeline + block % STAGES * STAGE_BYTES;
        const float scale = scale_of(scales, tile.x, first_block + block, k, tf32) *
                            scale_of(scales, panels(m) + tile.y, first_block + block, k, tf32);
        uint b[4][2][4];
        UNROLLED (int e = 0; e < 8; e++)
            read_fragments(b[e / 2][e % 2], stage + 16 * (b_chunk + e % 2 * LOW_CHUNKS + e / 2 * 8));
        UNROLLED (int i = 0; i < 4; i++) {
            uint a[2][2][4];
            UNROLLED (int e = 0; e < 4; e++)
                read_fragments(a[e / 2][e % 2], stage + 16 * (a_chunk + e / 2 * LOW_CHUNKS + e % 2 * 2 * PANEL + i * 16));
            UNROLLED (int j = 0; j < 4; j++) {
                // Tensor cores truncate as they add: small products go first, and the chain ends with the block.
                float partial[4] = {0.0f, 0.0f, 0.0f, 0.0f};
                UNROLLED (int step = 0; step < 2; step++) {
                    multiply_add(partial, a[1][step], b[j][0] + 2 * step, tf32);
                    multiply_add(partial, a[0][step], b[j][1] + 2 * step, tf32);
                }
                UNROLLED (int step = 0; step < 2; step++) multiply_add(partial, a[0][step], b[j][0] + 2 * step, tf32);
                UNROLLED (int e = 0; e < 4; e++) sum[i][j][e] = fma(partial[e], scale, sum[i][j][e]);
            }
        }
    }

    const uint row = tile.x * PANEL + warp_row + lane / 4, column = tile.y * PANEL + warp_column + lane % 4 * 2;
    UNROLLED (int e = 0; e < 32; e++) {
        const int i = e / 8, j = e / 2 % 4, lower = e % 2;
        write_pair(c, m, n, row + i * 16 + lower * 8, column + j * 8,
                   (float2)(sum[i][j][2 * lower], sum[i][j][2 * lower + 1]));
    }
}

kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void gemm(global const uint4 *restrict packed, global const float *restrict scales, global Format *format,
          global float *restrict c, const uint m, const uint k, const uint n) {
    local uint4 storage[STAGES * STAGE_BYTES / 16] LINE_ALIGNED;
    const uint pipeline = (uint)(size_t)storage;
    if (uses_tf32(format)) multiply_tile(pipeline, packed, scales, c, m, k, n, true);
    else multiply_tile(pipeline, packed, scales, c, m, k, n, false);
}
