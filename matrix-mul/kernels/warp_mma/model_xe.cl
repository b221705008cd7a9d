// DPAS on eight rows, by Khronos' specifications of cl_intel_subgroup_matrix_multiply_accumulate, of its form for tf32, and
// of cl_intel_subgroup_local_block_io; follows model.cl.

// The lanes share each row of A equally. tf32 has only eight entries for sixteen lanes, so they hold two rows at a time.
static Place place_of_a(const Instruction instruction, const int i, const int k) {
    if (instruction.type == TF32) return (Place){i % 2 * 8 + k, i / 2};
    const int each = instruction.k / LANES;
    return (Place){k / each, i * each + k % each};
}

static Place place_of_b(const Instruction instruction, const int k, const int j) { return (Place){j, k}; }

static Place place_of_d(const Instruction instruction, const int i, const int j) { return (Place){j, i}; }

#if LANES == 8
#define REGISTERS_OF_A REGISTERS_8
#else
#define REGISTERS_OF_A REGISTERS_4
#endif
#define DPAS(k, type, a, b, c) execute(exchange, (Instruction){8, LANES, k, type}, REGISTERS_OF_A(a), REGISTERS_8(b), c)

#define intel_sub_group_f16_f16_matrix_mad_k16(a, b, c) DPAS(16, F16, a, b, c)
#define intel_sub_group_bf16_bf16_matrix_mad_k16(a, b, c) DPAS(16, BF16, a, b, c)
#define intel_sub_group_i8_i8_matrix_mad_k32(a, b, c) DPAS(32, INT8, a, b, c)
#if LANES == 16
#define intel_sub_group_tf32_tf32_matrix_mad_k8(a, b, c) DPAS(8, TF32, a, b, c)
#endif

// A block read deals the elements out to the lanes in turn.
#define DEALT(first, from) (first)[(from) * LANES + LANE], (first)[((from) + 1) * LANES + LANE]
#define intel_sub_group_block_read4(first) (uint4)(DEALT(first, 0), DEALT(first, 2))
#define intel_sub_group_block_read8(first) (uint8)(DEALT(first, 0), DEALT(first, 2), DEALT(first, 4), DEALT(first, 6))
#define intel_sub_group_block_read_us8(first) (ushort8)(DEALT(first, 0), DEALT(first, 2), DEALT(first, 4), DEALT(first, 6))
