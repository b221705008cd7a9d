float cell(global const float *grid, const int n, const int x, const int y) {
    return grid[clamp(y, 0, n - 1) * n + clamp(x, 0, n - 1)];
}

kernel void stencil(global float *next, global const float *grid, const int n) {
    const int x = get_global_id(0), y = get_global_id(1);
    const float around = cell(grid, n, x - 1, y) + cell(grid, n, x + 1, y) + cell(grid, n, x, y - 1) + cell(grid, n, x, y + 1);
    next[y * n + x] = 0.6f * cell(grid, n, x, y) + 0.1f * around;
}
