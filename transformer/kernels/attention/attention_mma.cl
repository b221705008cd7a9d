// Attention on NVIDIA's mma.sync, after FlashAttention-2 (Dao, 2023); follows tasks.cl and ptx_mma.cl or its model. A warp has
// ROW_BLOCKS blocks of 16 rows, whose queries, scores and sums stay in its registers. The scores become the next product's
// first operand where they lie, rounded to bf16. A tile of keys and one of values are in local memory, and each is on its way
// while the warps multiply the other.
//
// In a block, a lane has two neighbouring columns of every eight, in row lane / 4 and in the one eight below.

#define STEPS (HEAD_SIZE / 16)
#define WARP_ROW (ITEM / LANES * 16 * ROW_BLOCKS)
#define ROW_OF(block, lower) (WARP_ROW + 16 * (block) + 8 * (lower) + LANE / 4)
// An odd count of chunks puts eight rows' chunks in different banks.
#define KEY_PITCH (HEAD_CHUNKS + 1)
#define EACH(index, count) UNROLLED (int index = 0; index < (count); index++)

// What lies past the last key may be NaN, so that key stands in for it.
INLINE void start_copy(local uint4 *tile, global const uint4 *from, const uint first, const uint end) {
    EACH(turn, (TILE_KEYS * HEAD_CHUNKS + GROUP - 1) / GROUP) {
        const uint key = (turn * GROUP + ITEM) / HEAD_CHUNKS, chunk = (turn * GROUP + ITEM) % HEAD_CHUNKS;
        if (TILE_KEYS * HEAD_CHUNKS % GROUP != 0 && key >= TILE_KEYS) continue;
        global const uint4 *source = from + (min(first + key, end - 1) * HEAD_CHUNKS + chunk);
#if EMULATED
        tile[key * KEY_PITCH + chunk] = *source;
#else
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((uint)(size_t)(tile + key * KEY_PITCH + chunk)), "l"(source) : "memory");
#endif
    }
}

INLINE void await_copy(void) {
#if !EMULATED
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE uint pair_of(const float first, const float second) {
#if EMULATED
    return BF16_ROUNDED(as_uint(first)) | BF16_ROUNDED(as_uint(second)) << 16;
#else
    uint pair;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    return pair;
#endif
}

INLINE float power_of_two(float exponent) {
#if EMULATED
    return exp2(exponent);
#else
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
    return exponent;
#endif
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void attend(global const uint4 *restrict queries, global const uint4 *restrict cache, global Result *restrict result, const uint position) {
    local uint4 keys[TILE_KEYS * KEY_PITCH] LINE_ALIGNED, values[TILE_KEYS * KEY_PITCH] LINE_ALIGNED;
    DECLARE_EXCHANGE;
    const Task task = task_of(get_group_id(0), position, TILE_KEYS);
    start_copy(keys, KEYS_OF(task, cache), task.first_key, task.end_key);

    uint of_queries[ROW_BLOCKS][STEPS][4];
    float sums[ROW_BLOCKS][HEAD_CHUNKS][4], largest[ROW_BLOCKS][2], total[ROW_BLOCKS][2];
    EACH(block, ROW_BLOCKS) EACH(lower, 2) {
        global const uint *query = (global const uint *)(queries + query_of(task, ROW_OF(block, lower)) * HEAD_CHUNKS) + LANE % 4;
        EACH(chunk, HEAD_CHUNKS) {
            of_queries[block][chunk / 2][chunk % 2 * 2 + lower] = query[4 * chunk];
            sums[block][chunk][2 * lower] = sums[block][chunk][2 * lower + 1] = 0;
        }
        largest[block][lower] = NO_SCORE, total[block][lower] = 0;
    }

    uint first = task.first_key;
    // An empty split takes one turn too, since PoCL 5.0 miscompiles barriers in a loop that might not run.
    _Pragma("unroll 1") do {
        await_copy();
        start_copy(values, VALUES_OF(task, cache), first, task.end_key);
        float scores[ROW_BLOCKS][TILE_KEYS / 8][4];
        EACH(block, ROW_BLOCKS) EACH(eight, TILE_KEYS / 8) EACH(e, 4) scores[block][eight][e] = 0;
        EACH(step, STEPS) EACH(sixteen, TILE_KEYS / 16) {
            uint of_keys[4];
            ldmatrix_x4(exchange, of_keys, keys + (16 * sixteen + LANE / 16 * 8 + LANE % 8) * KEY_PITCH + 2 * step + LANE / 8 % 2);
            EACH(block, ROW_BLOCKS) EACH(side, 2) mma_sync(exchange, scores[block][2 * sixteen + side], of_queries[block][step], of_keys + 2 * side);
        }
        await_copy();
        if (first + TILE_KEYS < task.end_key) start_copy(keys, KEYS_OF(task, cache), first + TILE_KEYS, task.end_key);

        if (first + TILE_KEYS > END_OF_KEYS(task, position, 0))
            EACH(block, ROW_BLOCKS) EACH(eight, TILE_KEYS / 8) EACH(e, 4)
                if (first + 8 * eight + LANE % 4 * 2 + e % 2 >= END_OF_KEYS(task, position, ROW_OF(block, e / 2))) scores[block][eight][e] = -INFINITY;
        EACH(block, ROW_BLOCKS) EACH(lower, 2) {
            float best = -INFINITY;
            EACH(eight, TILE_KEYS / 8) EACH(e, 2) best = fmax(best, scores[block][eight][2 * lower + e]);
            EACH(bit, 2) best = fmax(best, shuffle_xor(exchange, best, 1 << bit));
            best = fmax(best * SCORE_SCALE, largest[block][lower]);
            const float earlier = power_of_two(largest[block][lower] - best);
            largest[block][lower] = best, total[block][lower] *= earlier;
            EACH(chunk, HEAD_CHUNKS) EACH(e, 2) sums[block][chunk][2 * lower + e] *= earlier;
            EACH(eight, TILE_KEYS / 8) EACH(e, 2) {
                float *score = &scores[block][eight][2 * lower + e];
                total[block][lower] += *score = power_of_two(FMA(*score, SCORE_SCALE, -best));
            }
        }
        EACH(sixteen, TILE_KEYS / 16) {
            uint weights[ROW_BLOCKS][4];
            EACH(block, ROW_BLOCKS) EACH(e, 4) {
                const float *two = scores[block][2 * sixteen + e / 2] + e % 2 * 2;
                weights[block][e] = pair_of(two[0], two[1]);
            }
            EACH(step, STEPS) {
                uint of_values[4];
                ldmatrix_x4_trans(exchange, of_values, values + (16 * sixteen + LANE % 16) * KEY_PITCH + 2 * step + LANE / 16);
                EACH(block, ROW_BLOCKS) EACH(side, 2) mma_sync(exchange, sums[block][2 * step + side], weights[block], of_values + 2 * side);
            }
        }
    } while ((first += TILE_KEYS) < task.end_key);

    EACH(block, ROW_BLOCKS) EACH(lower, 2) {
        float all = total[block][lower];
        EACH(bit, 2) all += shuffle_xor(exchange, all, 1 << bit);
        if (task.first_row + ROW_OF(block, lower) >= QUERY_ROWS) continue;
        const size_t query = query_of(task, ROW_OF(block, lower));
#if ATTENTION_SPLITS == 1
        const float inverse = 1 / all;
        EACH(chunk, HEAD_CHUNKS)
            ((global uint *)(result + query * HEAD_CHUNKS + chunk))[LANE % 4] =
                pair_of(sums[block][chunk][2 * lower] * inverse, sums[block][chunk][2 * lower + 1] * inverse);
#else
        global float2 *own = (global float2 *)(result + (query * ATTENTION_SPLITS + task.split) * (HEAD_CHUNKS + 1));
        EACH(chunk, HEAD_CHUNKS) own[4 * chunk + LANE % 4] = (float2)(sums[block][chunk][2 * lower], sums[block][chunk][2 * lower + 1]);
        if (LANE % 4 == 0) own[4 * HEAD_CHUNKS] = (float2)(largest[block][lower], all);
#endif
    }
}
