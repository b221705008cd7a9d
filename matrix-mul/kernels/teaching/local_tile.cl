// A tile of A passes through local memory; B comes from global memory. Follows collectives.cl.

ROW_KERNEL void gemm(global const REAL *a, global const REAL *b, global REAL *c,
                     const uint m, const uint k, const uint n) {
    local REAL tile[TILE][TILE];
    const size_t column = get_global_id(0), row = get_global_id(1);
    const size_t x = get_local_id(0), y = get_local_id(1);
    REAL sum = 0.0f;
    for (size_t first = 0; first < k; first += TILE) {
        tile[y][x] = row < m && first + x < k ? a[row * k + first + x] : 0.0f;
        ROW_BARRIER();
        for (uint i = 0; i < TILE; i++)
            sum += tile[y][i] * (first + i < k && column < n ? b[(first + i) * n + column] : 0.0f);
        ROW_BARRIER();
    }
    if (row < m && column < n) c[row * n + column] = sum;
}
