// How weights of int4 are stored. An entry is (nibble - 8) x scale, and a block of 32 entries shares an f16 scale.
//
// Sixteen rows make a tile. In it each block is 4 x 16 words: the first word of every row, then the second, and so on.
// The scales follow all the words, by tile, block and row.

#define INT4_BLOCK 32
#define INT4_TILE 16
// The first bit of each of a word's eight entries. The even ones lie in its low half.
#define NIBBLE_AT(entry) ((entry) / 2 * 4 + (entry) % 2 * 16)

#define BLOCK_INDEX(row, block, k) ((size_t)((row) / INT4_TILE) * ((k) / INT4_BLOCK) + (block))
#define WORD_INDEX(row, block, word, k) ((BLOCK_INDEX(row, block, k) * 4 + (word)) * INT4_TILE + (row) % INT4_TILE)
// This counts halves, from the start of the words.
#define SCALE_INDEX(row, block, k, n) \
    ((BLOCK_INDEX((n) + INT4_TILE - 1, 0, k) * 8 + BLOCK_INDEX(row, block, k)) * INT4_TILE + (row) % INT4_TILE)

// An entry without its scale. Its nibble becomes the fraction of a power of two, since a GPU converts integers slowly.
// If the compiler cannot tell that `zero` is 0, the power stays in a register, and NVIDIA's GPUs mask and merge in one instruction.
static inline float unscaled(const uint word, const int entry, const uint zero) {
    const uint bit = entry / 2 * 4, power = (127 + 23 - bit) << 23;
    return as_float(((entry % 2 ? word >> 16 : word) & 15u << bit) | (power + zero)) - (as_float(power) + 8);
}
