// The formats of a layer, in which A is m x k and B is stored n x k. FORMAT is one of the first seven names.
// `Input` holds an entry of A or B, `Sum` a sum, and `Output` an element of C.

#define BF16 1
#define F16 2
#define FP8 3
#define INT8 4
#define TF32 5
#define F32 6
#define F64 7

#if FORMAT == INT8
#define INPUT char
#define SUM int
#define OUTPUT int
#elif FORMAT == F64
#define INPUT double
#define SUM double
#define OUTPUT double
#elif FORMAT == TF32 || FORMAT == F32
#define INPUT float
#define SUM float
#define OUTPUT float
#elif FORMAT == FP8
#define INPUT uchar
#define SUM float
#define OUTPUT ushort
#else
#define INPUT ushort
#define SUM float
#define OUTPUT ushort
#endif
typedef INPUT Input;
typedef SUM Sum;
typedef OUTPUT Output;

// These take a scalar or a vector. bf16 is the top half of an f32, and fp8 has no NaN among our inputs.
#define BF16_ROUNDED(bits) (((bits) + 0x7fffu + ((bits) >> 16 & 1u)) >> 16)
#define FP8_NORMAL(magnitude) (((magnitude) << 20) + (120u << 23))
#define FP8_STEP 0x1p-9f

static inline Sum widen(const Input entry) {
#if FORMAT == BF16
    return as_float((uint)entry << 16);
#elif FORMAT == F16
    return vload_half(0, (const half *)&entry);
#elif FORMAT == FP8
    const uint magnitude = entry & 0x7f;
    const float value = magnitude < 8 ? magnitude * FP8_STEP : as_float(FP8_NORMAL(magnitude));
    return entry & 0x80 ? -value : value;
#else
    return entry;
#endif
}

// Rounds to the nearest, and a tie to the even one.
static inline Output narrow(const Sum sum) {
#if FORMAT == BF16 || FORMAT == FP8
    return BF16_ROUNDED(as_uint(sum));
#elif FORMAT == F16
    Output bits;
    vstore_half_rte(sum, 0, (half *)&bits);
    return bits;
#else
    return sum;
#endif
}

// In a peak's kernel, which of A's four blocks a task multiplies in this turn. The host counts them in the same way.
#define BLOCK_OF(turn, task) ((((turn) * 2654435761u >> 30) + (task)) % 4)
