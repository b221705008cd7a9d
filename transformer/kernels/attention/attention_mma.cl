// Attention on NVIDIA's mma.sync, after FlashAttention-2 (Dao, 2023); follows warp_softmax.cl. A warp has
// ROW_BLOCKS blocks of 16 rows, whose queries, scores and sums stay in its registers. The scores become the next product's
// first operand where they lie, rounded to bf16. A tile of keys and one of values are in local memory, and each is on its way
// while the warps multiply the other.

#define STEPS (HEAD_SIZE / 16)
#define TOP(block) (16 * (ITEM / LANES * ROW_BLOCKS + (block)))
// An odd count of chunks puts eight rows' chunks in different banks.
#define KEY_PITCH (HEAD_CHUNKS + 1)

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

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void attend(global const uint4 *restrict queries, global const uint4 *restrict cache, global Result *restrict result, const uint position) {
    local uint4 keys[TILE_KEYS * KEY_PITCH] LINE_ALIGNED, values[TILE_KEYS * KEY_PITCH] LINE_ALIGNED;
    DECLARE_EXCHANGE;
    const Task task = task_of(get_group_id(0), position, TILE_KEYS);
    start_copy(keys, KEYS_OF(task, cache), task.first_key, task.end_key);

    uint of_queries[ROW_BLOCKS][STEPS][4];
    float sums[ROW_BLOCKS][HEAD_SIZE / 2];
    Softmax softmaxes[ROW_BLOCKS];
    EACH(block, ROW_BLOCKS) start_softmax(softmaxes + block, sums[block]);
    EACH(block, ROW_BLOCKS) EACH(lower, 2) {
        global const uint *query = (global const uint *)(queries + query_of(task, ROW_OF(TOP(block), lower)) * HEAD_CHUNKS) + LANE % 4;
        EACH(chunk, HEAD_CHUNKS) of_queries[block][chunk / 2][chunk % 2 * 2 + lower] = query[4 * chunk];
    }

    uint first = task.first_key;
    // An empty split takes one turn too, since PoCL 5.0 miscompiles barriers in a loop that might not run.
    _Pragma("unroll 1") do {
        await_copy();
        start_copy(values, VALUES_OF(task, cache), first, task.end_key);
        float scores[ROW_BLOCKS][TILE_KEYS / 2];
        EACH(block, ROW_BLOCKS) EACH(i, TILE_KEYS / 2) scores[block][i] = 0;
        EACH(step, STEPS) EACH(sixteen, TILE_KEYS / 16) {
            uint of_keys[4];
            ldmatrix_x4(exchange, of_keys, keys + (16 * sixteen + LANE / 16 * 8 + LANE % 8) * KEY_PITCH + 2 * step + LANE / 8 % 2);
            EACH(block, ROW_BLOCKS) EACH(side, 2) mma_sync(exchange, scores[block] + 8 * sixteen + 4 * side, of_queries[block][step], of_keys + 2 * side);
        }
        await_copy();
        if (first + TILE_KEYS < task.end_key) start_copy(keys, KEYS_OF(task, cache), first + TILE_KEYS, task.end_key);

        EACH(block, ROW_BLOCKS) {
            weigh(exchange, softmaxes + block, scores[block], task, position, TOP(block), first);
            rescale(softmaxes + block, sums[block]);
        }
        EACH(sixteen, TILE_KEYS / 16) {
            uint weights[ROW_BLOCKS][4];
            EACH(block, ROW_BLOCKS) EACH(e, 4) {
                const float *two = scores[block] + 8 * sixteen + 2 * e;
                weights[block][e] = pair_of(two[0], two[1]);
            }
            EACH(step, STEPS) {
                uint of_values[4];
                ldmatrix_x4_trans(exchange, of_values, values + (16 * sixteen + LANE % 16) * KEY_PITCH + 2 * step + LANE / 16);
                EACH(block, ROW_BLOCKS) EACH(side, 2) mma_sync(exchange, sums[block] + 8 * step + 4 * side, weights[block], of_values + 2 * side);
            }
        }
    } while ((first += TILE_KEYS) < task.end_key);

    EACH(block, ROW_BLOCKS) write_block(exchange, result, softmaxes + block, sums[block], task, TOP(block));
}
