// Moves tiles of A and B, as they lie in memory, through a pipeline of STAGES stages in local memory, and
// adds up the splits of k. A work-group of GROUP items owns TILE_M x TILE_N of C and one split.
//
// M, K, N            the shape, known here so that most addresses are a base and a constant
// WIDTH              the elements in 16 bytes
// A_UNIT, B_UNIT     the elements in one copy: as many as the rows' alignment allows
// C_UNIT             the neighbours in a row of C that are written together
// A_PITCH, B_PITCH   the length of a row in local memory, padded to spread the banks
// SPLITS             k has so many splits, each SPLIT_DEPTH deep, which is a multiple of TILE_K
// WHOLE_TILES        the first tiles are not split, so that the splits of the rest fill the last wave
// LAST_ADDS          the last group to finish a tile adds its splits, so `reduce_splits` need not run; NVIDIA only
// SLICES             sliced-k: so many slices of a group each take a share of every tile's k
// STAGED_C           the sums pass through local memory even in one slice, so that neighbours write neighbours
// FROM_BASE          address each copy from the first; multiply-adds gain by it, and tensor cores lose 3%
// ASYNC_COPY         copy with NVIDIA's cp.async, not through registers

#define CEIL(a, b) (((a) + (b) - 1) / (b))
#define A_ELEMENTS (TILE_M * A_PITCH)
#define STAGE_ELEMENTS (A_ELEMENTS + TILE_K * B_PITCH)
#define PIPELINE_ELEMENTS (STAGES * STAGE_ELEMENTS)
#define TILES_M CEIL(M, TILE_M)
#define TILES_N CEIL(N, TILE_N)
#define SPLIT_TILES (TILES_M * TILES_N - WHOLE_TILES)
#define TILE_ELEMENTS (TILE_M * TILE_N)
#define A_COPIES CEIL(TILE_M * TILE_K / A_UNIT, GROUP)
#define B_COPIES CEIL(TILE_K * TILE_N / B_UNIT, GROUP)
#define BAND 8
#define MERGES (SLICES > 1 || STAGED_C)
// The elements in one store of C.
#define STORE_UNIT (B_UNIT < C_UNIT ? B_UNIT : C_UNIT)

// Each buffer adds 0.3 us to a launch on NVIDIA's driver, so `gemm` takes only those that it uses.
#define OPERANDS global const REAL *restrict a, global const REAL *restrict b, global REAL *restrict c
#if LAST_ADDS
#define GEMM_ARGUMENTS OPERANDS, global REAL *workspace, global uint *arrivals
#define ABSENT_ARGUMENTS
#elif SPLITS > 1
#define GEMM_ARGUMENTS OPERANDS, global REAL *workspace
#define ABSENT_ARGUMENTS global uint *arrivals = 0
#else
#define GEMM_ARGUMENTS OPERANDS
#define ABSENT_ARGUMENTS global REAL *workspace = 0; global uint *arrivals = 0
#endif

typedef JOIN(REAL, 2) pair;

// Copies 1, 2 or WIDTH elements. The side that is not private must be aligned to that many.
#define READ(space, to, from, count)                                                \
    if ((count) == WIDTH) STORE(*(space const vector *)(from), to);                 \
    else if ((count) == 2) vstore2(*(space const pair *)(from), 0, to);             \
    else *(to) = *(from)
#define WRITE(space, to, from, count)                                               \
    if ((count) == WIDTH) *(space vector *)(to) = LOAD(from);                       \
    else if ((count) == 2) *(space pair *)(to) = vload2(0, from);                   \
    else *(to) = *(from)

typedef struct {
    uint tile, split, row, column;
} Place;

// Tiles go in bands of rows, so that the groups in flight share their operands in the L2 cache.
INLINE Place place_of(const uint tile, const uint split) {
    const uint first = tile / (BAND * TILES_N) * BAND, within = tile % (BAND * TILES_N);
    const uint height = TILES_M % BAND ? min((uint)BAND, TILES_M - first) : BAND;
    const Place place = {tile, split, (first + within % height) * TILE_M, within / height * TILE_N};
    return place;
}

INLINE bool is_whole(const uint tile) { return SPLITS == 1 || (WHOLE_TILES > 0 && tile < WHOLE_TILES); }

INLINE Place locate(void) {
    const uint group = get_group_id(0), later = group - WHOLE_TILES;
    return place_of(is_whole(group) ? group : WHOLE_TILES + later % SPLIT_TILES, is_whole(group) ? 0 : later / SPLIT_TILES);
}

INLINE uint item(void) { return get_local_id(0) % GROUP; }

INLINE uint depth_of(const Place at) {
    return is_whole(at.tile) ? K : K % SPLIT_DEPTH ? min((uint)SPLIT_DEPTH, K - at.split * SPLIT_DEPTH) : SPLIT_DEPTH;
}

// Runs BODY for each of this work-item's copies in a tile, with its `row` and `column`. Where the copies
// fall evenly, each lies a constant way `down` and `right` of the first, at `top` and `left`.
#define EACH_COPY(rows, columns, unit, BODY)                                                     \
    UNROLLED (uint copy = 0; copy < CEIL((rows) * (columns) / (unit), GROUP); copy++) {          \
        const uint across = (columns) / (unit), even = GROUP % across == 0 || across % GROUP == 0; \
        const uint first = even ? item() : 0, rest = copy * GROUP + (even ? 0 : item());         \
        const uint top = first / across, left = first % across * (unit);                         \
        const uint down = rest / across, right = rest % across * (unit);                         \
        const uint row = top + down, column = left + right;                                      \
        if ((rows) * across % GROUP == 0 || row < (rows)) { BODY; }                              \
    }

// Hides how an address was made, or NVIDIA's compiler works out each copy's from scratch.
INLINE global const REAL *as_base(global const REAL *address) {
#if ASYNC_COPY
    asm("" : "+l"(address));
#endif
    return address;
}

#if FROM_BASE
#define IN_TILE(tile, pitch) ((tile) + (top * (pitch) + left) + (down * (pitch) + right))
#define IN_MATRIX(corner, pitch) (as_base((corner) + ((size_t)top * (pitch) + left)) + ((size_t)down * (pitch) + right))
#else
#define IN_TILE(tile, pitch) ((tile) + row * (pitch) + column)
#define IN_MATRIX(corner, pitch) ((corner) + (size_t)row * (pitch) + column)
#endif

// What lies outside the matrix reads as zero. Testing `wanted` here needs no branch.
INLINE void start_copy(local REAL *to, REAL *held, global const REAL *from, const int unit, const bool inside, const bool wanted) {
#if ASYNC_COPY
    const uint address = (uint)(size_t)to, bytes = inside ? unit * sizeof(REAL) : 0;
#define COPY(form, size)                                                                                            \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0; @p cp.async." form ".shared.global [%0], [%1], " size ", %2; }" \
                 ::"r"(address), "l"(from), "r"(bytes), "r"((uint)wanted) : "memory")
    if (unit * sizeof(REAL) == 16) COPY("cg", "16");
    else if (unit * sizeof(REAL) == 8) COPY("ca", "8");
    else COPY("ca", "4");
#else
    UNROLLED (int e = 0; e < unit; e++) held[e] = 0;
    if (inside) { READ(global, held, from, unit); }
#endif
}

// Values on their way to local memory, where copies pass through registers.
typedef struct {
    REAL a[A_COPIES][A_UNIT], b[B_COPIES][B_UNIT];
} Held;

// Starts copying the tiles that begin `done` values into the group's split of k, if there are such.
INLINE void fetch(Held *held, local REAL *stage, global const REAL *a, global const REAL *b, const Place at, const uint done,
                  const bool branches) {
    const bool wanted = done < depth_of(at);
    if (wanted || !branches) {
        const uint depth = at.split * SPLIT_DEPTH + done;
        a += (size_t)at.row * K + depth, b += (size_t)depth * N + at.column;
        EACH_COPY(TILE_M, TILE_K, A_UNIT,
                  start_copy(IN_TILE(stage, A_PITCH), held->a[copy], IN_MATRIX(a, K), A_UNIT,
                             (M % TILE_M == 0 || at.row + row < M) && (K % TILE_K == 0 || depth + column < K), wanted))
        EACH_COPY(TILE_K, TILE_N, B_UNIT,
                  start_copy(IN_TILE(stage + A_ELEMENTS, B_PITCH), held->b[copy], IN_MATRIX(b, N), B_UNIT,
                             (N % TILE_N == 0 || at.column + column < N) && (K % TILE_K == 0 || depth + row < K), wanted))
    }
#if ASYNC_COPY
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Ends what `fetch` began.
INLINE void stash(const Held *held, local REAL *stage, const Place at, const uint done) {
    if (ASYNC_COPY || done >= depth_of(at)) return;
    EACH_COPY(TILE_M, TILE_K, A_UNIT, WRITE(local, IN_TILE(stage, A_PITCH), held->a[copy], A_UNIT))
    EACH_COPY(TILE_K, TILE_N, B_UNIT, WRITE(local, IN_TILE(stage + A_ELEMENTS, B_PITCH), held->b[copy], B_UNIT))
}

INLINE void await_oldest_stage(void) {
#if ASYNC_COPY
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
}

// In a long stage the arithmetic starts first, and the copies are spread among it.
#define SPREADS(steps) (ASYNC_COPY && (steps) >= 8)

// No split is empty. Saying so leaves no branch around the loop's barriers, which PoCL 5.0 miscompiles.
#define HAS_MORE(at, done) (done == 0 || done < depth_of(at))

// Takes the group's split of k in STEPS steps for each stage. READ_NEXT loads `next` for step `coming` of
// `stage`, while MULTIPLY works on `now` for `step`. Changing stage before the last step lets its
// arithmetic hide the barrier and the next stage's first reads. The kernel defines Fragments and assign.
#define EACH_STEP(pipeline, a, b, at, STEPS, READ_NEXT, MULTIPLY)                                        \
    {                                                                                                \
        Held held;                                                                                   \
        UNROLLED (uint s = 0; s < STAGES - 1; s++) {                                                 \
            fetch(&held, pipeline + s * STAGE_ELEMENTS, a, b, at, s * TILE_K, true);                     \
            stash(&held, pipeline + s * STAGE_ELEMENTS, at, s * TILE_K);                                 \
        }                                                                                            \
        await_oldest_stage();                                                                        \
        Fragments now, next;                                                                         \
        local REAL *stage = pipeline, *filling = pipeline + PIPELINE_ELEMENTS - STAGE_ELEMENTS;                  \
        int coming = 0;                                                                              \
        READ_NEXT;                                                                                   \
        _Pragma("unroll 1") for (uint done = 0; HAS_MORE(at, done); done += TILE_K) {                \
            UNROLLED (int step = 0; step < (STEPS); step++) {                                        \
                if (step == (SPREADS(STEPS) ? 4 / WIDTH : 0))                                        \
                    fetch(&held, filling, a, b, at, done + (STAGES - 1) * TILE_K, !SPREADS(STEPS));  \
                assign(&now, &next);                                                                 \
                coming = (step + 1) % (STEPS);                                                       \
                if (coming == 0) {                                                                   \
                    stash(&held, filling, at, done + (STAGES - 1) * TILE_K);                         \
                    await_oldest_stage();                                                            \
                    filling = stage;                                                                 \
                    stage = stage == pipeline + PIPELINE_ELEMENTS - STAGE_ELEMENTS ? pipeline : stage + STAGE_ELEMENTS; \
                }                                                                                    \
                READ_NEXT;                                                                           \
                MULTIPLY;                                                                            \
            }                                                                                        \
        }                                                                                            \
    }

// `row` and `column` are within the tile.
INLINE void write_c(global REAL *c, const Place at, uint row, uint column, const REAL *values, const int count) {
    row += at.row, column += at.column;
    UNROLLED (int e = 0; e < count; e += STORE_UNIT)
        if ((M % TILE_M == 0 || row < M) && (N % TILE_N == 0 || column + e < N)) {
            WRITE(global, c + (size_t)row * N + column + e, values + e, STORE_UNIT);
        }
}

INLINE global REAL *split_of_tile(global REAL *workspace, const Place at, const uint split) {
    return workspace + ((size_t)(at.tile - WHOLE_TILES) * SPLITS + split) * TILE_ELEMENTS;
}

INLINE void write_sums(global REAL *c, global REAL *workspace, const Place at, const uint row, const uint column, const REAL *values,
                       const int count) {
    if (is_whole(at.tile)) write_c(c, at, row, column, values, count);
    else { WRITE(global, split_of_tile(workspace, at, at.split) + row * TILE_N + column, values, count); }
}

// Adds and writes what each slice has left in local memory, B_PITCH apart: `rows` rows of the tile, from `first_row`.
INLINE void write_merged(global REAL *c, global REAL *workspace, const Place at, local const REAL *merged, const uint first_row,
                         const uint rows) {
    const int unit = SPLITS > 1 ? C_UNIT : STORE_UNIT;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_COPY(rows, TILE_N, unit,
              REAL total[C_UNIT]; REAL term[C_UNIT];
              READ(local, total, IN_TILE(merged, B_PITCH), unit);
              UNROLLED (int slice = 1; slice < SLICES; slice++) {
                  READ(local, term, IN_TILE(merged + slice * rows * B_PITCH, B_PITCH), unit);
                  UNROLLED (int e = 0; e < unit; e++) total[e] += term[e];
              }
              write_sums(c, workspace, at, first_row + row, column, total, unit))
}

// Always in the same order, so that every product is the same.
INLINE void add_unit(global REAL *c, global REAL *workspace, const Place at, const uint first) {
    REAL total[C_UNIT], term[C_UNIT];
    UNROLLED (int e = 0; e < C_UNIT; e++) total[e] = 0;
#pragma unroll 16
    for (uint split = 0; split < SPLITS; split++) {
        READ(global, term, split_of_tile(workspace, at, split) + first, C_UNIT);
        UNROLLED (int e = 0; e < C_UNIT; e++) total[e] += term[e];
    }
    write_c(c, at, first / TILE_N, first % TILE_N, total, C_UNIT);
}

// `arrivals` counts each tile's finished splits, and is left at zero.
INLINE void reduce_splits_if_last(global REAL *c, global REAL *workspace, global uint *arrivals, local uint *earlier, const Place at) {
#if LAST_ADDS
    const bool is_split = !is_whole(at.tile);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (is_split && item() == 0)
        asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(*earlier) : "l"(arrivals + at.tile), "r"(SPLITS - 1) : "memory");
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (is_split && *earlier == SPLITS - 1)
#pragma unroll 4
        for (uint first = item() * C_UNIT; first < TILE_ELEMENTS; first += GROUP * C_UNIT) add_unit(c, workspace, at, first);
#endif
}

// Dimension 1 cuts each split tile into runs of a group's size.
kernel void reduce_splits(global REAL *restrict c, global REAL *restrict workspace) {
    const uint first = (get_group_id(1) * get_local_size(0) + get_local_id(0)) * C_UNIT;
    if (first < TILE_ELEMENTS) add_unit(c, workspace, place_of(WHOLE_TILES + get_group_id(0), 0), first);
}
