// A few rows of A by a network's weights on a GPU, where reading those takes all the time; follows int4.cl and an epilogue.
// A work-group takes 16 rows of B through all of k, for GEMV_ROWS rows of A. A work-item has four of those rows of B, a quad,
// and one chunk of k in every LANES. The items' sums meet in local memory.
//
// GEMV_AHEAD   the chunks that a work-item loads before it uses the first

#define CHUNKS (K / 8)
#define LANES (GEMV_GROUP / 4)
#define BANDS ((M + GEMV_ROWS - 1) / GEMV_ROWS)
// A work-item's four sums and its share of the row's total. The padding spreads them over the banks.
#define PITCH (GEMV_GROUP + 4)
#define TOTALS (GEMV_ROWS * 5)

#if B_IS_INT4
// Neighbouring work-items read neighbouring words.
#define QUAD_OF(id) ((id) % 4)
#define LANE_OF(id) ((id) / 4)

typedef struct {
    uint4 words;
    uint2 scales;
} Weights;

INLINE Weights load_weights(global const uint4 *b, const uint first_row, const uint chunk) {
    const Weights weights = {b[WORD_INDEX(first_row, chunk / 4, chunk % 4, K) / 4],
                             ((global const uint2 *)b)[SCALE_INDEX(first_row, chunk / 4, K, N) / 4]};
    return weights;
}

INLINE float4 multiply_add(const float8 a, const Weights weights, const float4 sums) {
#define TERM(row, entry) unscaled(words.row, entry, (uint)get_group_id(1) << 23)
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
#define ROW(row) b[(size_t)(N % 16 ? min(first_row + row, (uint)N - 1) : first_row + row) * CHUNKS + chunk]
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

kernel __attribute__((reqd_work_group_size(GEMV_GROUP, 1, 1)))
void gemm(global const uint4 *restrict a, global const uint4 *restrict b, EPILOGUE_PARAMETERS) {
    local float parts[TOTALS * PITCH], totals[TOTALS * 4];
    const uint id = get_local_id(0) % GEMV_GROUP, quad = QUAD_OF(id), lane = LANE_OF(id);
    // The groups that share their weights start together, so that those come from the memory once.
    const uint first_row = (uint)get_group_id(0) % BANDS * GEMV_ROWS, first_column = (uint)get_group_id(0) / BANDS * 16;

    float4 sums[GEMV_ROWS];
    UNROLLED (int row = 0; row < GEMV_ROWS; row++) sums[row] = 0;
    _Pragma("unroll 1") for (uint first = 0; first < CHUNKS; first += GEMV_AHEAD * LANES) {
        Weights weights[GEMV_AHEAD];
#define CHUNK(turn) (first + (turn) * LANES + lane)
#define EXISTS(turn) (CHUNKS % (GEMV_AHEAD * LANES) == 0 || CHUNK(turn) < CHUNKS)
        UNROLLED (int turn = 0; turn < GEMV_AHEAD; turn++)
            weights[turn] = load_weights(b, first_column + 4 * quad, EXISTS(turn) ? CHUNK(turn) : CHUNKS - 1);
        UNROLLED (int turn = 0; turn < GEMV_AHEAD; turn++)
            UNROLLED (int row = 0; row < GEMV_ROWS; row++) {
                const uint4 chunk = EXISTS(turn) ? a[(size_t)min(first_row + row, (uint)M - 1) * CHUNKS + CHUNK(turn)] : (uint4)0;
                sums[row] = multiply_add(widen_chunk(chunk), weights[turn], sums[row]);
            }
    }

    UNROLLED (int row = 0; row < GEMV_ROWS; row++) {
        local float *own = parts + 5 * row * PITCH + 4 * lane + quad;
        own[0] = sums[row].x, own[PITCH] = sums[row].y, own[2 * PITCH] = sums[row].z, own[3 * PITCH] = sums[row].w;
        own[4 * PITCH] = row_share(EPILOGUE_ARGUMENTS, min(first_row + row, (uint)M - 1), id, GEMV_GROUP);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint total = id; total < TOTALS * 4; total += GEMV_GROUP) {
        local const float *of_quad = parts + total / 4 * PITCH + total % 4;
        float2 chains = 0;
        UNROLLED_BY(8) for (int other = 0; other < LANES; other += 2) chains += (float2)(of_quad[4 * other], of_quad[4 * other + 4]);
        totals[total] = chains.x + chains.y;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint row = first_row + id / 2, column = first_column + id % 2 * 8;
    if (id < 2 * GEMV_ROWS && row < M && column < N) {
        local const float *own = totals + id / 2 * 20 + id % 2 * 2, *shares = totals + id / 2 * 20 + 16;
        finish(EPILOGUE_ARGUMENTS, row, column, (float8)(own[0], own[4], own[8], own[12], own[1], own[5], own[9], own[13]),
               (shares[0] + shares[1]) + (shares[2] + shares[3]));
    }
}
