// Eight numbers of bf16 at a time. A chunk is their 16 bytes, as a uint4.
//
// NARROWS_PAIRS   NVIDIA's instruction for rounding two numbers may be used

INLINE float8 widen_chunk(const uint4 chunk) {
    const float4 even = as_float4(chunk << 16), odd = as_float4(chunk & 0xffff0000u);
    return (float8)(even.x, odd.x, even.y, odd.y, even.z, odd.z, even.w, odd.w);
}

// Rounds to the nearest, and a tie to the even one.
INLINE uint4 narrow_chunk(const float8 values) {
#if NARROWS_PAIRS
    uint pairs[4];
#define NARROW(pair, first, second) asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pairs[pair]) : "f"(values.first), "f"(values.second))
    NARROW(0, s0, s1);
    NARROW(1, s2, s3);
    NARROW(2, s4, s5);
    NARROW(3, s6, s7);
    return (uint4)(pairs[0], pairs[1], pairs[2], pairs[3]);
#else
    const uint8 bits = as_uint8(values), rounded = bits + 0x7fffu + (bits >> 16 & 1u);
    return rounded.even >> 16 | (rounded.odd & 0xffff0000u);
#endif
}

INLINE float sum_of_eight(const float8 values) {
    const float4 halves = values.lo + values.hi;
    return (halves.x + halves.z) + (halves.y + halves.w);
}
