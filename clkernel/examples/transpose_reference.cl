kernel void transpose(global float *to, global const float *from, const uint rows, const uint columns) {
    const size_t column = get_global_id(0), row = get_global_id(1);
    to[column * rows + row] = from[row * columns + column];
}
