// Reads and rewrites every word of a buffer. The step is a bijection, so a bit that goes wrong in any pass leaves its
// word wrong for good. Many steps make one of the same form, against which `verify` holds each word.

typedef JOIN(uint, WORDS) words;

#define FOR_EACH_VECTOR(i) \
    FOR_EACH_PIECE(piece) for (uint turn = 0, i = (piece * get_local_size(0) + get_local_id(0)) * SPAN; turn < SPAN; turn++, i++)

INLINE words first_values(const uint i, const uint seed) {
#if WORDS == 4
    const words lanes = (words)(0, 1, 2, 3);
#else
    const words lanes = (words)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
#endif
    const words product = (lanes + (WORDS * i + seed)) * 0x9e3779b1u;
    return product ^ (product >> 15);
}

kernel void fill(global words *data, const uint seed DEALT) {
    FOR_EACH_VECTOR(i) data[i] = first_values(i, seed);
}

kernel void rewrite(global words *data DEALT) {
    FOR_EACH_VECTOR(i) data[i] = data[i] * FACTOR + ADDEND;
}

// `first_wrong` ends as the least index of a wrong vector.
kernel void verify(global const words *data, const uint seed, const uint factor, const uint addend,
                   global uint *first_wrong DEALT) {
    FOR_EACH_VECTOR(i) if (any(data[i] != first_values(i, seed) * factor + addend)) atomic_min(first_wrong, i);
}
