// The product on mma.sync, straight from the operands; follows ring.cl. f64 uses the f64 forms. f32 is
// split into high and low tf32 parts in registers, which suits shapes that use each entry too few times
// to pay for `tensor_split.cl`.
//
// A warp owns WARP_M x WARP_N of the tile, in blocks of 16 x 8, and a step is eight values of k.

#define WARPS_N (TILE_N / WARP_N)
#define TEAM (GROUP / SLICES)
#define MERGE_ELEMENTS (MERGES ? SLICES * TILE_M * B_PITCH : 0)
#define BLOCKS_M (WARP_M / 16)
#define BLOCKS_N (WARP_N / 8)

// In the order of the instructions' operands.
typedef struct {
    REAL a[BLOCKS_M][4], b[BLOCKS_N][2];
} Fragments;

INLINE void assign(Fragments *to, const Fragments *from) { *to = *from; }

INLINE void read_step(Fragments *to, local const REAL *a, local const REAL *b, const int step) {
    UNROLLED (int e = 0; e < 2 * BLOCKS_N; e++) to->b[e / 2][e % 2] = b[(8 * SLICES * step + e % 2 * 4) * B_PITCH + e / 2 * 8];
    UNROLLED (int e = 0; e < 4 * BLOCKS_M; e++)
        to->a[e / 4][e % 4] = a[(e / 4 * 16 + e % 2 * 8) * A_PITCH + 8 * SLICES * step + e % 4 / 2 * 4];
}

#if WIDTH == 2
INLINE void multiply(double sum[BLOCKS_M][BLOCKS_N][4], const Fragments *from) {
    UNROLLED (int later = 0; later < 2; later++)
        UNROLLED (int block = 0; block < BLOCKS_M * BLOCKS_N; block++) {
            double *to = sum[block / BLOCKS_N][block % BLOCKS_N];
            const double *a = from->a[block / BLOCKS_N] + 2 * later, b = from->b[block % BLOCKS_N][later];
#if HOPPER
            // Left free to reorder these, the compiler costs a seventh of the speed.
            asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                : "+d"(to[0]), "+d"(to[1]), "+d"(to[2]), "+d"(to[3]) : "d"(a[0]), "d"(a[1]), "d"(b));
#else
            UNROLLED (int lower = 0; lower < 2; lower++)
                asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                    : "+d"(to[2 * lower]), "+d"(to[2 * lower + 1]) : "d"(a[lower]), "d"(b));
#endif
        }
}
#else
// The high part, and the rest. The instruction drops the bits that tf32 lacks, so adding half of the
// last one that it keeps rounds to nearest.
INLINE uint2 split(const float value) {
    const uint high = (as_uint(value) + 0x1000u) & 0xffffe000u;
    return (uint2)(high, as_uint(value - as_float(high)) + 0x1000u);
}

#define MMA(of_a, of_b)                                                                                            \
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
        : "+f"(partial[0]), "+f"(partial[1]), "+f"(partial[2]), "+f"(partial[3])                                   \
        : "r"(a[0].of_a), "r"(a[1].of_a), "r"(a[2].of_a), "r"(a[3].of_a), "r"(b[j][0].of_b), "r"(b[j][1].of_b))

INLINE void multiply(float sum[BLOCKS_M][BLOCKS_N][4], const Fragments *from) {
    uint2 a[4], b[BLOCKS_N][2];
    UNROLLED (int e = 0; e < 2 * BLOCKS_N; e++) b[e / 2][e % 2] = split(from->b[e / 2][e % 2]);
    UNROLLED (int i = 0; i < BLOCKS_M; i++) {
        UNROLLED (int e = 0; e < 4; e++) a[e] = split(from->a[i][e]);
        UNROLLED (int j = 0; j < BLOCKS_N; j++) {
            // Tensor cores truncate as they add, so small products go first and the sum is kept outside.
            float partial[4] = {0.0f, 0.0f, 0.0f, 0.0f};
            MMA(y, x);
            MMA(x, y);
            MMA(x, x);
            UNROLLED (int e = 0; e < 4; e++) sum[i][j][e] += partial[e];
        }
    }
}
#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(GEMM_ARGUMENTS) {
    ABSENT_ARGUMENTS;
    local vector storage[(RING_ELEMENTS > MERGE_ELEMENTS ? RING_ELEMENTS : MERGE_ELEMENTS) / WIDTH];
    local uint earlier;
    local REAL *ring = (local REAL *)storage;
    const Place at = locate();
    const uint team = item() / TEAM, warp = item() % TEAM / 32, quad = item() % 32 / 4, member = item() % 4;
    const uint row = warp / WARPS_N * WARP_M + quad, column = warp % WARPS_N * WARP_N;

    REAL sum[BLOCKS_M][BLOCKS_N][4];
    UNROLLED (int e = 0; e < 4 * BLOCKS_M * BLOCKS_N; e++) sum[e / (4 * BLOCKS_N)][e / 4 % BLOCKS_N][e % 4] = 0;
    EACH_STEP(ring, a, b, at, TILE_K / 8 / SLICES,
              read_step(&next, stage + row * A_PITCH + 8 * team + member,
                        stage + A_ELEMENTS + (8 * team + member) * B_PITCH + column + quad, coming),
              multiply(sum, &now))

    if (MERGES) barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED (int eighth = 0; eighth < 2 * BLOCKS_M; eighth++)
        UNROLLED (int j = 0; j < BLOCKS_N; j++) {
            const uint down = row + 8 * eighth, across = column + 8 * j + 2 * member;
            const REAL *sums = sum[eighth / 2][j] + eighth % 2 * 2;
            if (MERGES) { WRITE(local, ring + (team * TILE_M + down) * B_PITCH + across, sums, 2); }
            else write_sums(c, parts, at, down, across, sums, 2);
        }
    if (MERGES) write_merged(c, parts, at, ring, 0, TILE_M);
    add_parts_if_last(c, parts, arrivals, &earlier, at);
}
