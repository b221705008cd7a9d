// EXP2(width, x) is 2^x for a vector of x up to 126, to 4e-6 or better. Below -126 it is no more than 2^-126.
// DIVIDE(a, b) is as close, for b from 1 to 2^126.

#if defined(__x86_64__) || defined(__aarch64__)
// A CPU's library keeps every bit, at several times the cost. This is Taylor's series about the nearest whole number.
#define DEFINE_EXP2(width)                                                                                   \
    INLINE float##width exp2_of_##width(const float##width x) {                                              \
        const float##width shifted = x + 0x1.8p23f, part = x - (shifted - 0x1.8p23f);                        \
        const float##width tail = 0.05550411f + part * (0.009618129f + part * 0.001333356f);                 \
        const float##width series = 1 + part * (0.6931472f + part * (0.2402265f + part * tail));             \
        return x < -125 ? 0 : as_float##width(as_uint##width(series) + (as_uint##width(shifted) << 23));     \
    }
DEFINE_EXP2(4)
DEFINE_EXP2(8)
DEFINE_EXP2(16)
#define EXP2(width, x) JOIN(exp2_of_, width)(x)
#define DIVIDE(a, b) ((a) / (b))
#elif defined(__NV_CL_C_VERSION)
// NVIDIA's own instructions are off by two units in the last place.
#define EXP2(width, x) native_exp2(x)
#define DIVIDE(a, b) native_divide(a, b)
#else
#define EXP2(width, x) exp2(x)
#define DIVIDE(a, b) ((a) / (b))
#endif
