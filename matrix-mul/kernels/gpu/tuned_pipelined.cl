// Plain product for GPUs, for any shape and either precision; follows pipeline.cl. It packs nothing, reads A
// in vectors along k, and takes tiles as thin as one row or one column.
//
// ITEM_M, ITEM_N   what a work-item owns of the tile; its rows, and its vectors, lie a slice apart
// LANES_N          how many neighbouring work-items share their rows
// MERGE_ROWS       how many of a work-item's rows the slices add up at a time

// A multiply-add runs at full speed only if it shares a factor with the one before. The order that NVIDIA's
// optimiser chooses costs a tenth, so these keep the source's.
#if !ASYNC_COPY
#define ACCUMULATE(sum, a, b) sum = FMA(a, b, sum)
#elif WIDTH == 2
#define ACCUMULATE(sum, a, b) asm volatile("fma.rn.f64 %0, %1, %2, %0;" : "+d"(sum) : "d"(a), "d"(b))
#else
#define ACCUMULATE(sum, a, b) asm volatile("fma.rn.f32 %0, %1, %2, %0;" : "+f"(sum) : "f"(a), "f"(b))
#endif

#define ITEMS_M (TILE_M / ITEM_M)
#define ITEMS_N (TILE_N / ITEM_N)
#define SLICE_ITEMS (ITEMS_M * ITEMS_N)
#define MERGE_ELEMENTS (MERGE_ROWS * ITEMS_M * TILE_N)
#define LOCAL_ELEMENTS (MERGES && SLICES * MERGE_ELEMENTS > PIPELINE_ELEMENTS ? SLICES * MERGE_ELEMENTS : PIPELINE_ELEMENTS)

// A step is one value of k, and A is read for WIDTH steps at once.
typedef struct {
    REAL a[ITEM_M][WIDTH], b[ITEM_N];
} Fragments;

INLINE void assign(Fragments *to, const Fragments *from) {
#if ASYNC_COPY
    *to = *from;
#else
    // Mesa 25 miscompiles the assignment of a struct of arrays.
    UNROLLED (int e = 0; e < ITEM_M * WIDTH; e++) to->a[e / WIDTH][e % WIDTH] = from->a[e / WIDTH][e % WIDTH];
    UNROLLED (int j = 0; j < ITEM_N; j++) to->b[j] = from->b[j];
#endif
}

INLINE void read_step(Fragments *to, local const REAL *a, local const REAL *b, const int step) {
    const int depth = step / WIDTH * SLICES * WIDTH + step % WIDTH;
    UNROLLED (int j = 0; j < ITEM_N; j += C_UNIT) { READ(local, to->b + j, b + depth * B_PITCH + j * ITEMS_N, C_UNIT); }
    if (step % WIDTH == 0)
        UNROLLED (int i = 0; i < ITEM_M; i++) { READ(local, to->a[i], a + i * ITEMS_M * A_PITCH + depth, WIDTH); }
}

// Turning back at the end of each row reuses an operand, which spares a register read.
INLINE void multiply(REAL sum[ITEM_M][ITEM_N], const Fragments *from, const int step) {
#if WIDTH == 2
    UNROLLED (int j = 0; j < ITEM_N; j++)
        UNROLLED (int turn = 0; turn < ITEM_M; turn++) {
            const int i = j % 2 ? ITEM_M - 1 - turn : turn;
#else
    UNROLLED (int i = 0; i < ITEM_M; i++)
        UNROLLED (int turn = 0; turn < ITEM_N; turn++) {
            const int j = i % 2 ? ITEM_N - 1 - turn : turn;
#endif
            ACCUMULATE(sum[i][j], from->a[i][step % WIDTH], from->b[j]);
        }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(GEMM_ARGUMENTS) {
    ABSENT_ARGUMENTS;
    local vector storage[CEIL(LOCAL_ELEMENTS, WIDTH)] LINE_ALIGNED;
    local uint earlier;
    local REAL *pipeline = (local REAL *)storage;
    const Place at = locate();
    const uint own_slice = item() / SLICE_ITEMS, member = item() % SLICE_ITEMS;
#if ITEMS_M % 2 == 0
    // Neighbours take two rows by turns, so that more of a warp's reads are of the same place.
    const uint rest = member / 2 / LANES_N, row = member % 2 + rest % (ITEMS_M / 2) * 2;
    const uint column = (rest / (ITEMS_M / 2) * LANES_N + member / 2 % LANES_N) * C_UNIT;
#else
    const uint row = member / LANES_N % ITEMS_M;
    const uint column = (member / (LANES_N * ITEMS_M) * LANES_N + member % LANES_N) * C_UNIT;
#endif

    REAL sum[ITEM_M][ITEM_N];
    UNROLLED (int i = 0; i < ITEM_M; i++)
        UNROLLED (int j = 0; j < ITEM_N; j++) sum[i][j] = 0;
    EACH_STEP(pipeline, a, b, at, TILE_K / SLICES,
              read_step(&next, stage + row * A_PITCH + own_slice * WIDTH, stage + A_ELEMENTS + own_slice * WIDTH * B_PITCH + column, coming),
              multiply(sum, &now, step))
#if ASYNC_COPY
    // Sums that are stored as vectors get neighbouring registers, whose banks clash with those of B's values.
    // Multiplying by a one that the compiler cannot see leaves it free to place them.
    UNROLLED (int e = 0; e < ITEM_M * ITEM_N; e++) sum[e / ITEM_N][e % ITEM_N] *= (REAL)(uint)get_num_groups(2);
#endif

#if !MERGES
    UNROLLED (int i = 0; i < ITEM_M; i++)
        UNROLLED (int j = 0; j < ITEM_N; j += C_UNIT) write_sums(c, workspace, at, row + i * ITEMS_M, column + j * ITEMS_N, sum[i] + j, C_UNIT);
#else
    UNROLLED (int band = 0; band < ITEM_M; band += MERGE_ROWS) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED (int i = 0; i < MERGE_ROWS; i++)
            UNROLLED (int j = 0; j < ITEM_N; j += C_UNIT) {
                WRITE(local, pipeline + own_slice * MERGE_ELEMENTS + (row + i * ITEMS_M) * TILE_N + column + j * ITEMS_N, sum[band + i] + j, C_UNIT);
            }
        write_merged(c, workspace, at, pipeline, band * ITEMS_M, MERGE_ROWS * ITEMS_M);
    }
#endif
    reduce_splits_if_last(c, workspace, arrivals, &earlier, at);
}
