// The softmax of a block of 16 rows, whose scores and sums lie in a warp's registers as NVIDIA's matrix instructions leave them;
// follows tasks.cl and warp_exchanges.cl. Of every eight columns a lane has two neighbours in row lane / 4, and the two that lie
// eight rows below. `top` is the block's first row in its task.

#define ROW_OF(top, lower) ((top) + 8 * (lower) + LANE / 4)

// For a lane's upper and lower row. `total` is only that of the lane's own columns.
typedef struct {
    float largest[2], total[2], earlier[2];
} Softmax;

INLINE void start_softmax(Softmax *softmax, float *sums) {
    EACH(lower, 2) softmax->largest[lower] = NO_SCORE, softmax->total[lower] = 0;
    EACH(i, HEAD_SIZE / 2) sums[i] = 0;
}

// Turns the scores of the tile that starts at key `first` into weights. The earlier sums must then be rescaled.
INLINE void weigh(const Exchange exchange, Softmax *softmax, float *scores, const Task task, const uint position, const uint top,
                  const uint first) {
    if (first + TILE_KEYS > END_OF_KEYS(task, position, 0))
        EACH(lower, 2) {
            const int seen = END_OF_KEYS(task, position, ROW_OF(top, lower)) - first - LANE % 4 * 2;
            EACH(eight, TILE_KEYS / 8) EACH(e, 2) if (8 * eight + e >= seen) scores[4 * eight + 2 * lower + e] = -INFINITY;
        }
    EACH(lower, 2) {
        float *own = scores + 2 * lower, bests[2] = {own[0], own[1]};
        EACH(eight, TILE_KEYS / 8 - 1) EACH(e, 2) bests[e] = fmax(bests[e], own[4 * eight + 4 + e]);
        float best = fmax(bests[0], bests[1]);
        EACH(bit, 2) best = fmax(best, shuffle_xor(exchange, best, 1 << bit));
        best = fmax(best * SCORE_SCALE, softmax->largest[lower]);
        softmax->earlier[lower] = power_of_two(softmax->largest[lower] - best);
        softmax->largest[lower] = best, softmax->total[lower] *= softmax->earlier[lower];
        EACH(eight, TILE_KEYS / 8) EACH(e, 2)
            softmax->total[lower] += own[4 * eight + e] = power_of_two(FMA(own[4 * eight + e], SCORE_SCALE, -best));
    }
}

INLINE void rescale(const Softmax *softmax, float *sums) {
    EACH(i, HEAD_SIZE / 2) sums[i] *= softmax->earlier[i / 2 % 2];
}

// Four neighbouring lanes each have one pair of four chunks. Each ends up with one whole chunk.
INLINE uint4 gather_chunk(const Exchange exchange, uint *pairs) {
    EACH(bit, 2) EACH(other, 2) {
        uint *low = pairs + (other << (1 - bit)), *high = low + (1 << bit);
        const bool is_high = LANE >> bit & 1;
        const uint received = as_uint(shuffle_xor(exchange, as_float(is_high ? *low : *high), 1 << bit));
        *low = is_high ? received : *low, *high = is_high ? *high : received;
    }
    return (uint4)(pairs[0], pairs[1], pairs[2], pairs[3]);
}

INLINE void write_block(const Exchange exchange, global Result *result, const Softmax *softmax, const float *sums, const Task task,
                        const uint top) {
    EACH(lower, 2) {
        float total = softmax->total[lower];
        EACH(bit, 2) total += shuffle_xor(exchange, total, 1 << bit);
        const bool exists = task.first_row + ROW_OF(top, lower) < QUERY_ROWS;
        const size_t query = query_of(task, ROW_OF(top, lower));
        const float *own = sums + 2 * lower;
#if ATTENTION_SPLITS == 1
        const float inverse = 1 / total;
        EACH(four, (HEAD_CHUNKS + 3) / 4) {
            uint pairs[4];
            EACH(e, 4) {
                const float *two = own + 4 * ((4 * four + e) % HEAD_CHUNKS);
                pairs[e] = pair_of(two[0] * inverse, two[1] * inverse);
            }
            const uint4 chunk = gather_chunk(exchange, pairs);
            if (exists && 4 * four + LANE % 4 < HEAD_CHUNKS) result[query * HEAD_CHUNKS + 4 * four + LANE % 4] = chunk;
        }
#else
        if (!exists) continue;
        global float2 *split = (global float2 *)(result + (query * ATTENTION_SPLITS + task.split) * (HEAD_CHUNKS + 1));
        EACH(chunk, HEAD_CHUNKS) split[4 * chunk + LANE % 4] = (float2)(own[4 * chunk], own[4 * chunk + 1]);
        if (LANE % 4 == 0) split[4 * HEAD_CHUNKS] = (float2)(softmax->largest[lower], total);
#endif
    }
}
