// C = A B for weights of int4, with one work-item for each element; follows formats.cl and int4.cl.

kernel void gemm(global const Input *a, global const uint *b, global Output *c, const uint m, const uint k, const uint n) {
    const size_t row = get_global_id(1), column = get_global_id(0);
    if (row >= m || column >= n) return;
    float sum = 0;
    for (uint i = 0; i < k; i++) {
        const uint block = i / INT4_BLOCK, word = b[WORD_INDEX(column, block, i / 8 % 4, k)];
        const float scale = vload_half(SCALE_INDEX(column, block, k, n), (global const half *)b);
        sum += widen(a[row * k + i]) * ((int)(word >> NIBBLE_AT(i % 8) & 15) - 8) * scale;
    }
    c[row * n + column] = narrow(sum);
}
