// A layer's entries as a GPU's vector units take them; follows formats.cl. A word is one entry widened to f32, or four
// of int8, and a quad is four words.
//
// DP4A   NVIDIA's instruction for four products of bytes may be used

#if FORMAT == INT8
#define QUAD_ENTRIES 16
typedef uint4 Quad;
#else
#define QUAD_ENTRIES 4
typedef JOIN(INPUT, 4) Quad;
#endif

INLINE uint4 words_of(const Quad quad) {
#if FORMAT == INT8
    return quad;
#else
    return as_uint4((float4)(widen(quad.x), widen(quad.y), widen(quad.z), widen(quad.w)));
#endif
}

INLINE Sum accumulate(Sum sum, const uint a, const uint b) {
#if FORMAT != INT8
    return FMA(as_float(a), as_float(b), sum);
#elif DP4A
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    const int4 terms = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
    return sum + terms.x + terms.y + terms.z + terms.w;
#endif
}

INLINE void spread(uint *to, const uint4 words) { to[0] = words.x, to[1] = words.y, to[2] = words.z, to[3] = words.w; }
