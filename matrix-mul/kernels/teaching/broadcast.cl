// Each work-item holds one element of A's row in a register and shares it in turn. Follows collectives.cl.

ROW_KERNEL void gemm(global const REAL *a, global const REAL *b, global REAL *c,
                     const uint m, const uint k, const uint n) {
    local REAL slots[TILE];
    const size_t column = get_global_id(0), row = get_global_id(1), x = get_local_id(0);
    REAL sum = 0.0f;
    for (size_t first = 0; first < k; first += TILE) {
        const REAL held = row < m && first + x < k ? a[row * k + first + x] : 0.0f;
        for (uint i = 0; i < TILE; i++) {
            REAL shared;
            ROW_BROADCAST(shared, held, i, slots[get_local_id(1)]);
            sum += shared * (first + i < k && column < n ? b[(first + i) * n + column] : 0.0f);
        }
    }
    if (row < m && column < n) c[row * n + column] = sum;
}
