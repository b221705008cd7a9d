// The header for the WMMA of AMD's RDNA 3 and 4, in waves of 32; follows waves.cl. A lane has row lane % 16 of A and of B,
// and that column of the sums.

#if !EMULATED
#if !__has_builtin(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32) && !__has_builtin(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12)
#error "this compiler has no built-ins for WMMA"
#endif
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#define BLOCK_M 16
#define BLOCK_N 16
#define STEP_BYTES 32
#define SUMS 8
#define SUM_COLUMN(sum) (LANE % 16)
#define read_b read_a

typedef struct {
    JOIN(SUM, SUMS) at;
} Block;

#if INSTRUCTIONS == RDNA3
// Both halves of the wave must hold the whole step.
#define SUM_ROW(sum) (2 * (sum) + LANE / 16)
typedef uint8 FragmentA, FragmentB;

INLINE FragmentA read_a(const Exchange exchange, local const uint4 *rows, const int step) {
    return (uint8)(rows[SLOT(LANE % 16, FIRST_CHUNK(step))], rows[SLOT(LANE % 16, FIRST_CHUNK(step) + 1)]);
}

INLINE void multiply_add(const Exchange exchange, Block *block, const FragmentA a, const FragmentB b) {
#if FORMAT == F16
    block->at = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(AS_HALVES(16)(a), AS_HALVES(16)(b), block->at);
#elif FORMAT == BF16
    block->at = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(as_short16(a), as_short16(b), block->at);
#else
    block->at = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, as_int4(a.lo), true, as_int4(b.lo), block->at, false);
    block->at = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, as_int4(a.hi), true, as_int4(b.hi), block->at, false);
#endif
}

#else
// Each half of the wave holds half of the step.
#define SUM_ROW(sum) (LANE / 16 * 8 + (sum))
typedef uint4 FragmentA, FragmentB;

INLINE FragmentA read_a(const Exchange exchange, local const uint4 *rows, const int step) {
    return rows[SLOT(LANE % 16, FIRST_CHUNK(step) + LANE / 16)];
}

INLINE void multiply_add(const Exchange exchange, Block *block, const FragmentA a, const FragmentB b) {
#if FORMAT == F16
    block->at = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(AS_HALVES(8)(a), AS_HALVES(8)(b), block->at);
#elif FORMAT == BF16
    block->at = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(as_short8(a), as_short8(b), block->at);
#elif FORMAT == FP8
    block->at = __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(as_int2(a.lo), as_int2(b.lo), block->at);
    block->at = __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(as_int2(a.hi), as_int2(b.hi), block->at);
#else
    block->at = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, as_int2(a.lo), true, as_int2(b.lo), block->at, false);
    block->at = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, as_int2(a.hi), true, as_int2(b.hi), block->at, false);
#endif
}
#endif
