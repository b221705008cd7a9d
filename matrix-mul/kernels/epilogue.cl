// What a product does with its sums; follows bf16_vectors.cl. This one rounds them into C. A crate that fuses other work
// into the product puts a file with the same names in its place.

#define EPILOGUE_PARAMETERS global ushort *c
#define EPILOGUE_ARGUMENTS c

// The work-items that share a row each take one of `parts`, and `finish` gets the total of their shares.
INLINE float row_share(EPILOGUE_PARAMETERS, const uint row, const uint part, const uint parts) { return 0; }

// All that `finish` reads from memory, so that a GPU can load it before the sums are ready.
typedef int Fetched;

INLINE Fetched fetch(EPILOGUE_PARAMETERS, const uint row, const uint column) { return 0; }

// Takes the sums of eight columns, of which the first is a multiple of eight and lies within C.
INLINE float finish(EPILOGUE_PARAMETERS, const uint row, const uint column, const float8 sums, const float row_total,
                    const Fetched fetched) {
    const uint4 chunk = narrow_chunk(sums);
    global ushort *to = c + (size_t)row * N + column;
    const uint words[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
    if (N % 8 == 0) *(global uint4 *)to = chunk;
    else UNROLLED (int e = 0; e < 8; e++)
        if (column + e < N) to[e] = words[e / 2] >> e % 2 * 16;
    return 0;
}

// Where this is 1, a kernel whose plan has `column_tiles` adds up what `finish` returns for a row of each tile.
#define TOTALS_TILES 0

INLINE void finish_tile(EPILOGUE_PARAMETERS, const uint row, const uint tile, const float total) {}
