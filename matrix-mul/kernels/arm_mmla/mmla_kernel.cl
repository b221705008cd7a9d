// The micro-kernel on Arm's smmla and bfmmla; follows cpu_words.cl. An instruction takes two words from each of two rows of
// the band and two of the strip, and adds their 2 x 2 products. `pair_rows` has put the operands in that order.
//
// So for an even row, sums[row][v] has the first two columns of that row and the next, and sums[row + 1][v] the other two.

#define BEGIN_TASK()
#define END_TASK()

#if EMULATED
// By the pseudocode of SMMLA and BFMMLA in the Arm Architecture Reference Manual, but for the latter's rounding to odd.
INLINE Sums multiply_add(const Sums sums, const Words n, const Words m) {
    const int depth = 2 * WORD_ENTRIES;
    const Input *of_n = (const Input *)&n, *of_m = (const Input *)&m;
    Sum d[4];
    vstore4(sums, 0, d);
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            for (int k = 0; k < depth; k++) d[2 * i + j] += widen(of_n[depth * i + k]) * widen(of_m[depth * j + k]);
    return vload4(0, d);
}
#else
INLINE Sums multiply_add(Sums sums, const Words n, const Words m) {
#if FORMAT == INT8
    ARM_INSTRUCTION("0x4e80a400", sums, n, m);
#else
    ARM_INSTRUCTION("0x6e40ec00", sums, n, m);
#endif
    return sums;
}
#endif

// Sums on their way, between `start_sums` and `end_sums`. Those put them into `totals`, or add them to it.
typedef struct {
    Sums sums[ROWS][VECTORS];
} Running;

INLINE void start_sums(Running *running, local const Sums *totals, const bool adds) {
    UNROLLED (int e = 0; e < ROWS * VECTORS; e++) running->sums[e / VECTORS][e % VECTORS] = 0;
}

INLINE void add_block(Running *running, const Band band, STRIP_SPACE const Words *strip, const int words,
                      global const Input *next, const uint k) {
    for (size_t line = 0; line < words; line += 16) {
        FETCH_NEXT(next, k, line);
        UNROLLED_BY(1) for (size_t word = line; word < line + 16; word += 2) {
            Words of_band[ROWS / 2];
            UNROLLED (int row = 0; row < ROWS; row += 2) of_band[row / 2] = band.copy[(row + word / 2 % 2) * (BAND_PITCH / WIDTH) + word / WIDTH];
            UNROLLED (int pair = 0; pair < 2 * VECTORS; pair++) {
                const Words of_strip = strip[word * VECTORS + pair];
                UNROLLED (int row = 0; row < ROWS; row += 2) {
                    Sums *sums = &running->sums[row + pair / VECTORS][pair % VECTORS];
                    *sums = multiply_add(*sums, of_band[row / 2], of_strip);
                }
            }
        }
    }
}

INLINE void end_sums(const Running *running, local Sums *totals, const bool adds) {
    UNROLLED (int e = 0; e < ROWS * VECTORS; e++) {
        const int row = e / VECTORS;
        const Sums left = running->sums[row / 2 * 2][e % VECTORS], right = running->sums[row / 2 * 2 + 1][e % VECTORS];
        totals[e] = (adds ? totals[e] : (Sums)0) + (row % 2 ? (Sums)(left.hi, right.hi) : (Sums)(left.lo, right.lo));
    }
}
