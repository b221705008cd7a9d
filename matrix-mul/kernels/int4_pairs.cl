// Unpacking int4 to pairs of bf16 on NVIDIA's GPUs; follows int4.cl.

// Two of a word's entries in bf16, without their scale and divided by 64. Masked where it lies, a nibble is that many times 2^-133
// or 2^-129, even in the one bit that reaches the exponent. So a word needs only one shift.
INLINE uint unscaled_pair(const uint word, const int pair) {
#if EMULATED
    return as_uint(unscaled(word, 2 * pair, 0) / 64) >> 16 | as_uint(unscaled(word, 2 * pair + 1, 0) / 64);
#else
    const uint factors = 0x10001u * (127 + 127 - pair % 2 * 4) << 7, minus_an_eighth = 0xbe00be00;
    uint entries = word >> pair / 2 * 8 & 0x000f000fu << pair % 2 * 4;
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(entries) : "r"(factors), "r"(minus_an_eighth));
    return entries;
#endif
}
