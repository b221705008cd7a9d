// One work-item for each element, in groups that the runtime chooses.

#define ARRAYS global REAL *a, global REAL *b, global REAL *c, const REAL scalar, const ulong size

kernel void stream_copy(ARRAYS) {
    const size_t i = get_global_id(0);
    c[i] = a[i];
}

kernel void stream_mul(ARRAYS) {
    const size_t i = get_global_id(0);
    b[i] = scalar * c[i];
}

kernel void stream_add(ARRAYS) {
    const size_t i = get_global_id(0);
    c[i] = a[i] + b[i];
}

kernel void stream_triad(ARRAYS) {
    const size_t i = get_global_id(0);
    a[i] = b[i] + scalar * c[i];
}

kernel void stream_nstream(ARRAYS) {
    const size_t i = get_global_id(0);
    a[i] += b[i] + scalar * c[i];
}

kernel void stream_dot(global const REAL *a, global const REAL *b, global REAL *partial, const ulong size,
                       local REAL *sums) {
    const size_t id = get_local_id(0);
    sums[id] = 0;
    for (size_t i = get_global_id(0); i < size; i += get_global_size(0)) sums[id] += a[i] * b[i];

    // Halving upwards keeps the odd one out of a group that is no power of two.
    for (size_t live = get_local_size(0); live > 1; live = (live + 1) / 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < live / 2) sums[id] += sums[id + (live + 1) / 2];
    }
    if (id == 0) partial[get_group_id(0)] = sums[0];
}
