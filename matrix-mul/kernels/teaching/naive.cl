// One work-item for each element of C. It serves `naive` and `nd-range`, which differ in their launch.

kernel void gemm(global const REAL *a, global const REAL *b, global REAL *c,
                 const uint m, const uint k, const uint n) {
    const size_t column = get_global_id(0), row = get_global_id(1);
    if (row >= m || column >= n) return;
    REAL sum = 0.0f;
    for (size_t i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
}
