// Rounds weights of int4 to bf16, for kernels that take only those; follows int4.cl. A work-item takes one word.

kernel void dequantise(global const uint *restrict from, global uint4 *restrict to, const uint n, const uint k) {
    const uint id = get_global_id(0), block = id / (4 * INT4_TILE), word = id % 4;
    const uint row = get_group_id(1) * INT4_TILE + id / 4 % INT4_TILE;
    if (row >= n || block >= k / INT4_BLOCK) return;
    const uint nibbles = from[WORD_INDEX(row, block, word, k)];
    const float scale = vload_half(SCALE_INDEX(row, block, k, n), (global const half *)from);
#define TWO(entry) unscaled(nibbles, entry, 0), unscaled(nibbles, entry + 1, 0)
    to[(size_t)row * (k / 8) + 4 * block + word] = narrow_chunk((float8)(TWO(0), TWO(2), TWO(4), TWO(6)) * scale);
}
