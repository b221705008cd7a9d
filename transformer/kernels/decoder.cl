// What the decoder's kernels share; follows bf16_vectors.cl. Activations and the cache are bf16, and gains are f32.
//
// A pass takes TOKENS new tokens of each of SEQUENCES sequences, and each token is a row of the activations. `position` is
// the count of tokens before the pass. A layer's cache has, for each sequence, the keys of its KV_HEADS heads and then their
// values. Each of those is CAPACITY positions of HEAD_SIZE numbers.
//
// HIDDEN, INNER   the length of a row of the residual stream, and of one inside the feed-forward layer
// DEPTH           the tokens that were in the cache before the first pass

#define HEAD_CHUNKS (HEAD_SIZE / 8)
// So many heads of queries share one of keys and values.
#define SHARING (HEADS / KV_HEADS)
#define QKV_COLUMNS ((HEADS + 2 * KV_HEADS) * HEAD_SIZE)

// The first chunk of a key. With KV_HEADS added to `head`, that of a value.
INLINE size_t cached_at(const uint sequence, const uint head, const uint position) {
    return (((size_t)sequence * (2 * KV_HEADS) + head) * CAPACITY + position) * HEAD_CHUNKS;
}

// The sum of the squares of one of `parts` parts of a row.
INLINE float squares(global const uint4 *row, const uint chunks, const uint part, const uint parts) {
    float8 sums = 0;
    for (uint chunk = part; chunk < chunks; chunk += parts) sums += widen_chunk(row[chunk]) * widen_chunk(row[chunk]);
    return sum_of_eight(sums);
}

INLINE float inverse_rms(const float sum_of_squares, const uint count) { return rsqrt(sum_of_squares / count + EPSILON); }

// In their buffer, the rows of the residual stream are followed by the sums of the squares of each row's SQUARED_TILES tiles, if the
// product that wrote the stream has such tiles. That saves the next product from reading whole rows.
#define TILE_SQUARES(hidden, row) ((global float *)((hidden) + (size_t)SEQUENCES * TOKENS * (HIDDEN / 8)) + (size_t)(row) * SQUARED_TILES)
