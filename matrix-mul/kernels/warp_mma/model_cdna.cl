// MFMA on one block of 16 x 16, by AMD's instruction set references for CDNA 2 and 3, and its Matrix Instruction Calculator;
// follows model.cl.

static Place place_of_a(const Instruction instruction, const int i, const int k) {
    const int each = instruction.k / 4;
    return (Place){k / each * 16 + i, k % each};
}

static Place place_of_b(const Instruction instruction, const int k, const int j) { return place_of_a(instruction, j, k); }

static Place place_of_d(const Instruction instruction, const int i, const int j) {
    return instruction.type == F64 ? (Place){i % 4 * 16 + j, i / 4} : (Place){i / 4 * 16 + j, i % 4};
}

// A built-in's last three arguments ask for broadcasts, which this leaves out.
#define MFMA(k, type, count, a, b, c) \
    execute(exchange, (Instruction){16, 16, k, type}, REGISTERS_##count(a), REGISTERS_##count(b), (Accumulator)(c, c)).lo

#define __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, cbsz, abid, blgp) MFMA(16, F16, 2, a, b, c)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, c, cbsz, abid, blgp) MFMA(16, BF16, 2, a, b, c)
#define __builtin_amdgcn_mfma_f32_16x16x4f32(a, b, c, cbsz, abid, blgp) MFMA(4, F32, 1, a, b, c)
#define __builtin_amdgcn_mfma_f64_16x16x4f64(a, b, c, cbsz, abid, blgp) MFMA(4, F64, 2, a, b, c)
#if INSTRUCTIONS == CDNA2
#define __builtin_amdgcn_mfma_i32_16x16x16i8(a, b, c, cbsz, abid, blgp) MFMA(16, INT8, 1, a, b, c)
#else
#define __builtin_amdgcn_mfma_i32_16x16x32_i8(a, b, c, cbsz, abid, blgp) MFMA(32, INT8, 2, a, b, c)
#define __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8(a, b, c, cbsz, abid, blgp) MFMA(32, E4M3_FNUZ, 2, a, b, c)
#define __builtin_amdgcn_mfma_f32_16x16x8_xf32(a, b, c, cbsz, abid, blgp) MFMA(8, TF32, 2, a, b, c)
#endif
