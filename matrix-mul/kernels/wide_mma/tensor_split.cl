// Tensor cores multiply numbers of 11 bits, and f32 has 24. These kernels split every entry x into
// high = round(x) and low = round(x - high). The product is then high*high + high*low + low*high.
//
// Words
//   row     a row of A, or of B transposed
//   panel   128 rows
//   span    128 values of k
//   tile    one span of one panel, which one work-group splits
//   block   64 bytes of each row in a panel, packed as [high, low][4 chunks][128 rows][16 bytes].
//           Eight rows of a chunk are the 128 adjacent bytes that ldmatrix and wgmma read as a unit.
//
// A C of few tiles has SPLITS splits of k, each of SPLIT_SPANS spans. Each then has a C of its own, and `reduce_splits` runs last.
//
// Format
//   The parts are f16 or tf32. f16 runs twice as fast but has a small range, so each tile is scaled by
//   a power of two, and its tiny entries still lose bits. An entry is "small" if it is under 2^-7 of its
//   tile's largest. If over a quarter of any row in any tile is small, the whole product uses tf32.
//
// Why that is enough
//   Let a and b be the largest entries of two tiles. The bits lost from a term are worth under
//   2^-39 ab for each factor. At least half of the terms have no small factor, and so exceed 2^-14 ab.
//   The loss is therefore a few times 2^-25 of |A|.|B|, which is no more than f32's own rounding.

#define PANEL 128
#define SPAN 128
#define BLOCK_CHUNKS 1024
#define LOW_CHUNKS 512
#define WARPS 16

// Each kernel writes only what the others read, so that no launch is spent on clearing it.
typedef struct {
    uint uses_tf32;
    uint f16_is_unfit;
} Format;

// A's panels come first in `packed` and `scales`, then B's.
INLINE uint panels(const uint rows) { return (rows + PANEL - 1) / PANEL; }
INLINE uint spans(const uint k) { return (k + SPAN - 1) / SPAN; }
INLINE uint blocks(const uint k, const bool tf32) { return tf32 ? (k + 15) / 16 : (k + 31) / 32; }
INLINE float power_of_two(const int exponent) { return as_float((127 + exponent) << 23); }

typedef struct {
    global const float *first;
    size_t stride;
    uint panel, row, chunk, first_k;
    bool exists, quads;
} Cursor;

// Gives each of 512 work-items a row and a chunk, so that neighbours read adjacent memory.
INLINE Cursor locate(const uint tile, global const float *a, global const float *b, const uint m, const uint k, const uint n) {
    const uint id = get_local_id(0);
    Cursor at;
    at.panel = tile / spans(k);
    at.first_k = tile % spans(k) * SPAN;
    const bool in_a = at.panel < panels(m);
    at.row = in_a ? id / 32 * 8 + id % 8 : id % PANEL;
    at.chunk = in_a ? id / 8 % 4 : id / PANEL;
    const uint index = (in_a ? at.panel : at.panel - panels(m)) * PANEL + at.row;
    at.exists = index < (in_a ? m : n);
    at.first = in_a ? a + (size_t)index * k : b + index;
    at.stride = in_a ? 1 : n;
    at.quads = in_a && k % 4 == 0;
    return at;
}

INLINE float4 read_four(const Cursor at, const uint depth, const uint k) {
    if (!at.exists || depth >= k) return (float4)(0.0f);
    global const float *from = at.first + depth * at.stride;
    if (at.quads) return *(global const float4 *)from;
    return (float4)(from[0], depth + 1 < k ? from[at.stride] : 0.0f, depth + 2 < k ? from[2 * at.stride] : 0.0f,
                    depth + 3 < k ? from[3 * at.stride] : 0.0f);
}

INLINE global uint4 *chunk_slot(global uint4 *packed, const Cursor at, const uint block, const uint block_count) {
    return packed + ((size_t)at.panel * block_count + block) * BLOCK_CHUNKS + at.chunk * PANEL + at.row;
}

INLINE float8 read_eight(const Cursor at, const uint depth, const uint k) {
    return (float8)(read_four(at, depth, k), read_four(at, depth + 4, k));
}

INLINE float largest_of(const float8 values) {
    const float4 four = fmax(fabs(values.lo), fabs(values.hi));
    return fmax(fmax(four.x, four.y), fmax(four.z, four.w));
}

INLINE uint count_below(const float8 values, const float limit) {
    const int4 count = (fabs(values.lo) < limit) + (fabs(values.hi) < limit);
    return -(count.x + count.y + count.z + count.w);
}

INLINE float largest_in_group(const float own, local uint *by_warp) {
    uint bits;
    asm volatile("redux.sync.max.u32 %0, %1, -1;" : "=r"(bits) : "r"(as_uint(own)));
    if (get_local_id(0) % 32 == 0) by_warp[get_local_id(0) / 32] = bits;
    barrier(CLK_LOCAL_MEM_FENCE);
    asm volatile("redux.sync.max.u32 %0, %1, -1;" : "=r"(bits) : "r"(by_warp[get_local_id(0) % WARPS]));
    return as_float(bits);
}

// Returns two values' high halves in x and their low halves in y.
INLINE uint2 split_pair(const float2 pair) {
    uint high, low;
    float first, second;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(high) : "f"(pair.y), "f"(pair.x));
    asm("{ .reg .b16 x, y; mov.b32 {x, y}, %2; cvt.f32.f16 %0, x; cvt.f32.f16 %1, y; }"
        : "=f"(first), "=f"(second) : "r"(high));
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(low) : "f"(pair.y - second), "f"(pair.x - first));
    return (uint2)(high, low);
}

kernel __attribute__((reqd_work_group_size(512, 1, 1)))
void split_f16(global const float *restrict a, global const float *restrict b, global uint4 *restrict packed,
               global float *restrict scales, global Format *format, const uint m, const uint k, const uint n) {
    local uint by_warp[WARPS], small_by_chunk[4][PANEL];
    // Once one tile has ruled out f16, the rest would be split in vain. A barrier does not wait for a warp that has left.
    if (*(volatile global uint *)&format->f16_is_unfit) return;
    const Cursor at = locate(get_group_id(0), a, b, m, k, n);
    // A short last span is judged with the one before it, or a single small entry could rule out f16.
    const uint length = min((uint)SPAN, k - at.first_k), borrowed = length < SPAN && at.first_k ? SPAN : 0;
    const uint first = at.first_k + at.chunk * 8;

    float8 values[SPAN / 32];
    float largest = 0.0f;
    UNROLLED (int i = 0; i < SPAN / 32; i++) values[i] = read_eight(at, first + i * 32, k);
    UNROLLED (int i = 0; i < SPAN / 32; i++) largest = fmax(largest, largest_of(values[i]));
    _Pragma("unroll 1") for (uint back = borrowed; back; back -= 32)
        largest = fmax(largest, largest_of(read_eight(at, first - back, k)));
    largest = largest_in_group(largest, by_warp);

    // This puts the largest entry in [2^14, 2^15). Past 2^60, two scales could overflow when multiplied.
    const int wanted = 14 + 127 - (int)(as_uint(largest) >> 23), exponent = clamp(wanted, -60, 60);
    uint small = 0;
    UNROLLED (int i = 0; i < SPAN / 32; i++) {
        small += count_below(values[i], largest * 0x1p-7f);
        const uint block = at.first_k / 32 + i;
        if (block >= blocks(k, false)) continue;
        const float8 value = values[i] * power_of_two(exponent);
        const uint8 parts = (uint8)(split_pair(value.s01), split_pair(value.s23), split_pair(value.s45),
                                    split_pair(value.s67));
        global uint4 *slot = chunk_slot(packed, at, block, blocks(k, false));
        slot[0] = parts.even;
        slot[LOW_CHUNKS] = parts.odd;
    }
    _Pragma("unroll 1") for (uint back = borrowed; back; back -= 32)
        small += count_below(read_eight(at, first - back, k), largest * 0x1p-7f);
    small_by_chunk[at.chunk][at.row] = small;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (get_local_id(0) == 0) scales[get_group_id(0)] = power_of_two(-exponent);
    if (!at.exists || at.chunk) return;
    UNROLLED (int chunk = 1; chunk < 4; chunk++) small += small_by_chunk[chunk][at.row];
    // The zeros past the end of k were counted too.
    if (wanted != exponent || small - (SPAN - length) > (length + borrowed) / 4) format->f16_is_unfit = 1;
}

INLINE float4 round_to_tf32(const float4 value) { return as_float4((as_uint4(value) + 0x1000u) & 0xffffe000u); }

// Its groups share out the tiles, so that there are few to start when f16 will do.
kernel __attribute__((reqd_work_group_size(512, 1, 1)))
void split_tf32(global const float *restrict a, global const float *restrict b, global uint4 *restrict packed,
                global Format *format, const uint m, const uint k, const uint n) {
    const uint is_needed = format->f16_is_unfit;
    if (get_global_id(0) == 0) format->uses_tf32 = is_needed;
    if (!is_needed) return;
    for (uint tile = get_group_id(0); tile < (panels(m) + panels(n)) * spans(k); tile += get_num_groups(0)) {
        const Cursor at = locate(tile, a, b, m, k, n);
        UNROLLED (int i = 0; i < SPAN / 16; i++) {
            const uint block = at.first_k / 16 + i;
            if (block >= blocks(k, true)) break;
            const float4 value = read_four(at, block * 16 + at.chunk * 4, k), high = round_to_tf32(value);
            global uint4 *slot = chunk_slot(packed, at, block, blocks(k, true));
            slot[0] = as_uint4(high);
            slot[LOW_CHUNKS] = as_uint4(round_to_tf32(value - high));
        }
    }
}

// Also readies `format` for the next product.
INLINE bool uses_tf32(global Format *format) {
    if (get_global_id(0) == 0) format->f16_is_unfit = 0;
    return format->uses_tf32;
}

// What undoes the scaling of a panel's block.
INLINE float scale_of(global const float *scales, const uint panel, const uint block, const uint k, const bool tf32) {
    return tf32 ? 1.0f : scales[panel * spans(k) + block / (SPAN / 32)];
}

// The blocks of this group's split of k: the first in x, and how many in y.
INLINE uint2 own_blocks(const uint k, const bool tf32) {
    if (SPLITS == 1) return (uint2)(0, blocks(k, tf32));
    const uint each = blocks(SPLIT_SPANS * SPAN, tf32), first = get_group_id(1) * each;
    return (uint2)(first, min(each, blocks(k, tf32) - first));
}

// Walks the tiles in bands of 16 rows, so that the groups in flight share panels in the L2 cache.
INLINE uint2 tile_position(const uint tiles_m, const uint tiles_n) {
    const uint tile = get_group_id(0), first = tile / (16 * tiles_n) * 16;
    const uint height = min(16u, tiles_m - first), within = tile % (16 * tiles_n);
    return (uint2)(first + within % height, within / height);
}

// Writes two neighbours in a row of C.
INLINE void write_pair(global float *c, const uint m, const uint n, const uint row, const uint column, const float2 pair) {
    if (row >= m || column >= n) return;
    global float *to = c + ((size_t)(SPLITS > 1 ? get_group_id(1) * m : 0) + row) * n + column;
    if (n % 2 == 0) {
        *(global float2 *)to = pair;
    } else {
        to[0] = pair.x;
        if (column + 1 < n) to[1] = pair.y;
    }
}

kernel void reduce_splits(global float *restrict c, global const float *restrict workspace, const ulong elements) {
    const size_t element = get_global_id(0);
    if (element >= elements) return;
    float total = 0.0f;
    UNROLLED_BY(16) for (uint split = 0; split < SPLITS; split++) total += workspace[split * elements + element];
    c[element] = total;
}
