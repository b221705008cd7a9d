// The header for NVIDIA's mma.sync; follows ptx_mma.cl or its model. A block is two halves of 16 x 8. In each, a lane has two
// neighbours in row lane / 4, and the two that lie eight rows below.

#define BLOCK_M 16
#define BLOCK_N 16
#define STEP_BYTES (FORMAT == FP8 ? 64 : 32)
#define SUMS 8
#define SUM_ROW(sum) (LANE / 4 + (sum) / 2 % 2 * 8)
#define SUM_COLUMN(sum) ((sum) / 4 * 8 + LANE % 4 * 2 + (sum) % 2)
#undef IN_LANE_ORDER
#define IN_LANE_ORDER(column) ((column) / 8 * 8 + (column) % 2 * 4 + (column) % 8 / 2)

typedef struct {
    Sum at[SUMS];
} Block;

// A register is a lane's share of one chunk of eight rows.
typedef struct {
    uint at[STEP_BYTES / 8];
} FragmentA;
typedef FragmentA FragmentB;

INLINE FragmentA read_pairs(const Exchange exchange, local const uint4 *rows, const uint row, const uint chunk) {
    FragmentA fragment;
    UNROLLED (int pair = 0; pair < STEP_BYTES / 32; pair++) ldmatrix_x4(exchange, fragment.at + 4 * pair, rows + SLOT(row, chunk + 2 * pair));
    return fragment;
}

// The upper and the lower rows of one chunk, and then those of the next.
INLINE FragmentA read_a(const Exchange exchange, local const uint4 *rows, const int step) {
    return read_pairs(exchange, rows, LANE % 16, FIRST_CHUNK(step) + LANE / 16);
}

// Both chunks of the left half, and then those of the right.
INLINE FragmentB read_b(const Exchange exchange, local const uint4 *rows, const int step) {
    return read_pairs(exchange, rows, LANE / 16 * 8 + LANE % 8, FIRST_CHUNK(step) + LANE / 8 % 2);
}

INLINE void multiply_add(const Exchange exchange, Block *block, const FragmentA a, const FragmentB b) {
#if INSTRUCTIONS == TURING
    // An instruction takes one chunk, and in int8 only eight rows.
    UNROLLED (int chunk = 0; chunk < 2; chunk++)
        UNROLLED (int first = 0; first < SUMS; first += FORMAT == INT8 ? 2 : 4)
            mma_sync(exchange, block->at + first, a.at + 2 * chunk + first / 2 % 2, b.at + first / 4 * 2 + chunk);
#elif FORMAT == FP8
    // fp8's sums keep only about 14 bits, so they move to ordinary registers after every step.
    UNROLLED (int side = 0; side < 2; side++) {
        Sum partial[4] = {0, 0, 0, 0};
        UNROLLED (int pair = 0; pair < 2; pair++) mma_sync(exchange, partial, a.at + 4 * pair, b.at + 4 * pair + 2 * side);
        UNROLLED (int sum = 0; sum < 4; sum++) block->at[4 * side + sum] += partial[sum];
    }
#else
    UNROLLED (int side = 0; side < 2; side++) mma_sync(exchange, block->at + 4 * side, a.at, b.at + 2 * side);
#endif
}
