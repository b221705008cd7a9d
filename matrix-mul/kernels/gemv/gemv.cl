// A few rows of A by a network's weights on a GPU, where reading those takes all the time; follows int4.cl, read_once.cl and an
// epilogue. A work-group takes GEMV_COLUMNS rows of B through all of k, for GEMV_ROWS rows of A. A work-item has four of those rows
// of B, a quad, and one chunk of k in every LANES. The items' sums meet in local memory.
//
// GEMV_AHEAD   the chunks that a work-item has on their way

#define CHUNKS (K / 8)
#define QUADS (GEMV_COLUMNS / 4)
#define LANES (GEMV_GROUP / QUADS)
#define BANDS ((M + GEMV_ROWS - 1) / GEMV_ROWS)
// A work-item's four sums and its share of the row's total. The padding spreads them over the banks.
#define PITCH (GEMV_GROUP + 4)
#define TOTALS (GEMV_ROWS * 5)

#if B_IS_INT4
// Neighbouring work-items read neighbouring words.
#define QUAD_OF(id) ((id) % QUADS)
#define LANE_OF(id) ((id) / QUADS)

typedef struct {
    uint4 words;
    uint2 scales;
} Weights;

INLINE Weights load_weights(global const uint4 *b, const uint first_row, const uint chunk) {
    const Weights weights = {read_chunk_once(b + WORD_INDEX(first_row, chunk / 4, chunk % 4, K) / 4),
                             read_pair_once((global const uint2 *)b + SCALE_INDEX(first_row, chunk / 4, K, N) / 4)};
    return weights;
}

INLINE float4 multiply_add(const float8 a, const Weights weights, const float4 sums) {
#define TERM(row, entry) unscaled(words.row, entry, OPAQUE_ZERO << 23)
#define TERMS(entry) (float4)(TERM(x, entry), TERM(y, entry), TERM(z, entry), TERM(w, entry))
#define ADD(entry) part = FMA(TERMS(entry), (float4)a.s##entry, part)
    const uint4 words = weights.words;
    const uint2 scales = weights.scales;
    float4 part = TERMS(0) * a.s0;
    ADD(1), ADD(2), ADD(3), ADD(4), ADD(5), ADD(6), ADD(7);
    return FMA(part, vload_half4(0, (const half *)&scales), sums);
}
#else
#define QUAD_OF(id) ((id) / LANES)
#define LANE_OF(id) ((id) % LANES)

typedef struct {
    uint4 x, y, z, w;
} Weights;

// Rows past the edge repeat the last one, and their sums are never written.
INLINE Weights load_weights(global const uint4 *b, const uint first_row, const uint chunk) {
#define ROW(row) read_chunk_once(b + (size_t)(N % 16 ? min(first_row + row, (uint)N - 1) : first_row + row) * CHUNKS + chunk)
    const Weights weights = {ROW(0), ROW(1), ROW(2), ROW(3)};
    return weights;
}

INLINE float4 multiply_add(const float8 a, const Weights weights, float4 sums) {
    const float8 x = widen_chunk(weights.x), y = widen_chunk(weights.y), z = widen_chunk(weights.z), w = widen_chunk(weights.w);
#define ADD(entry) sums = FMA((float4)(x.s##entry, y.s##entry, z.s##entry, w.s##entry), (float4)a.s##entry, sums)
    ADD(0), ADD(1), ADD(2), ADD(3), ADD(4), ADD(5), ADD(6), ADD(7);
    return sums;
}
#endif

// Past the end of k, zeros multiply the last weights again.
INLINE void load_turn(Weights *weights, uint4 *chunks, global const uint4 *a, global const uint4 *b, const uint first_row,
                      const uint first_column, const uint chunk) {
    const bool exists = CHUNKS % (GEMV_AHEAD * LANES) == 0 || chunk < CHUNKS;
    *weights = load_weights(b, first_column, exists ? chunk : CHUNKS - 1);
    UNROLLED (int row = 0; row < GEMV_ROWS; row++) chunks[row] = exists ? a[(size_t)min(first_row + row, M - 1u) * CHUNKS + chunk] : (uint4)0;
}

kernel __attribute__((reqd_work_group_size(GEMV_GROUP, 1, 1)))
void gemm(global const uint4 *restrict a, global const uint4 *restrict b, EPILOGUE_PARAMETERS) {
    local float parts[TOTALS * PITCH], totals[TOTALS * 4];
    local Fetched fetched[2 * GEMV_ROWS];
    const uint id = get_local_id(0) % GEMV_GROUP, quad = QUAD_OF(id), lane = LANE_OF(id);
    // The groups that share their weights start together, so that those come from the memory once.
    const uint first_row = (uint)get_group_id(0) % BANDS * GEMV_ROWS, first_column = (uint)get_group_id(0) / BANDS * GEMV_COLUMNS;

    float4 sums[GEMV_ROWS];
    UNROLLED (int row = 0; row < GEMV_ROWS; row++) sums[row] = 0;
    Weights weights[GEMV_AHEAD];
    uint4 chunks[GEMV_AHEAD][GEMV_ROWS];
    uint next = 0;
#define LOAD_TURN(turn) load_turn(weights + turn, chunks[turn], a, b, first_row, first_column + 4 * quad, next + turn * LANES + lane)
    UNROLLED (int turn = 0; turn < GEMV_AHEAD; turn++) LOAD_TURN(turn);

    // The first work-items each finish one chunk. What that needs arrives with the first weights, and waits in local memory.
    const uint own_row = id / (QUADS / 2), own_quad = id % (QUADS / 2) * 2, row = first_row + own_row, column = first_column + 4 * own_quad;
    const bool finishes = own_row < GEMV_ROWS && row < M && column < N;
    if (finishes) fetched[id] = fetch(EPILOGUE_ARGUMENTS, row, column);
    UNROLLED (int row = 0; row < GEMV_ROWS; row++)
        parts[(5 * row + 4) * PITCH + id] = row_share(EPILOGUE_ARGUMENTS, min(first_row + row, M - 1u), id, GEMV_GROUP);

    _Pragma("unroll 1") do {
        next += GEMV_AHEAD * LANES - OPAQUE_ZERO;
        UNROLLED (int turn = 0; turn < GEMV_AHEAD; turn++) {
            UNROLLED (int row = 0; row < GEMV_ROWS; row++) sums[row] = multiply_add(widen_chunk(chunks[turn][row]), weights[turn], sums[row]);
            if (next < CHUNKS) LOAD_TURN(turn);
        }
    } while (next < CHUNKS);

    UNROLLED (int row = 0; row < GEMV_ROWS; row++) {
        local float *own = parts + 5 * row * PITCH + QUADS * lane + quad;
        own[0] = sums[row].x, own[PITCH] = sums[row].y, own[2 * PITCH] = sums[row].z, own[3 * PITCH] = sums[row].w;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint total = id; total < TOTALS * 4; total += GEMV_GROUP) {
        local const float *first = parts + total / 4 * PITCH + total % 4;
        float2 chains = 0;
        UNROLLED_BY(8) for (int other = 0; other < GEMV_GROUP; other += 8) chains += (float2)(first[other], first[other + 4]);
        totals[total] = chains.x + chains.y;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (finishes) {
        // With two quads, each has two of the four totals.
#define SUM(at) (QUADS == 4 ? own[at] : own[at] + own[at + 2])
        local const float *own = totals + own_row * 20 + own_quad, *shares = totals + own_row * 20 + 16;
        finish(EPILOGUE_ARGUMENTS, row, column, (float8)(SUM(0), SUM(4), SUM(8), SUM(12), SUM(1), SUM(5), SUM(9), SUM(13)),
               (shares[0] + shares[1]) + (shares[2] + shares[3]), fetched[id]);
    }
}
