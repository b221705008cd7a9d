// Fills the weights and the cache before any timing; follows int4.cl. `src/weights.rs` describes a matrix of weights.

static float factor_of(const uint code, const uint block) {
    const uint bits = code >> 2 * (block % 8);
    return (bits & 1 ? -1 : 1) * (bits & 2 ? 2 : 1);
}

// A work-group takes a row.
kernel void expand_bf16(global uint4 *to, global const uint4 *pattern, global const float *scales, global const ushort *codes,
                        const uint n, const uint k) {
    const size_t row = get_group_id(0), chunks = k / 8;
    for (uint chunk = get_local_id(0); chunk < chunks; chunk += get_local_size(0))
        to[row * chunks + chunk] = narrow_chunk(widen_chunk(pattern[row % PERIOD * chunks + chunk]) * factor_of(codes[row], chunk / 4));
}

// A work-group takes a tile. Rows past the edge repeat the last one.
kernel void expand_int4(global uint *to, global const uint *pattern, global const float *scales, global const ushort *codes,
                        const uint n, const uint k) {
    for (uint i = get_local_id(0); i < k / INT4_BLOCK * INT4_TILE; i += get_local_size(0)) {
        const uint row = get_group_id(0) * INT4_TILE + i % INT4_TILE, block = i / INT4_TILE, source = min(row, n - 1);
        const uint first = source % PERIOD * (k / INT4_BLOCK) + block;
        for (int word = 0; word < 4; word++) to[WORD_INDEX(row, block, word, k)] = pattern[4 * first + word];
        vstore_half(scales[first] * factor_of(codes[source], block), SCALE_INDEX(row, block, k, n), (global half *)to);
    }
}

#define SEEDED 0
#define POISON 1
// Each value has a single 1 or -1, so that under uniform attention an output counts its keys.
#define COUNTING 2

// Dimension 1 is a head of keys or of values, among those of all the sequences.
kernel void fill_cache(global uint4 *cache, const uint capacity, const uint head_chunks, const uint kv_heads, const uint first,
                       const uint end, const uint contents, const uint seed) {
    const uint head = get_global_id(1);
    for (uint i = first * head_chunks + get_global_id(0); i < end * head_chunks; i += get_global_size(0)) {
        const size_t at = (size_t)head * capacity * head_chunks + i;
        const uint8 entries = 8 * i + (uint8)(0, 1, 2, 3, 4, 5, 6, 7);
        uint8 bits = entries * 0x9e3779b1u + (head * 0x85ebca6bu ^ seed * 0xc2b2ae35u);
        bits = (bits ^ bits >> 15) * 0x2c1b3c6du, bits = (bits ^ bits >> 12) * 0x297a2d39u, bits ^= bits >> 15;
        float8 values = (convert_float8((bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24)) - 510) * (DEVIATION / 147.8f);
        if (contents == COUNTING && head / kv_heads % 2 == 1) {
            const uint size = 8 * head_chunks, position = i / head_chunks;
            values = entries % size == position % size ? (float8)(position / size % 2 ? -1 : 1) : 0;
        }
        cache[at] = contents == POISON ? (uint4)UINT_MAX : narrow_chunk(values);
    }
}
