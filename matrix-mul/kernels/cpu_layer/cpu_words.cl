// A layer's entries as a CPU takes them; follows cpu_units.cl. A word is 32 bits of a row: one entry widened to f32, or
// as many as a dot-product instruction takes. A block is BLOCK_K words of k.
//
// One operand is packed into strips of VECTORS * WIDTH rows, transposed so that a vector has the same word of each.
// The other passes by in bands of ROWS rows. A micro-kernel multiplies a block of a band by a block of a strip.
//
// UNIT          WIDENED; an instruction for dot products; or one for matrices. AVX2's takes int8 widened to 16 bits
// STRIP_SPACE   the address space of the strips
// STRIP_AHEAD   prefetch them into the L1 cache
// NEXT_ROWS     how many rows of the next band each micro-kernel prefetches

#define STRIP (VECTORS * WIDTH)
#define WORD_ENTRIES (UNIT == WIDENED ? 1 : UNIT == AVX2_VPMADDWD ? 2 : 4 / (int)sizeof(Input))
#define VECTOR_ENTRIES (WIDTH * WORD_ENTRIES)
#define BLOCK_ENTRIES (BLOCK_K * WORD_ENTRIES)
// The padding keeps a band's rows from sharing cache sets. A strip's last line holds a correction of its sums.
#define BAND_PITCH (BLOCK_K + 16)
#define STRIP_VECTORS ((BLOCK_K + 1) * VECTORS)
// VNNI takes one factor as unsigned, so 128 is added to the band, and the correction takes off what that adds.
#define OFFSET (UNIT == AVX512_VNNI || UNIT == AVX_VNNI ? 0x80808080u : 0u)

#define WIDE(name) JOIN(name, WIDTH)
typedef WIDE(uint) Words;
typedef WIDE(SUM) Sums;
typedef WIDE(OUTPUT) Outputs;
// PoCL's vload and vstore stay calls on Arm.
typedef WIDE(INPUT) __attribute__((aligned(1))) LooseInputs;
typedef Words __attribute__((aligned(1))) LooseWords;
typedef Outputs __attribute__((aligned(1))) LooseOutputs;

INLINE Words widen_all(const WIDE(INPUT) entries) {
#if FORMAT == BF16
    return WIDE(convert_uint)(entries) << 16;
#elif FORMAT == F16
    return WIDE(as_uint)(WIDE(vload_half)(0, (const half *)&entries));
#elif FORMAT == FP8
    // With one more bit of exponent these are the halves of a 256th of the value, subnormal ones too.
    const WIDE(short) halves = WIDE(convert_short)(WIDE(as_char)(entries)) << 7 & (short)0xbf80;
    return WIDE(as_uint)(WIDE(vload_half)(0, (const half *)&halves) * 256.0f);
#else
    return WIDE(as_uint)(WIDE(convert_float)(entries));
#endif
}

INLINE Outputs narrow_all(const Sums sums) {
#if FORMAT == BF16 || FORMAT == FP8
    return WIDE(convert_ushort)(BF16_ROUNDED(WIDE(as_uint)(sums)));
#elif FORMAT == F16
    Outputs bits;
    JOIN(WIDE(vstore_half), _rte)(sums, 0, (half *)&bits);
    return bits;
#else
    return sums;
#endif
}

#if UNIT == WIDENED
#define WORDS_AT(space, from) widen_all(*(space const LooseInputs *)(from))
#elif UNIT == AVX2_VPMADDWD
typedef char __attribute__((ext_vector_type(2 * WIDTH), aligned(1))) LooseBytes;
typedef short __attribute__((ext_vector_type(2 * WIDTH))) Shorts;
#define WORDS_AT(space, from) __builtin_astype(__builtin_convertvector(*(space const LooseBytes *)(from), Shorts), Words)
#else
#define WORDS_AT(space, from) *(space const LooseWords *)(from)
#endif

// A vector of words from a row that has `count` entries left. Zeros follow those.
INLINE Words read_words(global const Input *from, const int count) {
    if (count >= VECTOR_ENTRIES) return WORDS_AT(global, from);
    Input padded[VECTOR_ENTRIES];
    for (int e = 0; e < VECTOR_ENTRIES; e++) padded[e] = e < count ? from[e] : 0;
    return WORDS_AT(private, padded);
}

#if UNIT == WIDENED
// In int8 these are exact, since a block has at most 1024 terms.
typedef WIDE(float) Partial;
#else
typedef Sums Partial;
#endif

INLINE Partial accumulate(Partial sums, const Words of_band, const Words of_strip) {
#if UNIT == WIDENED
    sums = FMA(WIDE(as_float)(of_band), WIDE(as_float)(of_strip), sums);
#elif UNIT == AVX512_BF16
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(of_band), "v"(of_strip));
#elif UNIT == AVX512_VNNI
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(of_band), "v"(of_strip));
#elif UNIT == AVX_VNNI
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(of_band), "x"(of_strip));
#elif UNIT == AVX2_VPMADDWD
    // Apart, the compiler would add the products in another order, and run out of registers.
    Sums products;
    __asm__("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0" : "+v"(sums), "=&v"(products) : "v"(of_band), "v"(of_strip));
#elif UNIT == ARM_DOT
    ARM_INSTRUCTION("0x4e809400", sums, of_band, of_strip);
#endif
    return sums;
}

// The words of a block whose rows have `count` entries left, in whole lines of the cache.
INLINE int block_words(const int count) { return min(BLOCK_K, (count + 16 * WORD_ENTRIES - 1) / (16 * WORD_ENTRIES) * 16); }

// Dealing out the even and the odd words log2(WIDTH) times transposes a square.
INLINE void transpose(Words square[WIDTH]) {
    Words dealt[WIDTH];
    UNROLLED (int deal = 1; deal < WIDTH; deal *= 2) {
        UNROLLED (int i = 0; i < WIDTH / 2; i++) {
            dealt[i] = (Words)(square[2 * i].even, square[2 * i + 1].even);
            dealt[WIDTH / 2 + i] = (Words)(square[2 * i].odd, square[2 * i + 1].odd);
        }
        UNROLLED (int i = 0; i < WIDTH; i++) square[i] = dealt[i];
    }
}

// Two rows' vectors become the first halves of both, and the second halves.
INLINE void pair_rows(Words *first, Words *second) {
    const Words one = *first, other = *second;
    *first = (Words)(one.lo, other.lo), *second = (Words)(one.hi, other.hi);
}

// Puts WIDTH words of as many rows in the order in which the micro-kernel reads a strip.
INLINE void arrange(Words square[WIDTH]) {
    if (UNIT != ARM_MMLA) {
        transpose(square);
        return;
    }
    pair_rows(square, square + 1), pair_rows(square + 2, square + 3);
    const Words second_halves = square[1];
    square[1] = square[2], square[2] = second_halves;
}

// Packs one block of a strip, whose first `rows` exist. `to` may be in any address space.
#define PACK_STRIP(to, from, k, rows, count)                                                            \
    for (int v = 0; v < VECTORS; v++) {                                                                 \
        Partial offsets = 0;                                                                            \
        for (int word = 0; word < block_words(count); word += WIDTH) {                                  \
            Words square[WIDTH];                                                                        \
            UNROLLED (int row = 0; row < WIDTH; row++)                                                  \
                square[row] = v * WIDTH + row >= (rows) ? (Words)0                                      \
                    : read_words((from) + (size_t)(v * WIDTH + row) * (k) + word * WORD_ENTRIES, (count) - word * WORD_ENTRIES); \
            arrange(square);                                                                            \
            UNROLLED (int i = 0; i < WIDTH; i++) {                                                      \
                (to)[(word + i) * VECTORS + v] = square[i];                                             \
                if (OFFSET) offsets = accumulate(offsets, (Words)OFFSET, square[i]);                    \
            }                                                                                           \
        }                                                                                               \
        (to)[BLOCK_K * VECTORS + v] = WIDE(as_uint)(-offsets);                                          \
    }

// A block of a band: where it lies in the matrix, or else its copy.
typedef struct {
    const Words *copy;
    global const Input *in_place;
} Band;

// Rows past the edge repeat the last one, and their sums are never written.
INLINE void read_band(Words *band, global const Input *from, const uint k, const uint rows, const int count) {
    for (uint row = 0; row < ROWS; row++)
        for (int word = 0; word < block_words(count); word += WIDTH)
            band[(row * BAND_PITCH + word) / WIDTH] =
                read_words(from + (size_t)min(row, rows - 1) * k + word * WORD_ENTRIES, count - word * WORD_ENTRIES) ^ OFFSET;
    for (uint row = 0; UNIT == ARM_MMLA && row < ROWS; row += 2)
        for (int word = 0; word < block_words(count); word += WIDTH)
            pair_rows(band + (row * BAND_PITCH + word) / WIDTH, band + ((row + 1) * BAND_PITCH + word) / WIDTH);
}

// A few rows of the band that comes next are fetched during each micro-kernel. A burst would stall the core.
#define FETCH_NEXT(next, k, word) \
    UNROLLED (int row = 0; row < NEXT_ROWS; row++) FETCH_AHEAD((next) + (size_t)row * (k) + (word) * WORD_ENTRIES, 2)
