// Loads of weights that no one reads again. With CACHE_HINTS, which needs NVIDIA's Ampere or later, the L2 cache drops them first, and so
// keeps the activations and the kernels' code.

// NVIDIA's assembler saves registers by starting a load only just before its use, unless a loop carries the value. So these kernels
// load a round ahead, and take this 0 off their step, which keeps the compiler from removing a loop of one round.
#define OPAQUE_ZERO ((uint)get_group_id(1))

#if CACHE_HINTS
#define READ_ONCE(load) "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy; ld.global.nc" load ", policy; }"

INLINE uint read_word_once(global const uint *from) {
    uint word;
    asm volatile(READ_ONCE(".L2::cache_hint.b32 %0, [%1]") : "=r"(word) : "l"(from));
    return word;
}

INLINE uint2 read_pair_once(global const uint2 *from) {
    uint x, y;
    asm volatile(READ_ONCE(".L2::cache_hint.v2.b32 {%0,%1}, [%2]") : "=r"(x), "=r"(y) : "l"(from));
    return (uint2)(x, y);
}

INLINE uint4 read_chunk_once(global const uint4 *from) {
    uint x, y, z, w;
    asm volatile(READ_ONCE(".L1::no_allocate.L2::cache_hint.v4.b32 {%0,%1,%2,%3}, [%4]")
                 : "=r"(x), "=r"(y), "=r"(z), "=r"(w) : "l"(from));
    return (uint4)(x, y, z, w);
}
#else
#define read_word_once(from) (*(from))
#define read_pair_once(from) (*(from))
#define read_chunk_once(from) (*(from))
#endif
