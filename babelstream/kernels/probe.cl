// Fills the arrays, untimed, with values in which every bit matters. Follows fill.cl.

INLINE ulong scramble(const ulong number) {
    const ulong hash = (number + 1) * 0x9e3779b97f4a7c15UL;
    return (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15UL;
}

// Either sign, and a magnitude from 2^-10 to 2^6.
INLINE REAL full_precision(const ulong number) {
    const ulong hash = scramble(number);
    const REAL mantissa = 1 + (REAL)(hash << 1 >> (64 - FRACTION_BITS)) * ((REAL)1 / (1UL << FRACTION_BITS));
    const REAL magnitude = mantissa * as_float((117 + (uint)(scramble(~number) >> 60)) << 23);
    return hash >> 63 ? -magnitude : magnitude;
}

kernel void fill_precise(global REAL *a, global REAL *b, global REAL *c, const ulong size) {
    const ulong i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (i < size) a[i] = full_precision(3 * i), b[i] = full_precision(3 * i + 1), c[i] = full_precision(3 * i + 2);
}
