// The product on mma.sync, straight from the operands; follows pipeline.cl. f64 uses the f64 forms. f32 is
// split into high and low tf32 parts in registers, which suits shapes that use each entry too few times
// to pay for `tensor_split.cl`.
//
// A warp owns WARP_M x WARP_N of the tile, in blocks of 16 x 8, and a step is eight values of k.

#define WARPS_N (TILE_N / WARP_N)
#define SLICE_ITEMS (GROUP / SLICES)
#define MERGE_ELEMENTS (MERGES ? SLICES * TILE_M * B_PITCH : 0)
#define BLOCKS_M (WARP_M / 16)
#define BLOCKS_N (WARP_N / 8)
#define STEPS (TILE_K / 8 / SLICES)
#define LANE (item() % 32)
#define QUAD (LANE / 4)
#define MEMBER (LANE % 4)

typedef REAL Sums[BLOCKS_M][BLOCKS_N][4];

// In the order of the instructions' operands.
typedef struct {
    REAL a[BLOCKS_M][4], b[BLOCKS_N][2];
} Fragments;

INLINE void assign(Fragments *to, const Fragments *from) { *to = *from; }

// `a` and `b` are at the warp's first row and column. SUM_AT gives, in the order of C's columns, a lane's sums of one row.
#if WIDTH == 2
#define SUM_AT(row, lower, index) row[(index) / 2][2 * (lower) + (index) % 2]

INLINE void read_step(Fragments *to, local const double *a, local const double *b, const int step) {
    a += QUAD * A_PITCH + MEMBER, b += MEMBER * B_PITCH + QUAD;
    UNROLLED (int e = 0; e < 2 * BLOCKS_N; e++) to->b[e / 2][e % 2] = b[(8 * SLICES * step + e % 2 * 4) * B_PITCH + e / 2 * 8];
    UNROLLED (int e = 0; e < 4 * BLOCKS_M; e++)
        to->a[e / 4][e % 4] = a[(e / 4 * 16 + e % 2 * 8) * A_PITCH + 8 * SLICES * step + e % 4 / 2 * 4];
}

INLINE void multiply(Sums sum, Sums unused, const Fragments *from, const int step) {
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
// The columns of C_UNIT blocks are interleaved, so that a lane reads B and writes C in vectors.
#define SUM_AT(row, lower, index) row[(index) / (2 * C_UNIT) * C_UNIT + (index) % C_UNIT][2 * (lower) + (index) / C_UNIT % 2]

INLINE void read_step(Fragments *to, local const float *a, local const float *b, const int step) {
    a += LANE % 16 * A_PITCH + LANE / 16 * 4, b += MEMBER * B_PITCH + (QUAD % 2 * 4 + QUAD / 2) * C_UNIT;
    UNROLLED (int later = 0; later < 2; later++)
        UNROLLED (int j = 0; j < BLOCKS_N; j += C_UNIT) {
            float run[C_UNIT];
            READ(local, run, b + (8 * SLICES * step + 4 * later) * B_PITCH + 8 * j, C_UNIT);
            UNROLLED (int e = 0; e < C_UNIT; e++) to->b[j + e][later] = run[e];
        }
    UNROLLED (int i = 0; i < BLOCKS_M; i++) {
        uint bits[4];
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(bits[0]), "=r"(bits[1]), "=r"(bits[2]), "=r"(bits[3])
                     : "r"((uint)(size_t)(a + 16 * i * A_PITCH + 8 * SLICES * step)) : "memory");
        UNROLLED (int e = 0; e < 4; e++) to->a[i][e] = as_float(bits[e]);
    }
}

// The high part, and the rest. That has 12 bits, and the instruction drops the last.
INLINE uint2 high_and_low(const float value) {
    const uint high = (as_uint(value) + 0x1000u) & 0xffffe000u;
    return (uint2)(high, as_uint(value - as_float(high)));
}

#define MMA(of_a, of_b)                                                                                            \
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
        : "+f"(to[0]), "+f"(to[1]), "+f"(to[2]), "+f"(to[3])                                                       \
        : "r"(a[0].of_a), "r"(a[1].of_a), "r"(a[2].of_a), "r"(a[3].of_a), "r"(b[j][0].of_b), "r"(b[j][1].of_b))

// Tensor cores truncate as they add, so small products go first, and `partial` holds only one stage's.
INLINE void multiply(Sums sum, Sums partial, const Fragments *from, const int step) {
    uint2 a[4], b[BLOCKS_N][2];
    UNROLLED (int e = 0; e < 2 * BLOCKS_N; e++) b[e / 2][e % 2] = high_and_low(from->b[e / 2][e % 2]);
    UNROLLED (int i = 0; i < BLOCKS_M; i++) {
        UNROLLED (int e = 0; e < 4; e++) a[e] = high_and_low(from->a[i][e]);
        UNROLLED (int j = 0; j < BLOCKS_N; j++) {
            float *to = partial[i][j];
            UNROLLED (int e = 0; e < 4 && step == 0; e++) to[e] = 0.0f;
            MMA(y, x);
            MMA(x, y);
            MMA(x, x);
            UNROLLED (int e = 0; e < 4 && step == STEPS - 1; e++) sum[i][j][e] += to[e];
        }
    }
}
#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(GEMM_ARGUMENTS) {
    ABSENT_ARGUMENTS;
    local vector storage[(PIPELINE_ELEMENTS > MERGE_ELEMENTS ? PIPELINE_ELEMENTS : MERGE_ELEMENTS) / WIDTH] LINE_ALIGNED;
    local uint earlier;
    local REAL *pipeline = (local REAL *)storage;
    const Place at = locate();
    const uint own_slice = item() / SLICE_ITEMS, warp = item() % SLICE_ITEMS / 32;
    const uint row = warp / WARPS_N * WARP_M, column = warp % WARPS_N * WARP_N;

    Sums sum, partial;
    UNROLLED (int e = 0; e < 4 * BLOCKS_M * BLOCKS_N; e++) sum[e / (4 * BLOCKS_N)][e / 4 % BLOCKS_N][e % 4] = 0;
    EACH_STEP(pipeline, a, b, at, STEPS,
              read_step(&next, stage + row * A_PITCH + 8 * own_slice, stage + A_ELEMENTS + 8 * own_slice * B_PITCH + column, coming),
              multiply(sum, partial, &now, step))

    if (MERGES) barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED (int eighth = 0; eighth < 2 * BLOCKS_M; eighth++)
        UNROLLED (int first = 0; first < 2 * BLOCKS_N; first += C_UNIT) {
            const uint down = row + QUAD + 8 * eighth, across = column + 4 * first + C_UNIT * MEMBER;
            REAL run[C_UNIT];
            UNROLLED (int e = 0; e < C_UNIT; e++) run[e] = SUM_AT(sum[eighth / 2], eighth % 2, first + e);
            if (MERGES) { WRITE(local, pipeline + (own_slice * TILE_M + down) * B_PITCH + across, run, C_UNIT); }
            else write_sums(c, workspace, at, down, across, run, C_UNIT);
        }
    if (MERGES) write_merged(c, workspace, at, pipeline, 0, TILE_M);
    reduce_splits_if_last(c, workspace, arrivals, &earlier, at);
}
