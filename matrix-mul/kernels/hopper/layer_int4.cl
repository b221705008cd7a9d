// Rounds weights of int4 to bf16 on their way into a stage; follows layer_tiles.cl and int4_pairs.cl. A warpgroup's warps take the
// tiles of 16 rows by turns, and a lane has one block of one row.

#define BLOCKS_OF_ROW (K / INT4_BLOCK)
#define STEP_BLOCKS (2 * K_TILES)
#define TURNS ((TILE_N + 63) / 64)
#define EACH_BLOCK UNROLLED (int k_tile = 0; k_tile < K_TILES; k_tile++) UNROLLED (int turn = 0; turn < TURNS; turn++) if (has_turn(turn))

typedef struct {
    uint words[4];
    ushort scale;
} Packed;

// This lane's first row in a tile of C.
INLINE uint first_row_of_lane(void) { return (uint)get_local_id(0) % 128 / 32 * INT4_TILE + LANE % INT4_TILE; }

INLINE bool has_turn(const int turn) { return 64 * turn + 64 <= TILE_N || 64 * turn + first_row_of_lane() < TILE_N; }

// Past k, zeros of A multiply the last block again.
INLINE void load_block(Packed *packed, global const uint *b, const uint column, const uint step, const int k_tile, const int turn) {
    uint row = column + first_row_of_lane(), block = step * STEP_BLOCKS + LANE / INT4_TILE;
    size_t further = BLOCK_INDEX(64 * turn, 2 * k_tile, K);
    if (N < TILE_N || BLOCKS_OF_ROW % STEP_BLOCKS)
        row = min(row + 64 * turn, N - 1u), block = min(block + 2 * k_tile, BLOCKS_OF_ROW - 1u), further = 0;
    global const uint *words = b + WORD_INDEX(row, block, 0, K) + 4 * INT4_TILE * further;
    global const ushort *scale = (global const ushort *)b + SCALE_INDEX(row, block, K, N) + INT4_TILE * further;
    UNROLLED (int word = 0; word < 4; word++) asm volatile("ld.global.nc.b32 %0, [%1];" : "=r"(packed->words[word]) : "l"(words + INT4_TILE * word));
    asm volatile("ld.global.nc.b16 %0, [%1];" : "=h"(packed->scale) : "l"(scale));
}

// Eight work-items share a tile of 16 rows. In each k-tile, four of them take a line of its words, and one its scales.
INLINE void prefetch_step(global const uint *b, const uint column, const uint step) {
    const uint item = (uint)get_local_id(0) % 128, row = min(column + item / 8 * INT4_TILE, N - 1u) / INT4_TILE * INT4_TILE, block = step * STEP_BLOCKS;
    const bool takes_words = item % 8 < 4;
    global const uint *from = b + (takes_words ? WORD_INDEX(row, block, item % 8 * 2, K) : SCALE_INDEX(row, block, K, N) / 2);
    UNROLLED (int k_tile = 0; k_tile < K_TILES; k_tile++)
        if (item / 8 * INT4_TILE < TILE_N && item % 8 <= 4 && block + 2 * k_tile + 1 < BLOCKS_OF_ROW)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(from + k_tile * (takes_words ? 8 * INT4_TILE : INT4_TILE)));
}

// A scale is split into two numbers of bf16. An entry times the smaller is exact, so the second multiply-add rounds only once.
INLINE void unpack_block(const Packed *packed, const uint k_tile_at, const int turn) {
    float scale;
    asm("cvt.f32.f16 %0, %1;" : "=f"(scale) : "h"(packed->scale));
    const uint high = as_uint(64 * scale) & 0xffff0000u, low = as_uint(64 * scale - as_float(high));
    const uint highs = high | high >> 16, lows = low | low >> 16, row_at = k_tile_at + (first_row_of_lane() + 64 * turn) * K_TILE_BYTES;
    UNROLLED (int word = 0; word < 4; word++) {
        uint pairs[4];
        UNROLLED (int pair = 0; pair < 4; pair++)
            asm("{ .reg .b32 part; mul.rn.bf16x2 part, %1, %3; fma.rn.bf16x2 %0, %1, %2, part; }"
                : "=r"(pairs[pair]) : "r"(unscaled_pair(packed->words[word], pair)), "r"(highs), "r"(lows));
        asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(row_at + ((LANE / INT4_TILE * 4 + word) ^ LANE % 8) * 16),
                     "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]) : "memory");
    }
}
