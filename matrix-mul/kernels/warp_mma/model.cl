// A software model of a matrix instruction, D = A B + D, in standard OpenCL C; follows waves.cl. The next file says where a
// vendor's document puts each element. A header goes the other way, from a lane to its elements, and shares nothing with that.

#define UINT8 100
#define E4M3_FNUZ 101

typedef struct {
    int m, n, k, type;
} Instruction;

// `entry` counts through a lane's registers, from the low bits of the first.
typedef struct {
    int lane, entry;
} Place;

static Place place_of_a(Instruction instruction, int i, int k);
static Place place_of_b(Instruction instruction, int k, int j);
static Place place_of_d(Instruction instruction, int i, int j);

static int bits_of(const int type) {
    return type == F64 ? 64 : type == F32 || type == TF32 ? 32 : type == F16 || type == BF16 ? 16 : 8;
}

// CDNA 2 takes the subnormal numbers of f16 and bf16 as zero.
static float float_of(const uint bits, const int exponent_bits, const int fraction_bits, const int bias) {
    const int exponent = bits >> fraction_bits & ((1 << exponent_bits) - 1), fraction = bits & ((1 << fraction_bits) - 1);
    const float magnitude = exponent ? ldexp((float)(fraction + (1 << fraction_bits)), exponent - bias - fraction_bits)
                            : INSTRUCTIONS == CDNA2 ? 0.0f : ldexp((float)fraction, 1 - bias - fraction_bits);
    return bits >> (exponent_bits + fraction_bits) & 1 ? -magnitude : magnitude;
}

static Sum entry_at(const Exchange exchange, const int operand, const Place place, const int type) {
    const int bit = place.entry * bits_of(type);
    const Exchange word = exchange + (2 * place.lane + operand) * OPERAND_WORDS + bit / 32;
    const uint bits = *word >> bit % 32;
    switch (type) {
    case INT8: return (char)bits;
    case UINT8: return (uchar)bits;
    case FP8: return float_of(bits, 4, 3, 7);
    case E4M3_FNUZ: return (uchar)bits == 0x80 ? NAN : float_of(bits, 4, 3, 8);
    case F16: return float_of(bits, 5, 10, 15);
    case BF16: return float_of(bits, 8, 7, 127);
    case TF32: return float_of(bits >> 13, 8, 10, 127);
#if FORMAT == F64
    case F64: return as_double((uint2)(word[0], word[1]));
#endif
    default: return as_float(bits);
    }
}

typedef JOIN(SUM, 8) Accumulator;

// If it were static, LLVM could put a kernel's local array in place of `exchange`, and PoCL gives only kernels their arrays.
__attribute__((noinline)) void accumulate(const Exchange exchange, const Instruction instruction, const int lane, Sum *d) {
    for (int i = 0; i < instruction.m; i++)
        for (int j = 0; j < instruction.n; j++) {
            const Place place = place_of_d(instruction, i, j);
            for (int k = 0; place.lane == lane && k < instruction.k; k++)
                d[place.entry] += entry_at(exchange, 0, place_of_a(instruction, i, k), instruction.type) *
                                  entry_at(exchange, 1, place_of_b(instruction, k, j), instruction.type);
        }
}

// Shows this lane's registers to the others.
INLINE void publish(const Exchange exchange, const uint8 a, const uint8 b) {
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore8(a, 2 * LANE, exchange);
    vstore8(b, 2 * LANE + 1, exchange);
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE Accumulator execute(const Exchange exchange, const Instruction instruction, const uint8 a, const uint8 b, const Accumulator c) {
    publish(exchange, a, b);
    Sum d[8];
    vstore8(c, 0, d);
    accumulate(exchange, instruction, LANE, d);
    return vload8(0, d);
}

// An operand of so many registers. One of another size does not compile.
#define REGISTERS_1(operand) (uint8)(as_uint(operand), 0, (uint2)0, (uint4)0)
#define REGISTERS_2(operand) (uint8)(as_uint2(operand), (uint2)0, (uint4)0)
#define REGISTERS_4(operand) (uint8)(as_uint4(operand), (uint4)0)
#define REGISTERS_8(operand) as_uint8(operand)
