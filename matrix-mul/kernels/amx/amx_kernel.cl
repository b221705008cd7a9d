// The micro-kernel on Intel's AMX; follows cpu_words.cl. A tile is 16 rows of 16 words. Tiles 0 to 3 hold the sums of
// 32 rows by one or two vectors, 4 and 5 the band's words, and 6 and 7 the strip's.

#if FORMAT == BF16
#define INSTRUCTION "tdpbf16ps"
#else
#define INSTRUCTION "tdpbssd"
#endif
#define MOVE_TILE(text, address, pitch) __asm__ volatile(text ::"r"((size_t)(address)), "r"((size_t)(pitch)) : "memory")
#define LOAD_TILE(tile, address, pitch) MOVE_TILE("tileloadd (%0,%1), %%tmm" #tile, address, pitch)
// The strip is used once for each band, and should not push the band out of the L1 cache.
#define STREAM_TILE(tile, address, pitch) MOVE_TILE("tileloaddt1 (%0,%1), %%tmm" #tile, address, pitch)
#define STORE_TILE(tile, address, pitch) MOVE_TILE("tilestored %%tmm" #tile ", (%0,%1)", address, pitch)
#define ZERO_TILE(tile, address, pitch) __asm__ volatile("tilezero %%tmm" #tile ::)
#define MULTIPLY(sums, band, strip) __asm__ volatile(INSTRUCTION " %%tmm" #strip ", %%tmm" #band ", %%tmm" #sums ::)
#define EACH_SUM_TILE(DO)                                       \
    DO(0, totals, 64 * VECTORS);                                \
    if (VECTORS == 2) DO(1, totals + 1, 64 * VECTORS);          \
    DO(2, totals + 16 * VECTORS, 64 * VECTORS);                 \
    if (VECTORS == 2) DO(3, totals + 16 * VECTORS + 1, 64 * VECTORS)

// Palette 1; then each tile's bytes in a row, and its rows.
#define BEGIN_TASK()                                                                                             \
    const uint16 shapes = (uint16)(1, 0, 0, 0, (uint4)0x00400040, (uint4)0, 0x10101010, 0x10101010, 0, 0);       \
    __asm__ volatile("ldtilecfg %0" ::"m"(shapes))
#define END_TASK() __asm__ volatile("tilerelease" ::)

// Sums stay in their tiles between `start_sums` and `end_sums`. Those put them into `totals`, or add them to it.
typedef int Running;

INLINE void start_sums(Running *running, local const Sums *totals, const bool adds) {
    if (adds) {
        EACH_SUM_TILE(LOAD_TILE);
    } else {
        EACH_SUM_TILE(ZERO_TILE);
    }
}

INLINE void add_block(Running *running, const Band band, STRIP_SPACE const Words *strip, const int words,
                      global const Input *next, const uint k) {
    const size_t first = band.in_place ? (size_t)band.in_place : (size_t)band.copy, pitch = band.in_place ? k * sizeof(Input) : 4 * BAND_PITCH;
    for (size_t word = 0; word < words; word += 16) {
        FETCH_NEXT(next, k, word);
        LOAD_TILE(4, first + 4 * word, pitch);
        STREAM_TILE(6, strip + word * VECTORS, 64 * VECTORS);
        MULTIPLY(0, 4, 6);
        if (VECTORS == 2) {
            STREAM_TILE(7, strip + word * VECTORS + 1, 64 * VECTORS);
            MULTIPLY(1, 4, 7);
        }
        LOAD_TILE(5, first + 16 * pitch + 4 * word, pitch);
        MULTIPLY(2, 5, 6);
        if (VECTORS == 2) MULTIPLY(3, 5, 7);
    }
}

INLINE void end_sums(const Running *running, local Sums *totals, const bool adds) {
    EACH_SUM_TILE(STORE_TILE);
}
