// Triad, many times over in one launch, so that the arrays stay in whichever cache holds them. Each pass
// reads what the one before wrote: a = b + scalar * c, then b = a + scalar * c, and so on.
//
// A work-item keeps to its own elements, so passes need no barrier. The buffer holds a, b and c, `pitch`
// elements apart. Unless they are SPREAD, each work-item has its `share` of the three to itself.

#if SPREAD
// Neighbouring work-items take neighbouring vectors. With so few each, a compiler could keep them in
// registers.
#define ARRAY volatile global vector
#define STEP get_global_size(0)
#else
#define ARRAY global vector
#define STEP 1
#endif

INLINE void pass(ARRAY *restrict to, const ARRAY *restrict from, const ARRAY *restrict c, const REAL scalar,
                 size_t i, const size_t end) {
#if !SPREAD
    // In L1, the loop's own instructions would take a fifth of the time.
    #pragma unroll 8
#endif
    for (; i + (UNROLL - 1) * STEP < end; i += UNROLL * STEP) {
        vector sums[UNROLL];
        UNROLLED (int u = 0; u < UNROLL; u++) sums[u] = FMA((vector)scalar, c[i + u * STEP], from[i + u * STEP]);
        UNROLLED (int u = 0; u < UNROLL; u++) to[i + u * STEP] = sums[u];
    }
    for (; i < end; i += STEP) to[i] = FMA((vector)scalar, c[i], from[i]);
}

kernel void triad_resident(global REAL *arrays, const ulong pitch, const ulong share, const ulong size,
                           const uint passes, const REAL scalar NUMA_QUEUE) {
    FOR_EACH_PIECE(piece) {
        const size_t part = SPREAD ? 0 : piece, first = SPREAD ? get_global_id(0) : 0;
        global REAL *own = arrays + 3 * part * pitch;
        ARRAY *a = (ARRAY *)own, *b = (ARRAY *)(own + pitch), *c = (ARRAY *)(own + 2 * pitch);
        const size_t end = part * share >= size ? 0 : min(share, size - part * share) / WIDTH;
        for (uint done = 0; done < passes; done++) {
            pass(a, b, c, scalar, first, end);
            ARRAY *const written = a;
            a = b, b = written;
        }
    }
}
