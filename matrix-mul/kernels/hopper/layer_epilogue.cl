// A warp hands its strip of sums to an epilogue; follows layer_tiles.cl and epilogue.cl. The sums are rounded to bf16 and pass
// through a box of local memory, 64 columns at a time. A lane then has one chunk in each of four rows.

#define STRIP_BOXES ((TILE_N + 63) / 64)
#define EACH_TURN UNROLLED (int turn = 0; turn < 4; turn++)
#define TURN_ROW (4 * turn + LANE / 8)
#define BOX_COLUMN(number) (64 * (number) + LANE % 8 * 8)

INLINE float sum_of_eight_lanes(float sum) {
    UNROLLED (int bit = 1; bit < 8; bit *= 2) {
        float other;
        asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(sum), "r"(bit));
        sum += other;
    }
    return sum;
}

INLINE void total_rows(float *totals, EPILOGUE_PARAMETERS, const uint top) {
    EACH_TURN totals[turn] = row_share(EPILOGUE_ARGUMENTS, min(top + TURN_ROW, M - 1u), LANE % 8, 8);
    EACH_TURN totals[turn] = sum_of_eight_lanes(totals[turn]);
}

// Where the last tiles overlap, only the one whose `own` place it is may finish a chunk.
INLINE void finish_strip(EPILOGUE_PARAMETERS, const Sum *sums, const float *row_totals, const uint box, const uint top, const uint left,
                         const WorkTile own) {
    Fetched fetched[2][4];
    uint pairs[STRIP_SUMS / 2];
    float tile_totals[4] = {0, 0, 0, 0};
    UNROLLED (int i = 0; i < STRIP_SUMS / 2; i++) pairs[i] = narrow_pair(sums[2 * i], sums[2 * i + 1]);
    UNROLLED (int number = -1; number < STRIP_BOXES; number++) {
        if (number + 1 < STRIP_BOXES)
            EACH_TURN fetched[(number + 1) % 2][turn] = fetch(EPILOGUE_ARGUMENTS, min(top + TURN_ROW, M - 1u), min(left + BOX_COLUMN(number + 1), N - 8u));
        if (number < 0) continue;
        join_warp();
        UNROLLED (int j = 0; j < 4 && 64 * number + 16 * j < TILE_N; j++) store_sixteen_columns(box, j, pairs + 16 * number + 4 * j);
        join_warp();
        uint chunks[4][4];
        EACH_TURN asm volatile("ld.shared.v4.b32 {%0,%1,%2,%3}, [%4];"
                               : "=r"(chunks[turn][0]), "=r"(chunks[turn][1]), "=r"(chunks[turn][2]), "=r"(chunks[turn][3])
                               : "r"(box + TURN_ROW * K_TILE_BYTES + (LANE % 8 ^ TURN_ROW % 8) * 16) : "memory");
        EACH_TURN {
            const uint row = top + TURN_ROW, column = left + BOX_COLUMN(number);
            const bool has_row = M % TILE_M == 0 || (row >= own.row && row < M);
            const bool has_column = BOX_COLUMN(number) < TILE_N && (N % TILE_N == 0 || (column >= own.column && column < N));
            const float8 eight = widen_chunk((uint4)(chunks[turn][0], chunks[turn][1], chunks[turn][2], chunks[turn][3]));
            if (has_row && has_column) tile_totals[turn] += finish(EPILOGUE_ARGUMENTS, row, column, eight, row_totals[turn], fetched[number % 2][turn]);
        }
    }
    if (TOTALS_TILES) EACH_TURN {
        const uint row = top + TURN_ROW;
        const float total = sum_of_eight_lanes(tile_totals[turn]);
        if (LANE % 8 == 0 && row >= own.row && row < M) finish_tile(EPILOGUE_ARGUMENTS, row, own.column / TILE_N, total);
    }
}
