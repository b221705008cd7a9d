// Each piece has STREAMS runs of whole vectors side by side, SPAN to each work-item. On a CPU a piece
// is one work-item with several long runs, which its prefetcher follows separately; on a GPU it is many
// with one vector each. The few elements past the last whole vector go to the first work-item.

// An old Clang, as in Oclgrind 19, makes invalid SPIR of this built-in.
#if defined(__has_builtin) && !(defined(__SPIR64__) && __clang_major__ < 14)
#if STREAMING_STORES && !PORTABLE && __has_builtin(__builtin_nontemporal_store)
// Bypassing the cache saves reading each line before it is overwritten.
#define STREAM(value, to) __builtin_nontemporal_store(value, to)
#if defined(__x86_64__)
// Such stores are not ordered with the one that reports the kernel done.
#define FENCE() __builtin_ia32_sfence()
#endif
#endif
#endif
#define KEEP(value, to) (*(to) = (value))
#ifndef STREAM
#define STREAM KEEP
#endif
#ifndef FENCE
#define FENCE()
#endif

// A CPU's lone run has too little in each turn of its loop.
#if STREAMS == 1 && WORK_GROUP == 1
#define UNROLLED_IF_ALONE UNROLLED_BY(8)
#else
#define UNROLLED_IF_ALONE
#endif

#define RUN (SPAN * WORK_GROUP)
#define VECTOR_OF(array) ((global vector *)array)[i]
#define ELEMENT_OF(array) array[i]

#define ELEMENTWISE(name, output, FORMULA, WRITE)                                                       \
    kernel __attribute__((reqd_work_group_size(WORK_GROUP, 1, 1)))                                      \
    void name(global REAL *restrict a, global REAL *restrict b, global REAL *restrict c,                \
              const REAL scalar, const ulong size NUMA_QUEUE) {                                              \
        const size_t vectors = size / WIDTH;                                                            \
        FOR_EACH_PIECE(piece) {                                                                         \
            const size_t first = piece * (STREAMS * RUN) + get_local_id(0);                             \
            if (first + STREAMS * RUN - WORK_GROUP < vectors) {                                         \
                UNROLLED_IF_ALONE for (size_t turn = 0; turn < SPAN; turn++)                            \
                    UNROLLED (size_t stream = 0; stream < STREAMS; stream++) {                          \
                        const size_t i = first + stream * RUN + turn * WORK_GROUP;                      \
                        WRITE(FORMULA(VECTOR_OF), &VECTOR_OF(output));                                  \
                    }                                                                                   \
            } else if (STREAMS * SPAN > 1) {                                                            \
                for (size_t i = first; i < vectors; i += WORK_GROUP)                                    \
                    WRITE(FORMULA(VECTOR_OF), &VECTOR_OF(output));                                      \
            }                                                                                           \
            if (first == 0)                                                                             \
                for (size_t i = vectors * WIDTH; i < size; i++) output[i] = FORMULA(ELEMENT_OF);        \
        }                                                                                               \
        FENCE();                                                                                        \
    }

#define COPY(AT) AT(a)
#define MUL(AT) (scalar * AT(c))
#define ADD(AT) (AT(a) + AT(b))
#define TRIAD(AT) (AT(b) + scalar * AT(c))
#define NSTREAM(AT) (AT(a) + (AT(b) + scalar * AT(c)))

ELEMENTWISE(stream_copy, c, COPY, STREAM)
ELEMENTWISE(stream_mul, b, MUL, STREAM)
ELEMENTWISE(stream_add, c, ADD, STREAM)
ELEMENTWISE(stream_triad, a, TRIAD, STREAM)

#if NSTREAM_ABREAST || STREAMS == 1 || WORK_GROUP > 1
ELEMENTWISE(stream_nstream, a, NSTREAM, KEEP)
#else
// A group's runs as one, in vectors of the compiler's choice.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void stream_nstream(global REAL *restrict a, global REAL *restrict b, global REAL *restrict c,
                    const REAL scalar, const ulong size NUMA_QUEUE) {
    FOR_EACH_PIECE(piece) {
        const size_t share = STREAMS * RUN * WIDTH, begin = piece * share;
        const size_t end = piece + 1 == PIECES ? size : begin + share;
        for (size_t i = begin; i < end; i++) a[i] = NSTREAM(ELEMENT_OF);
    }
}
#endif

// The arrays are read as DOT_UNROLL streams far apart, each of which a CPU prefetches on its own. No
// accumulator takes more than DOT_CHAIN terms, which keeps an f32 sum within 1e-5 at any size, so a group
// that is to do more sums DOT_BATCHES such batches.
#define BATCH (DOT_CHAIN * DOT_GROUP)
#define ACCUMULATE(WHERE)                                                  \
    for (int link = 0; link < DOT_CHAIN; link++)                           \
        UNROLLED (int u = 0; u < DOT_UNROLL; u++) {                        \
            const size_t i = start + link * DOT_GROUP + u * apart;         \
            if (WHERE) chains[u] += VECTOR_OF(a) * VECTOR_OF(b);           \
        }

kernel __attribute__((reqd_work_group_size(DOT_GROUP, 1, 1)))
void stream_dot(global const REAL *restrict a, global const REAL *restrict b, global REAL *restrict partial,
                const ulong size, local REAL *sums NUMA_QUEUE) {
    const size_t id = get_local_id(0), vectors = size / WIDTH;
    FOR_EACH_PIECE(piece) {
#ifdef NODES
        // A piece's streams must all lie on its own node.
        const size_t apart = DOT_BATCHES * BATCH, first = piece * DOT_UNROLL * apart + id;
#else
        const size_t apart = PIECES * (DOT_BATCHES * BATCH), first = piece * (DOT_BATCHES * BATCH) + id;
#endif
        vector total = 0;
        for (int batch = 0; batch < DOT_BATCHES; batch++) {
            const size_t start = first + batch * BATCH;
            vector chains[DOT_UNROLL];
            UNROLLED (int u = 0; u < DOT_UNROLL; u++) chains[u] = 0;
            if (start + BATCH - DOT_GROUP + (DOT_UNROLL - 1) * apart < vectors) {
                UNROLLED_BY(4) ACCUMULATE(true)
            } else {
                ACCUMULATE(i < vectors)
            }
            UNROLLED (int u = 1; u < DOT_UNROLL; u++) chains[0] += chains[u];
            total = batch ? total + chains[0] : chains[0];
        }
        REAL lanes[WIDTH], sum = 0;
        STORE(total, lanes);
        UNROLLED (int lane = 0; lane < WIDTH; lane++) sum += lanes[lane];
        if (first == 0)
            for (size_t i = vectors * WIDTH; i < size; i++) sum += a[i] * b[i];

#if DOT_GROUP > 1
        sums[id] = sum;
        for (uint reach = DOT_GROUP / 2; reach > 0; reach /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (id < reach) sums[id] += sums[id + reach];
        }
        sum = sums[id];
#endif
        if (id == 0) partial[piece] = sum;
    }
}
