// The micro-kernel on vector instructions; follows cpu_words.cl. ROWS x VECTORS vectors of sums stay in registers. For
// each word of k it loads VECTORS vectors of the strip, and broadcasts one word of each of the band's rows.

#define BEGIN_TASK()
#define END_TASK()

// Sums on their way, between `start_sums` and `end_sums`. Those put them into `totals`, or add them to it.
typedef struct {
    Partial sums[ROWS][VECTORS];
} Running;

INLINE void start_sums(Running *running, local const Sums *totals, const bool adds) {
    UNROLLED (int e = 0; e < ROWS * VECTORS; e++) running->sums[e / VECTORS][e % VECTORS] = 0;
}

INLINE void add_block(Running *running, const Band band, STRIP_SPACE const Words *strip, const int words,
                      global const Input *next, const uint k) {
    Partial(*sums)[VECTORS] = running->sums;
    UNROLLED (int e = 0; OFFSET && e < ROWS * VECTORS; e++)
        sums[e / VECTORS][e % VECTORS] += *(STRIP_SPACE const Partial *)(strip + BLOCK_K * VECTORS + e % VECTORS);
    for (size_t line = 0; line < words; line += 16) {
        FETCH_NEXT(next, k, line);
        UNROLLED_BY(4) for (size_t word = line; word < line + 16; word++) {
            Words of_strip[VECTORS];
            UNROLLED (int v = 0; v < VECTORS; v++) {
                of_strip[v] = strip[word * VECTORS + v];
                // At 512 bits the strip is read faster than the hardware fetches it from L2.
                if (STRIP_AHEAD) FETCH_AHEAD(strip + (word + 8) * VECTORS + v, 3);
            }
            UNROLLED (int row = 0; row < ROWS; row++) {
                const Words of_band = ((const uint *)band.copy)[row * BAND_PITCH + word];
                UNROLLED (int v = 0; v < VECTORS; v++) sums[row][v] = accumulate(sums[row][v], of_band, of_strip[v]);
            }
        }
    }
}

INLINE void end_sums(const Running *running, local Sums *totals, const bool adds) {
    UNROLLED (int e = 0; e < ROWS * VECTORS; e++)
        totals[e] = (adds ? totals[e] : (Sums)0) + WIDE(JOIN(convert_, SUM))(running->sums[e / VECTORS][e % VECTORS]);
}
