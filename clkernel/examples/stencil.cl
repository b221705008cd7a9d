// One step of diffusion on an n x n grid, whose edges see themselves as their missing neighbours.
// Each work-item does ROWS x COLUMNS cells.
kernel void stencil(global float *restrict next, global const float *restrict grid, const int n) {
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++) {
            const int x = get_global_id(0) * COLUMNS + column, y = get_global_id(1) * ROWS + row, i = y * n + x;
            if (x < n && y < n) {
                const float across = grid[i - (x > 0)] + grid[i + (x < n - 1)];
                const float down = grid[y > 0 ? i - n : i] + grid[y < n - 1 ? i + n : i];
                next[i] = 0.6f * grid[i] + 0.1f * (across + down);
            }
        }
}
