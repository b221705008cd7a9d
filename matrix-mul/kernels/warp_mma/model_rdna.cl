// WMMA in waves of 32, by AMD's instruction set references for RDNA 3 and 4, and its Matrix Instruction Calculator;
// follows model.cl.

static Place place_of_a(const Instruction instruction, const int i, const int k) {
    if (INSTRUCTIONS == RDNA3) return (Place){i, k};
    if (bits_of(instruction.type) == 16) return (Place){k / 4 % 2 * 16 + i, k / 8 * 4 + k % 4};
    return (Place){k / 8 * 16 + i, k % 8};
}

static Place place_of_b(const Instruction instruction, const int k, const int j) { return place_of_a(instruction, j, k); }

static Place place_of_d(const Instruction instruction, const int i, const int j) {
    return INSTRUCTIONS == RDNA3 ? (Place){i % 2 * 16 + j, i / 2} : (Place){i / 8 * 16 + j, i % 8};
}

// RDNA 3 leaves the result undefined unless lanes 16 to 31 repeat lanes 0 to 15.
INLINE Accumulator wmma(const Exchange exchange, const int type, const uint8 a, const uint8 b, const Accumulator c) {
    const Accumulator d = execute(exchange, (Instruction){16, 16, 16, type}, a, b, c);
    const uint twin = LANE ^ 16;
    const bool is_repeated = all(vload8(2 * twin, exchange) == a) & all(vload8(2 * twin + 1, exchange) == b);
    return INSTRUCTIONS == RDNA3 && !is_repeated ? (Accumulator)12345 : d;
}

#define WMMA(type, count, a, b, c) wmma(exchange, type, REGISTERS_##count(a), REGISTERS_##count(b), c)
#define BYTES(a_is_signed, b_is_signed) ((a_is_signed) && (b_is_signed) ? INT8 : UINT8)

#if INSTRUCTIONS == RDNA3
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c) WMMA(F16, 8, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, c) WMMA(BF16, 8, a, b, c)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(a_is_signed, a, b_is_signed, b, c, clamps) WMMA(BYTES(a_is_signed, b_is_signed), 4, a, b, c)
#else
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c) WMMA(F16, 4, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a, b, c) WMMA(BF16, 4, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(a, b, c) WMMA(FP8, 2, a, b, c)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(a_is_signed, a, b_is_signed, b, c, clamps) WMMA(BYTES(a_is_signed, b_is_signed), 2, a, b, c)
#endif
