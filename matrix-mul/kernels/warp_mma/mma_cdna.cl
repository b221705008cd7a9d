// The header for the MFMA of AMD's CDNA 2 and 3, in waves of 64; follows waves.cl. A lane has row lane % 16 of A and of B,
// and that column of the sums. Each quarter of the wave holds one chunk of the step.

#if !EMULATED
#if !__has_builtin(__builtin_amdgcn_mfma_f32_16x16x16bf16_1k)
#error "this compiler has no built-ins for MFMA"
#endif
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
// Given more than 256 registers, the compiler moves the sums between their two kinds in every turn of the loop.
#undef WAVE_ATTRIBUTE
#define WAVE_ATTRIBUTE __attribute__((amdgpu_waves_per_eu(2)))
#endif

#define BLOCK_M 16
#define BLOCK_N 16
#define STEP_BYTES 64
#define SUMS 4
#define SUM_ROW(sum) (FORMAT == F64 ? 4 * (sum) + LANE / 16 : LANE / 16 * 4 + (sum))
#define SUM_COLUMN(sum) (LANE % 16)
#define read_b read_a

typedef struct {
    JOIN(SUM, SUMS) at;
} Block;
typedef uint4 FragmentA, FragmentB;

#if FORMAT == FP8
// CDNA 3 reads the bits of e4m3 as e4m3fnuz. That halves every value, and takes -0 for NaN, so a zero loses its sign here.
#undef RECODED
#define RECODED(chunk) ((chunk) & ((((chunk) & 0x7f7f7f7fu) + 0x7f7f7f7fu) | 0x7f7f7f7fu))
#undef SUM_SCALE
#define SUM_SCALE 4
#endif

INLINE FragmentA read_a(const Exchange exchange, local const uint4 *rows, const int step) {
    return rows[SLOT(LANE % 16, FIRST_CHUNK(step) + LANE / 16)];
}

#define TAKE(instruction, AS, part) block->at = __builtin_amdgcn_mfma_##instruction(AS(a.part), AS(b.part), block->at, 0, 0, 0)
#define IN_TWO(instruction, AS) TAKE(instruction, AS, lo), TAKE(instruction, AS, hi)
#define IN_FOUR(instruction, AS) TAKE(instruction, AS, x), TAKE(instruction, AS, y), TAKE(instruction, AS, z), TAKE(instruction, AS, w)

INLINE void multiply_add(const Exchange exchange, Block *block, const FragmentA a, const FragmentB b) {
#if FORMAT == F16
    IN_TWO(f32_16x16x16f16, AS_HALVES(4));
#elif FORMAT == BF16
    IN_TWO(f32_16x16x16bf16_1k, as_short4);
#elif FORMAT == FP8
    IN_TWO(f32_16x16x32_fp8_fp8, as_long);
#elif FORMAT == INT8 && INSTRUCTIONS == CDNA2
    IN_FOUR(i32_16x16x16i8, as_int);
#elif FORMAT == INT8
    IN_TWO(i32_16x16x32_i8, as_long);
#elif FORMAT == TF32
    IN_TWO(f32_16x16x8_xf32, as_float2);
#elif FORMAT == F32
    IN_FOUR(f32_16x16x4f32, as_float);
#else
    IN_TWO(f64_16x16x4f64, as_double);
#endif
}
