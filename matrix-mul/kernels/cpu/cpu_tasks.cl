// What the CPU's plain products share. A group is one work-item, and does tasks of TASK_M x TASK_N of C, TASK_K deep at a time.
//
// M, K, N   the shape, known here so that rows lie a constant way apart and the edges need no loops
// SPLITS    dimension 1 splits k so many ways. Each split writes a matrix of its own for `reduce_splits`

#define CEIL(a, b) (((a) + (b) - 1) / (b))
#define LINE (64 / (int)sizeof(REAL))
#define STRIP (VECTORS * WIDTH)
#define OPERANDS global const REAL *restrict a, global const REAL *restrict b, global REAL *restrict c
// The same for a function, where Oclgrind cannot take `restrict`.
#define MATRICES global const REAL *a, global const REAL *b, global REAL *c
#define SPLIT (SPLITS > 1 ? get_group_id(1) : 0)

// For addresses that may lie past the matrix, which only a CPU's own instruction is sure to ignore.
#ifdef HAS_PREFETCH
#define FETCH_AHEAD PREFETCH
#else
#define FETCH_AHEAD(address, locality) (void)0
#endif

// Where a split starts, and so where the one before ends. No split is empty, since each has many lines.
INLINE size_t start_of_split(const size_t split) { return split == SPLITS ? K : K * (ulong)split / SPLITS / LINE * LINE; }

INLINE size_t depth_of_block(const size_t first_k, const size_t end_k) {
    return SPLITS == 1 && K <= TASK_K ? K : end_k - first_k < TASK_K ? end_k - first_k : TASK_K;
}

// A vector of B of which `count` lanes are wanted. The others run on into the next row, unless B ends there.
INLINE vector load_b(global const REAL *b, const size_t first, const int count) {
    if (count >= WIDTH || first + WIDTH <= (size_t)K * N) return LOAD(b + first);
    REAL lanes[WIDTH];
    UNROLLED (int lane = 0; lane < WIDTH; lane++) lanes[lane] = lane < count ? b[first + lane] : 0.0f;
    return LOAD(lanes);
}

// Writes, or adds to what is there, the first `count` lanes.
INLINE void write_c(global REAL *to, const vector sums, const int count, const bool adds) {
    if (count >= WIDTH) {
        STORE(adds ? LOAD(to) + sums : sums, to);
        return;
    }
    REAL lanes[WIDTH];
    STORE(sums, lanes);
#define PIECE(size)                                                                          \
    if (size < WIDTH && (count & size)) {                                                    \
        const int first = count & -2 * size;                                                 \
        const JOIN(REAL, size) piece = LOAD_SOME(size, lanes + first);                       \
        STORE_SOME(size, adds ? LOAD_SOME(size, to + first) + piece : piece, to + first);    \
    }
    PIECE(8) PIECE(4) PIECE(2)
    if (count & 1) to[count - 1] = adds ? to[count - 1] + lanes[count - 1] : lanes[count - 1];
}

#if SPLITS > 1
kernel void reduce_splits(global const REAL *restrict workspace, global REAL *restrict c) {
    const ulong elements = (ulong)M * N;
    const size_t first = elements * get_group_id(0) / get_num_groups(0);
    const size_t end = elements * (get_group_id(0) + 1) / get_num_groups(0);
    for (size_t i = first; i < end; i++) c[i] = workspace[i];
    for (uint split = 1; split < SPLITS; split++)
        for (size_t i = first; i < end; i++) c[i] += workspace[split * elements + i];
}
#endif
