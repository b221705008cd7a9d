// A tile goes through local memory, so that both the reads and the writes run along rows.
kernel void transpose(global float *restrict to, global const float *restrict from, const uint rows, const uint columns) {
    local float tile[TILE_Y][TILE_X + PADDING];
    const uint left = get_group_id(0) * TILE_X, top = get_group_id(1) * TILE_Y;
    for (uint j = 0; j < TILE_Y; j += GROUP_Y)
        for (uint i = 0; i < TILE_X; i += GROUP_X) {
            const uint x = i + get_local_id(0), y = j + get_local_id(1);
            if (top + y < rows && left + x < columns) tile[y][x] = from[(top + y) * columns + left + x];
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < TILE_X; i += GROUP_Y)
        for (uint j = 0; j < TILE_Y; j += GROUP_X) {
            const uint x = i + get_local_id(1), y = j + get_local_id(0);
            if (left + x < columns && top + y < rows) to[(left + x) * rows + top + y] = tile[y][x];
        }
}
