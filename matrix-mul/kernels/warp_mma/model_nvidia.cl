// ldmatrix, shfl and mma.sync, by the chapter on warp-level matrix instructions in NVIDIA's "Parallel Thread Execution ISA";
// follows model.cl. Four neighbouring lanes share a row, and each has one register's worth of every four.

static Place place_of_a(const Instruction instruction, const int i, const int k) {
    const int each = 32 / bits_of(instruction.type);
    return (Place){i % 8 * 4 + k / each % 4, (i / 8 + k / (4 * each) * 2) * each + k % each};
}

static Place place_of_b(const Instruction instruction, const int k, const int j) {
    const int each = 32 / bits_of(instruction.type);
    return (Place){4 * j + k / each % 4, k / (4 * each) * each + k % each};
}

static Place place_of_d(const Instruction instruction, const int i, const int j) {
    return (Place){i % 8 * 4 + j / 2, i / 8 * 2 + j % 2};
}

// Each eight lanes name the rows of one matrix, which goes into one register.
INLINE void ldmatrix_x4(const Exchange exchange, uint *to, local const uint4 *row) {
    publish(exchange, REGISTERS_4(*row), 0);
    for (int matrix = 0; matrix < 4; matrix++) to[matrix] = exchange[(8 * matrix + LANE / 4) * 2 * OPERAND_WORDS + LANE % 4];
}

// PoCL 7.1 gets another value unless the load is volatile.
INLINE float shuffle_xor(const Exchange exchange, const float value, const uint bits) {
    publish(exchange, REGISTERS_1(value), 0);
    return as_float(((volatile local uint *)exchange)[(LANE ^ bits) * 2 * OPERAND_WORDS]);
}

INLINE void mma_sync(const Exchange exchange, Sum *sums, const uint *a, const uint *b) {
    const int m = INSTRUCTIONS == TURING && FORMAT == INT8 ? 8 : 16, k_bits = INSTRUCTIONS == TURING ? 128 : 256;
    uint of_a[8] = {0}, of_b[8] = {0};
    Sum of_d[8] = {0};
    for (int word = 0; word < m * k_bits / 1024; word++) of_a[word] = a[word];
    for (int word = 0; word < 8 * k_bits / 1024; word++) of_b[word] = b[word];
    for (int word = 0; word < m / 4; word++) of_d[word] = sums[word];
    const Instruction instruction = {m, 8, k_bits / bits_of(FORMAT), FORMAT};
    vstore8(execute(exchange, instruction, vload8(0, of_a), vload8(0, of_b), vload8(0, of_d)), 0, of_d);
    for (int word = 0; word < m / 4; word++) sums[word] = of_d[word];
}
