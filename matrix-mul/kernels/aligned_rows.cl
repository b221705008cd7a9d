// Copies of the operands in the form that matrix units read: rows along k, which start at multiples of 16 bytes. Zeros pad
// each to `pitch` bytes. Follows formats.cl.

#define CHUNK_ENTRIES (16 / sizeof(Input))

typedef Input Chunk __attribute__((ext_vector_type(CHUNK_ENTRIES)));

kernel void pad_rows(global const Input *restrict from, global Chunk *restrict to, const uint rows, const uint k, const ulong pitch) {
    const size_t chunk = get_global_id(0), row = chunk / (pitch / 16), first = chunk % (pitch / 16) * CHUNK_ENTRIES;
    if (row >= rows) return;
    Chunk padded;
    UNROLLED (uint e = 0; e < CHUNK_ENTRIES; e++) padded[e] = first + e < k ? from[row * k + first + e] : 0;
    to[chunk] = padded;
}

// For a B that is stored k x `rows`. Each 64 work-items take four chunks of sixteen rows, so that they read and write whole sectors.
kernel void transpose_rows(global const Input *restrict from, global Chunk *restrict to, const uint rows, const uint k, const ulong pitch) {
    const size_t id = get_global_id(0), squares = (rows + 15) / 16;
    const size_t row = id / 64 % squares * 16 + id % 16, chunk = id / 64 / squares * 4 + id / 16 % 4, first = chunk * CHUNK_ENTRIES;
    if (row >= rows || chunk >= pitch / 16) return;
    Chunk padded;
    UNROLLED (uint e = 0; e < CHUNK_ENTRIES; e++) padded[e] = first + e < k ? from[(first + e) * rows + row] : 0;
    to[row * (pitch / 16) + chunk] = padded;
}
