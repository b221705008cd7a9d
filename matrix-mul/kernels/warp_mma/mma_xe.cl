// The header for Intel's DPAS, in sub-groups of 8 or 16; follows waves.cl. A lane has one row of B, and that column of the
// sums. Each of A's eight rows is spread over the lanes, as a block read of 256 bytes leaves it.

#if !EMULATED
#ifndef cl_intel_subgroup_matrix_multiply_accumulate
#error "this compiler has no built-ins for DPAS"
#endif
#undef WAVE_ATTRIBUTE
#define WAVE_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(LANES)))
#endif

#define BLOCK_M 8
#define BLOCK_N LANES
#define STEP_BYTES 32
#define SUMS 8
#define SUM_ROW(sum) (sum)
#define SUM_COLUMN(sum) LANE
// A step of eight rows lies together.
#undef SLOT
#define SLOT(row, chunk) ((row) / 8 * 8 * CHUNKS + (chunk) / 2 * 16 + (row) % 8 * 2 + (chunk) % 2)

typedef struct {
    JOIN(SUM, SUMS) at;
} Block;
typedef int8 FragmentB;

#if FORMAT == TF32
typedef float4 FragmentA;
#define READ_BLOCK(first) as_float4(intel_sub_group_block_read4((local const uint *)(first)))
#elif LANES == 16
typedef short8 FragmentA;
#define READ_BLOCK(first) as_short8(intel_sub_group_block_read_us8((local const ushort *)(first)))
#else
typedef int8 FragmentA;
#define READ_BLOCK(first) as_int8(intel_sub_group_block_read8((local const uint *)(first)))
#endif

INLINE FragmentA read_a(const Exchange exchange, local const uint4 *rows, const int step) {
    return READ_BLOCK(rows + SLOT(0, FIRST_CHUNK(step)));
}

INLINE FragmentB read_b(const Exchange exchange, local const uint4 *rows, const int step) {
    local const uint4 *own = rows + SLOT(LANE, FIRST_CHUNK(step));
    return as_int8((uint8)(own[0], own[1]));
}

INLINE void multiply_add(const Exchange exchange, Block *block, const FragmentA a, const FragmentB b) {
#if FORMAT == F16
    block->at = intel_sub_group_f16_f16_matrix_mad_k16(a, b, block->at);
#elif FORMAT == BF16
    block->at = intel_sub_group_bf16_bf16_matrix_mad_k16(a, b, block->at);
#elif FORMAT == INT8
    block->at = intel_sub_group_i8_i8_matrix_mad_k32(a, b, block->at);
#else
    block->at = intel_sub_group_tf32_tf32_matrix_mad_k8(a, as_float8(b), block->at);
#endif
}
