// C = A B for a layer, with one work-item for each element; follows formats.cl. B is stored n x k.

kernel void gemm(global const Input *a, global const Input *b, global Output *c, const uint m, const uint k, const uint n) {
    const size_t row = get_global_id(1), column = get_global_id(0);
    if (row >= m || column >= n) return;
    Sum sum = 0;
    for (uint i = 0; i < k; i++) sum += widen(a[row * k + i]) * widen(b[column * k + i]);
    c[row * n + column] = narrow(sum);
}
