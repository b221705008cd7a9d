// Untimed kernels that set the arrays up.

kernel void fill_uniform(global REAL *a, global REAL *b, global REAL *c, const ulong size,
                         const REAL a_value, const REAL b_value, const REAL c_value) {
    const size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (i < size) a[i] = a_value, b[i] = b_value, c[i] = c_value;
}

// One of -4..-1 and 1..4, from three bits.
INLINE REAL small_integer(const ulong bits) {
    const int magnitude = (int)(bits & 3) + 1;
    return bits & 4 ? -magnitude : magnitude;
}

// Integers that differ from place to place, without a period that an index error could hide in.
kernel void fill_pattern(global REAL *a, global REAL *b, global REAL *c, const ulong size) {
    const ulong i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    ulong hash = (i + 1) * 0x9e3779b97f4a7c15UL;
    hash = (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15UL;
    if (i < size) a[i] = small_integer(hash >> 61), b[i] = 5 * small_integer(hash >> 58), c[i] = 23 * small_integer(hash >> 55);
}
