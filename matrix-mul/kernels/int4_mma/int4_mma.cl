// A few rows of A by weights of int4 on NVIDIA's mma.sync; follows int4_pairs.cl, read_once.cl, an epilogue, and ptx_mma.cl or its
// model. Sixteen rows of B are the instruction's first operand, in bf16 but without their scales. Each block's sums are then scaled in f32, so
// nothing is rounded.
//
// The second operand has eight columns, which are rows of A. Where A has fewer, they are those rows in a *span* of several blocks.
// One load of A then serves the whole span, and a lane keeps only the sums in which a block met its own columns.
//
// A work-group takes GEMV_TILES tiles of B through all of k, for EIGHTS such operands. Its warps take the spans by turns, and their
// sums meet in local memory. A lane has word lane % 4 of a block, in two neighbouring rows of each tile.
//
// GEMV_AHEAD   the spans that a warp has on their way

#define BLOCKS (K / INT4_BLOCK)
#define WARPS (GROUP / LANES)
#define ROUND_BLOCKS (GEMV_AHEAD * WARPS * SPAN)
#define ROWS (8 * EIGHTS / SPAN)
#define BANDS ((M + ROWS - 1) / ROWS)
#define COLUMNS (GEMV_TILES * INT4_TILE)
// The padding spreads the rows of sums over the banks.
#define PITCH (COLUMNS + 4)
// So many work-items share a row's total.
#define SHARERS (GROUP / ROWS < 32 ? GROUP / ROWS : 32)

// A lane's share of a span. It has the scales of its two columns of sums.
typedef struct {
    uint4 chunks[EIGHTS];
    uint2 words[GEMV_TILES][SPAN];
    uint scales[GEMV_TILES][2];
} Span;

// Past the edges, zeros multiply the last weights again.
INLINE void load_span(Span *span, global const uint4 *a, global const uint *b, const uint first_row, const uint first_column, const uint first) {
    EACH(tile, GEMV_TILES) {
        const uint row = min(first_column + INT4_TILE * tile, (N - 1u) / INT4_TILE * INT4_TILE) + LANE / 4 * 2;
#define BLOCK_AT(block) (BLOCKS % SPAN ? min(first + (block), BLOCKS - 1u) : (size_t)min(first, (uint)BLOCKS - SPAN) + (block))
        EACH(block, SPAN) span->words[tile][block] = read_pair_once((global const uint2 *)(b + WORD_INDEX(row, BLOCK_AT(block), LANE % 4, K)));
        EACH(e, 2)
            span->scales[tile][e] =
                e > 0 && SPAN < 8 ? span->scales[tile][0] : read_word_once(b + SCALE_INDEX(row, BLOCK_AT((LANE % 4 * 2 + e) * SPAN / 8), K, N) / 2);
    }
    EACH(eight, EIGHTS) {
        const uint row = first_row + 8 * eight + LANE / 4 % (8 / SPAN), block = first + LANE / 4 * SPAN / 8;
        const bool exists = (BLOCKS % ROUND_BLOCKS == 0 || block < BLOCKS) && (M % ROWS == 0 || row < M);
        span->chunks[eight] = exists ? a[(size_t)row * (K / 8) + 4 * block + LANE % 4] : (uint4)0;
    }
}

INLINE void add_span(const Exchange exchange, float *sums, const Span *span, const int tile) {
    const uint halves[2] = {span->scales[tile][0], span->scales[tile][1]};
    const float4 four = vload_half4(0, (const half *)halves);
    const float scales[4] = {four.x, four.z, four.y, four.w};
    EACH(block, SPAN) {
        const uint2 words = span->words[tile][block];
        uint entries[8];
        EACH(pair, 4) entries[2 * pair] = unscaled_pair(words.x, pair), entries[2 * pair + 1] = unscaled_pair(words.y, pair);
        EACH(eight, EIGHTS) {
            const uint4 chunk = span->chunks[eight];
            const uint of_a[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
            float part[4] = {0, 0, 0, 0}, *own = sums + 4 * eight;
            EACH(step, 2) mma_sync(exchange, part, entries + 4 * step, of_a + 2 * step);
            EACH(e, 4) if (SPAN == 8 ? e % 2 == block % 2 && LANE % 4 == block / 2 : LANE % 4 * SPAN / 4 == block) own[e] = FMA(part[e], scales[e], own[e]);
        }
    }
}

// A warp's total over a span's blocks, which lie in the columns of four neighbouring lanes. `own` are this lane's two.
INLINE float total_of_span(const Exchange exchange, const float *own, const int e) {
    float total = SPAN == 8 ? own[0] + own[1] : own[e];
    if (SPAN >= 4) total += shuffle_xor(exchange, total, 1);
    if (SPAN >= 2) total += shuffle_xor(exchange, total, 2);
    return total;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(global const uint4 *restrict a, global const uint *restrict b, EPILOGUE_PARAMETERS) {
    local float4 parts[WARPS * ROWS * PITCH / 4];
    local float shares[ROWS * SHARERS], of_chunks[ROWS * COLUMNS / 8];
    local Fetched fetched[ROWS * COLUMNS / 8];
    DECLARE_EXCHANGE;
    // The groups that share their weights start together, so that those come from the memory once.
    const uint warp = ITEM / LANES, first_row = (uint)get_group_id(0) % BANDS * ROWS, first_column = (uint)get_group_id(0) / BANDS * COLUMNS;

    float sums[GEMV_TILES][4 * EIGHTS];
    EACH(tile, GEMV_TILES) EACH(i, 4 * EIGHTS) sums[tile][i] = 0;
    Span spans[GEMV_AHEAD];
    uint next = 0;
#define LOAD_SPAN(turn) load_span(spans + turn, a, b, first_row, first_column, next + (turn * WARPS + warp) * SPAN)
    EACH(turn, GEMV_AHEAD) LOAD_SPAN(turn);

    // The first work-items each finish one chunk. What that needs arrives with the first weights, and waits in local memory.
    const uint own_row = ITEM / (COLUMNS / 8), row = first_row + own_row, column = first_column + ITEM % (COLUMNS / 8) * 8;
    const bool finishes = own_row < ROWS && row < M && column < N;
    if (finishes) fetched[ITEM] = fetch(EPILOGUE_ARGUMENTS, row, column);
    if (ITEM < ROWS * SHARERS) shares[ITEM] = row_share(EPILOGUE_ARGUMENTS, min(first_row + ITEM / SHARERS, M - 1u), ITEM % SHARERS, SHARERS);

    _Pragma("unroll 1") do {
        next += ROUND_BLOCKS - OPAQUE_ZERO;
        EACH(turn, GEMV_AHEAD) {
            EACH(tile, GEMV_TILES) add_span(exchange, sums[tile], spans + turn, tile);
            if (next < BLOCKS) LOAD_SPAN(turn);
        }
    } while (next < BLOCKS);

    EACH(tile, GEMV_TILES) EACH(eight, EIGHTS) EACH(e, SPAN == 8 ? 1 : 2) {
        const float *own = sums[tile] + 4 * eight;
        const float2 pair = (float2)(total_of_span(exchange, own, e), total_of_span(exchange, own + 2, e));
        const uint of_a = 8 * eight + LANE % 4 * 2 + e, at = (warp * ROWS + of_a) * PITCH + INT4_TILE * tile + LANE / 4 * 2;
        if (of_a < ROWS) ((local float2 *)parts)[at / 2] = pair;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float of_chunk = 0;
    if (finishes) {
        float8 total = 0;
        EACH(other, WARPS) {
            local const float4 *part = parts + ((other * ROWS + own_row) * PITCH + column - first_column) / 4;
            total += (float8)(part[0], part[1]);
        }
        float row_total = 0;
        EACH(sharer, SHARERS) row_total += shares[own_row * SHARERS + sharer];
        of_chunk = finish(EPILOGUE_ARGUMENTS, row, column, 64 * total, row_total, fetched[ITEM]);
    }
#if TOTALS_TILES
    if (own_row < ROWS) of_chunks[ITEM] = of_chunk;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!finishes || column != first_column) return;
    EACH(chunk, COLUMNS / 8 - 1) of_chunk += of_chunks[ITEM + 1 + chunk];
    finish_tile(EPILOGUE_ARGUMENTS, row, first_column / COLUMNS, of_chunk);
#endif
}
