// A block of A as a CPU multiplies it by weights of int4; follows cpu_units.cl. For instructions that take bytes, it is
// rounded to int8 with a scale of its own. A vector has the same word of WIDTH rows of B.

#define WIDE(name) JOIN(name, WIDTH)
typedef WIDE(uint) Words;
typedef WIDE(float) Sums;

#define FLOATS_OF(from) as_float16(convert_uint16(*(global const ushort16 *)(from)) << 16)

#if UNIT == WIDENED
typedef struct {
    float entries[INT4_BLOCK];
} Block;
typedef Sums Partial;

INLINE void prepare_block(BLOCK_SPACE Block *block, global const ushort *from) {
    *(BLOCK_SPACE float16 *)block->entries = FLOATS_OF(from);
    *(BLOCK_SPACE float16 *)(block->entries + 16) = FLOATS_OF(from + 16);
}

#define WORD_STEPS 8
#define START(block) (Partial)0
#define UNPACKED(words, step) (WIDE(convert_float)(WIDE(as_int)((words) >> NIBBLE_AT(step) & 15u)) - 8.0f)
#define ACCUMULATE(partial, weights, block, word, step) partial = FMA(weights, (Sums)(block.entries[8 * (word) + (step)]), partial)
#define SCALED(partial, scales, block, sums) FMA(partial, scales, sums)
typedef Sums Unpacked;

#else
// `offset` takes off what the nibbles' excess of 8 adds.
typedef struct {
    uint words[8];
    int offset;
    float scale;
} Block;
typedef WIDE(int) Partial;
typedef Words Unpacked;

#define LARGER(a, b) ((a) > (b) ? (a) : (b))
// Adding this rounds a float to a whole number, which is then its low bits.
#define ROUNDING 0x1.8p23f

INLINE void prepare_block(BLOCK_SPACE Block *block, global const ushort *from) {
    const float16 first = FLOATS_OF(from), second = FLOATS_OF(from + 16);
    const int16 of_16 = LARGER(as_int16(first) & INT_MAX, as_int16(second) & INT_MAX);
    const int8 of_8 = LARGER(of_16.lo, of_16.hi);
    const int4 of_4 = LARGER(of_8.lo, of_8.hi);
    const int2 of_2 = LARGER(of_4.lo, of_4.hi);
    const float largest = as_float(LARGER(of_2.x, of_2.y)), inverse = largest > 0x1p-120f ? 127 / largest : 0;
    const int16 low = as_int16(first * inverse + ROUNDING) - as_int(ROUNDING), high = as_int16(second * inverse + ROUNDING) - as_int(ROUNDING);
    // The order in which a word's low nibbles hold the entries, and then its high ones.
    const uint4 bytes[2] = {as_uint4(convert_char16(low.s041526378c9daebf)), as_uint4(convert_char16(high.s041526378c9daebf))};
    UNROLLED (int word = 0; word < 8; word++) block->words[word] = ((const uint *)bytes)[word];
    const int16 sum_16 = low + high;
    const int4 sum_4 = (sum_16.lo + sum_16.hi).lo + (sum_16.lo + sum_16.hi).hi;
    block->offset = -8 * (sum_4.x + sum_4.y + sum_4.z + sum_4.w);
    block->scale = largest / 127;
}

INLINE Partial dot_products(Partial sums, const Words nibbles, const Words bytes) {
#if UNIT == AVX512_VNNI
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(nibbles), "v"(bytes));
#elif UNIT == AVX_VNNI
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(nibbles), "x"(bytes));
#elif UNIT == AVX2_VPMADDWD
    // A block's sums fit in halves of the words: 16 x 15 x 127 is under 2^15.
    Partial products;
    __asm__("vpmaddubsw %3, %2, %1\n vpaddw %1, %0, %0" : "+v"(sums), "=&v"(products) : "v"(nibbles), "v"(bytes));
#else
    ARM_INSTRUCTION("0x4e809400", sums, nibbles, bytes);
#endif
    return sums;
}

INLINE Partial block_sums(Partial partial, const int offset) {
#if UNIT == AVX2_VPMADDWD
    __asm__("vpmaddwd %1, %0, %0" : "+v"(partial) : "v"((Words)0x00010001));
    partial += offset;
#endif
    return partial;
}

#define WORD_STEPS 2
#define START(block) (Partial)(UNIT == AVX2_VPMADDWD ? 0 : block.offset)
#define UNPACKED(nibbles, step) ((nibbles) >> 4 * (step) & 0x0f0f0f0fu)
#define ACCUMULATE(partial, weights, block, word, step) partial = dot_products(partial, weights, (Words)(block.words[2 * (word) + (step)]))
#define SCALED(partial, scales, block, sums) FMA(WIDE(convert_float)(block_sums(partial, block.offset)), (scales) * block.scale, sums)
#endif
