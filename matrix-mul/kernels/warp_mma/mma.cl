// mma.sync on 16 * BLOCKS rows of A and STRIP_N of B, which lie in local memory in k-tiles whose rows have 64 bytes; follows
// layer_tiles.cl. Every format has its operands' bytes in the same places.

#define K_TILE_BYTES 64
#define WARPS_N (TILE_N / STRIP_N)
#define GROUP (32 * WARPS_N * (TILE_M / 16 / BLOCKS))

#if FORMAT == BF16
#define INSTRUCTION "m16n8k16.row.col.f32.bf16.bf16.f32"
#elif FORMAT == F16
#define INSTRUCTION "m16n8k16.row.col.f32.f16.f16.f32"
#elif FORMAT == FP8
#define INSTRUCTION "m16n8k32.row.col.f32.e4m3.e4m3.f32"
#elif FORMAT == INT8
#define INSTRUCTION "m16n8k32.row.col.s32.s8.s8.s32"
#else
#define INSTRUCTION "m16n8k8.row.col.f32.tf32.tf32.f32"
#endif

// Where 16 bytes of a row lie. Eight rows of one chunk fall in different banks.
INLINE uint slot(const uint row, const uint chunk) { return row * K_TILE_BYTES + (chunk ^ row / 2 % 4) * 16; }

INLINE void read_fragments(uint *to, const uint address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(address) : "memory");
}

INLINE void multiply_add(Sum *sums, const uint *a, const uint *b) {
    asm volatile("mma.sync.aligned." INSTRUCTION " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : IN_PLACE(sums[0]), IN_PLACE(sums[1]), IN_PLACE(sums[2]), IN_PLACE(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// `a` and `b` are the addresses of the warp's first rows.
INLINE void multiply_k_tile(Sum sums[BLOCKS][STRIP_SUMS], const uint a, const uint b) {
    uint of_b[STRIP_N / 8][4];
    UNROLLED (int j = 0; j < STRIP_N / 8; j++) read_fragments(of_b[j], b + 8 * j * K_TILE_BYTES + slot(LANE % 8, LANE / 8));
    UNROLLED (int block = 0; block < BLOCKS; block++) {
        uint of_a[2][4];
        UNROLLED (int slice = 0; slice < 2; slice++)
            read_fragments(of_a[slice], a + 16 * block * K_TILE_BYTES + slot(LANE % 16, 2 * slice + LANE / 16));
#if FORMAT == FP8
        // fp8's sums keep only about 14 bits, so they move to ordinary registers after every k-tile.
        UNROLLED (int j = 0; j < STRIP_N / 8; j++) {
            Sum partial[4] = {0, 0, 0, 0};
            UNROLLED (int slice = 0; slice < 2; slice++) multiply_add(partial, of_a[slice], of_b[j] + 2 * slice);
            UNROLLED (int e = 0; e < 4; e++) sums[block][4 * j + e] += partial[e];
        }
#else
        UNROLLED (int slice = 0; slice < 2; slice++)
            UNROLLED (int j = 0; j < STRIP_N / 8; j++) multiply_add(sums[block] + 4 * j, of_a[slice], of_b[j] + 2 * slice);
#endif
    }
}
