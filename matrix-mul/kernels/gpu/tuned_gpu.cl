// Plain-f32 product for GPUs. A work-group owns TILE_M x TILE_N of C, a work-item ITEM_M x ITEM_N of
// that, and tiles of A and B pass through a pipeline of STAGES stages in local memory.
//
// TILE_M, TILE_N   multiples of the warp tile: (32 / LANES_N * ITEM_M) x (LANES_N * ITEM_N)
// TILE_K           a multiple of 4 and of 2 * SLICES
// ITEM_M, ITEM_N   multiples of 4
// SLICES           sliced-k: so many slices of a group each take a share of every tile's k
// PACK_A           A was transposed by `transpose_a`
// A_QUADS, B_QUADS the matrix's rows are 16-byte aligned
// WHOLE_K          k is a multiple of TILE_K

#define LANES_M (32 / LANES_N)
#define SLICE_ITEMS ((TILE_M / ITEM_M) * (TILE_N / ITEM_N))
#define GROUP (SLICE_ITEMS * SLICES)
#define WARPS_N (TILE_N / ITEM_N / LANES_N)
#define QUADS_M (ITEM_M / 4)
#define QUADS_N (ITEM_N / 4)
#define SLICE_K (TILE_K / SLICES)
// The padding spreads the transposing stores over the banks.
#define A_PITCH (TILE_M + (PACK_A ? 0 : 4))
#define A_FLOATS (TILE_K * A_PITCH)
#define STAGE_FLOATS (A_FLOATS + TILE_K * TILE_N)
#define MERGE_FLOATS (SLICES > 1 ? GROUP * 4 * ITEM_N : 0)
#define LOCAL_FLOATS (STAGES * STAGE_FLOATS > MERGE_FLOATS ? STAGES * STAGE_FLOATS : MERGE_FLOATS)

#define A_UNIT (A_QUADS ? 4 : 1)
#define B_UNIT (B_QUADS ? 4 : 1)
#define A_ACROSS ((PACK_A ? TILE_M : TILE_K) / A_UNIT)
#define B_ACROSS (TILE_N / B_UNIT)
#define A_UNITS (TILE_M * TILE_K / A_UNIT)
#define B_UNITS (TILE_N * TILE_K / B_UNIT)
#define A_LOADS ((A_UNITS + GROUP - 1) / GROUP)
#define B_LOADS ((B_UNITS + GROUP - 1) / GROUP)
// A branch round the loads past the end of k is 4% quicker on regular shapes, and 4% slower on the rest.
#define BRANCHES (WHOLE_K && B_QUADS)

INLINE float4 load_unit(global const float *from, const int unit, const bool inside) {
    if (!inside) return (float4)(0.0f);
    return unit == 4 ? *(global const float4 *)from : (float4)(*from);
}

// Where a work-item's loads come from and go to, and the values on their way.
typedef struct {
    global const float *a[A_LOADS];
    global const float *b[B_LOADS];
    float4 a_held[A_LOADS];
    float4 b_held[B_LOADS];
    uint fetched;
} Loader;

#define UNIT(load) (id + (load) * GROUP)
#define A_DEPTH(load) (PACK_A ? UNIT(load) / A_ACROSS : UNIT(load) % A_ACROSS * A_UNIT)
#define A_ROW(load) (PACK_A ? UNIT(load) % A_ACROSS * A_UNIT : UNIT(load) / A_ACROSS)
#define B_DEPTH(load) (UNIT(load) / B_ACROSS)
#define B_COLUMN(load) (UNIT(load) % B_ACROSS * B_UNIT)
#define A_HAS(load) (A_UNITS % GROUP == 0 || UNIT(load) < A_UNITS)
#define B_HAS(load) (B_UNITS % GROUP == 0 || UNIT(load) < B_UNITS)
#define A_SLOT(load) (stage + A_DEPTH(load) * A_PITCH + A_ROW(load))
#define B_SLOT(load) (stage + A_FLOATS + B_DEPTH(load) * TILE_N + B_COLUMN(load))

// Loads the next tile into registers, which has `length` values of k; the rest of it reads as zero.
INLINE void fetch(Loader *loader, const uint id, const bool wanted, const uint length,
                  const size_t a_stride, const size_t b_stride) {
    if (BRANCHES && !wanted) return;
    // Intel's compiler crashes on pointers that advance in the loop.
    const size_t done = loader->fetched;
    loader->fetched += length;
    UNROLLED (int i = 0; i < A_LOADS; i++) {
        if (!A_HAS(i)) continue;
        const bool inside = length == TILE_K || A_DEPTH(i) < length;
        loader->a_held[i] = load_unit(loader->a[i] + done * a_stride, A_UNIT, inside && wanted);
    }
    UNROLLED (int i = 0; i < B_LOADS; i++) {
        if (!B_HAS(i)) continue;
        const bool inside = length == TILE_K || B_DEPTH(i) < length;
        loader->b_held[i] = load_unit(loader->b[i] + done * b_stride, B_UNIT, inside && wanted);
    }
}

// Puts what `fetch` left in registers into local memory.
INLINE void stash(const Loader *loader, local float *stage, const uint id, const bool wanted) {
    if (BRANCHES && !wanted) return;
    UNROLLED (int i = 0; i < A_LOADS; i++) {
        if (!A_HAS(i)) continue;
        const float4 held = loader->a_held[i];
        local float *slot = A_SLOT(i);
        if (PACK_A) {
            *(local float4 *)slot = held;
        } else {
            slot[0] = held.x;
            if (A_QUADS) slot[A_PITCH] = held.y, slot[2 * A_PITCH] = held.z, slot[3 * A_PITCH] = held.w;
        }
    }
    UNROLLED (int i = 0; i < B_LOADS; i++) {
        if (!B_HAS(i)) continue;
        if (B_QUADS) *(local float4 *)B_SLOT(i) = loader->b_held[i];
        else *B_SLOT(i) = loader->b_held[i].x;
    }
}

INLINE void read_quads(float *to, local const float *from, const int quads, const int lanes) {
    UNROLLED (int q = 0; q < quads; q++) {
        const float4 quad = ((local const float4 *)from)[q * lanes];
        to[4 * q] = quad.x, to[4 * q + 1] = quad.y, to[4 * q + 2] = quad.z, to[4 * q + 3] = quad.w;
    }
}

INLINE void write_quad(global float *c, const uint m, const uint n, const uint row, const uint column,
                       const float4 quad) {
    if (row >= m || column >= n) return;
    global float *to = c + (size_t)row * n + column;
    if (B_QUADS) {
        *(global float4 *)to = quad;
        return;
    }
    to[0] = quad.x;
    if (column + 1 < n) to[1] = quad.y;
    if (column + 2 < n) to[2] = quad.z;
    if (column + 3 < n) to[3] = quad.w;
}

// The factor is 1, which no compiler can know. Stored as they are, the sums would have to lie in aligned fours of registers all
// through the loop, whose banks then clash with the operands'.
#define SUM_QUAD(i, q) \
    ((float)(uint)get_num_groups(1) * (float4)(sum[i][4 * (q)], sum[i][4 * (q) + 1], sum[i][4 * (q) + 2], sum[i][4 * (q) + 3]))

// Dimension 2 splits k, in depths of `split_depth`; each split writes a matrix of its own for `reduce_splits`.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(global const float *restrict a, global const float *restrict b, global float *restrict c,
          const uint m, const uint k, const uint n, const uint split_depth) {
    local float4 storage[LOCAL_FLOATS / 4];
    local float *pipeline = (local float *)storage;

    const uint id = get_local_id(0) % GROUP;
    const uint own_slice = id / SLICE_ITEMS, member = id % SLICE_ITEMS;
    const uint warp = member / 32, lane = member % 32;
    const uint item_row = warp / WARPS_N * (LANES_M * ITEM_M) + lane / LANES_N * 4;
    const uint item_column = warp % WARPS_N * (LANES_N * ITEM_N) + lane % LANES_N * 4;
    const uint tiles_n = (n + TILE_N - 1) / TILE_N;
    const uint tile_row = (uint)get_group_id(0) / tiles_n * TILE_M;
    const uint tile_column = (uint)get_group_id(0) % tiles_n * TILE_N;
    const uint first_k = get_group_id(2) * split_depth;
    const uint packed_m = (m + 3) / 4 * 4;
    const size_t a_stride = PACK_A ? packed_m : 1;
    c += get_group_id(2) * (size_t)m * n;

    // Rows and columns past the edge repeat the last one; their sums are never written.
    Loader loader;
    loader.fetched = 0;
    UNROLLED (int i = 0; i < A_LOADS; i++)
        loader.a[i] = PACK_A ? a + (size_t)(first_k + A_DEPTH(i)) * packed_m + min(tile_row + A_ROW(i), packed_m - 4)
                             : a + (size_t)min(tile_row + A_ROW(i), m - 1) * k + first_k + A_DEPTH(i);
    UNROLLED (int i = 0; i < B_LOADS; i++)
        loader.b[i] = b + (size_t)(first_k + B_DEPTH(i)) * n + min(tile_column + B_COLUMN(i), n - B_UNIT);

    // The short tile goes first, so that the loop has no edge to test for.
    const int depth = min(split_depth, k - first_k), first_length = WHOLE_K ? TILE_K : (depth - 1) % TILE_K + 1;
    UNROLLED (int s = 0; s < STAGES - 1; s++) {
        fetch(&loader, id, s * TILE_K < depth, s ? TILE_K : first_length, a_stride, n);
        stash(&loader, pipeline + s * STAGE_FLOATS, id, s * TILE_K < depth);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum[ITEM_M][ITEM_N], a_fragment[2][ITEM_M], b_fragment[2][ITEM_N];
    UNROLLED (int i = 0; i < ITEM_M; i++)
        UNROLLED (int j = 0; j < ITEM_N; j++) sum[i][j] = 0.0f;
    local const float *a_read = pipeline + own_slice * SLICE_K * A_PITCH + item_row;
    local const float *b_read = pipeline + A_FLOATS + own_slice * SLICE_K * TILE_N + item_column;
    read_quads(a_fragment[0], a_read, QUADS_M, LANES_M);
    read_quads(b_fragment[0], b_read, QUADS_N, LANES_N);

    uint reading = 0, filling = (STAGES - 1) * STAGE_FLOATS;
    _Pragma("unroll 1") for (int left = depth; left > 0; left -= TILE_K) {
        const bool wanted = left > (STAGES - 1) * TILE_K;
        fetch(&loader, id, wanted, TILE_K, a_stride, n);
        UNROLLED (int step = 0; step < SLICE_K; step++) {
            // Changing stage before the last step lets its arithmetic hide the next tile's first reads.
            if (step == SLICE_K - 1) {
                stash(&loader, pipeline + filling, id, wanted);
                barrier(CLK_LOCAL_MEM_FENCE);
                filling = reading;
                reading = reading == (STAGES - 1) * STAGE_FLOATS ? 0 : reading + STAGE_FLOATS;
            }
            const int next = (step + 1) % SLICE_K;
            read_quads(a_fragment[next % 2], a_read + reading + next * A_PITCH, QUADS_M, LANES_M);
            read_quads(b_fragment[next % 2], b_read + reading + next * TILE_N, QUADS_N, LANES_N);
            // Turning back at the end of each row reuses an operand, which spares a register read.
            UNROLLED (int i = 0; i < ITEM_M; i++)
                UNROLLED (int turn = 0; turn < ITEM_N; turn++) {
                    const int j = i % 2 ? ITEM_N - 1 - turn : turn;
                    sum[i][j] = FMA(a_fragment[step % 2][i], b_fragment[step % 2][j], sum[i][j]);
                }
        }
    }

    const uint row = tile_row + item_row, column = tile_column + item_column;
    UNROLLED (int band = 0; band < QUADS_M; band++) {
#if SLICES == 1
        UNROLLED (int e = 0; e < 4 * QUADS_N; e++)
            write_quad(c, m, n, row + band * LANES_M * 4 + e / QUADS_N, column + e % QUADS_N * LANES_N * 4,
                       SUM_QUAD(4 * band + e / QUADS_N, e % QUADS_N));
#else
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED (int e = 0; e < 4 * QUADS_N; e++)
            storage[e * GROUP + id] = SUM_QUAD(4 * band + e / QUADS_N, e % QUADS_N);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint e = own_slice; e < 4 * QUADS_N; e += SLICES) {
            float4 total = 0.0f;
            UNROLLED (int s = 0; s < SLICES; s++) total += storage[e * GROUP + s * SLICE_ITEMS + member];
            write_quad(c, m, n, row + band * LANES_M * 4 + e / QUADS_N, column + e % QUADS_N * LANES_N * 4, total);
        }
#endif
    }
}

kernel void reduce_splits(global const float *restrict workspace, global float *restrict c, const ulong elements,
                      const uint split_count) {
    const size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (i >= elements) return;
    float total = 0.0f;
    for (uint split = 0; split < split_count; split++) total += workspace[split * elements + i];
    c[i] = total;
}

// Writes A as k rows of m, padded with zeros to whole quads. A group moves one 32 x 32 square.
kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void transpose_a(global const float *restrict a, global float *restrict packed, const uint m, const uint k) {
    local float square[32][33];
    const uint packed_m = (m + 3) / 4 * 4, squares_k = (k + 31) / 32;
    const uint row = (uint)get_group_id(0) / squares_k * 32, depth = (uint)get_group_id(0) % squares_k * 32;
    const uint x = get_local_id(0) % 32, y = get_local_id(0) / 32;
    UNROLLED (uint i = 0; i < 32; i += 2)
        square[y + i][x] = row + y + i < m && depth + x < k ? a[(size_t)(row + y + i) * k + depth + x] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED (uint i = 0; i < 32; i += 2)
        if (depth + y + i < k && row + x < packed_m)
            packed[(size_t)(depth + y + i) * packed_m + row + x] = square[x][y + i];
}
