// Eight numbers of bf16 at a time. A chunk is their 16 bytes, as a uint4.

INLINE float8 widen_chunk(const uint4 chunk) {
    const float4 even = as_float4(chunk << 16), odd = as_float4(chunk & 0xffff0000u);
    return (float8)(even.x, odd.x, even.y, odd.y, even.z, odd.z, even.w, odd.w);
}

// Rounds to the nearest, and a tie to the even one.
INLINE uint4 narrow_chunk(const float8 values) {
    const uint8 bits = as_uint8(values), rounded = bits + 0x7fffu + (bits >> 16 & 1u);
    return rounded.even >> 16 | (rounded.odd & 0xffff0000u);
}

INLINE float sum_of_eight(const float8 values) {
    const float4 halves = values.lo + values.hi;
    return (halves.x + halves.z) + (halves.y + halves.w);
}
