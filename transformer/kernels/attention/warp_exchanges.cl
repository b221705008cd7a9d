// More of NVIDIA's instructions, with their software models; follows ptx_mma.cl or model_nvidia.cl.

// As `ldmatrix_x4`, but each matrix is transposed.
INLINE void ldmatrix_x4_trans(const Exchange exchange, uint *to, local const uint4 *row) {
#if EMULATED
    publish(exchange, REGISTERS_4(*row), 0);
    for (int matrix = 0; matrix < 4; matrix++) {
        const Exchange upper = exchange + (8 * matrix + LANE % 4 * 2) * 2 * OPERAND_WORDS + LANE / 8, lower = upper + 2 * OPERAND_WORDS;
        to[matrix] = (*upper >> LANE / 4 % 2 * 16 & 0xffff) | *lower >> LANE / 4 % 2 * 16 << 16;
    }
#else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"((uint)(size_t)row) : "memory");
#endif
}

INLINE uint pair_of(const float first, const float second) {
#if EMULATED
    return BF16_ROUNDED(as_uint(first)) | BF16_ROUNDED(as_uint(second)) << 16;
#else
    uint pair;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    return pair;
#endif
}

INLINE float power_of_two(float exponent) {
#if EMULATED
    return exp2(exponent);
#else
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
    return exponent;
#endif
}
