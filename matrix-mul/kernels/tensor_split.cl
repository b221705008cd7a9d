// Splits each f32 operand into a high and a low part for NVIDIA's tensor cores.
//
// A "line" is a row of A or a column of B. Lines are packed in panels of 128, and a panel in blocks
// that hold 64 bytes of each line: [high, low][4 chunks][128 lines][16 bytes]. Eight lines of one
// chunk are then the 128 adjacent bytes that both ldmatrix and wgmma read as a unit.
//
// The parts are f16, scaled by a power of two for each line, where that provably loses nothing, and
// otherwise tf32, which has f32's range at half the speed. Scaled f16 holds an entry to 2^-22 of
// itself or 2^-39 of its line's largest. If three quarters of every line lie within 2^-7 of its
// largest, half the terms of each sum exceed 2^-14 of the two largest multiplied, so the second error
// stays under 2^-25 of |A|.|B|.

#define PANEL 128
#define BLOCK_CHUNKS 1024
#define LOW_CHUNKS 512
// The values of k that one work-group of these kernels covers.
#define SPAN 128

typedef struct {
    uint largest_bits;
    uint small_entries;
} Line;

// A's lines come first in `lines` and `packed`, then B's.
INLINE uint panels(const uint lines) { return (lines + PANEL - 1) / PANEL; }
INLINE uint blocks(const uint k, const bool tf32) { return tf32 ? (k + 15) / 16 : (k + 31) / 32; }

// The scale puts a line's largest entry in [2^14, 2^15).
INLINE int scale_exponent(const Line line) { return 14 + 127 - (int)(line.largest_bits >> 23); }
INLINE float power_of_two(const int exponent) { return as_float((127 + exponent) << 23); }

typedef struct {
    global const float *first;
    size_t stride;
    uint panel, line, chunk, first_k;
    bool exists, quads;
} Cursor;

// Gives each of 512 work-items a line and a chunk, so that neighbours read adjacent memory.
INLINE Cursor locate(global const float *a, global const float *b, const uint m, const uint k, const uint n) {
    const uint id = get_local_id(0), spans = (k + SPAN - 1) / SPAN;
    Cursor at;
    at.panel = (uint)get_group_id(0) / spans;
    at.first_k = (uint)get_group_id(0) % spans * SPAN;
    const bool in_a = at.panel < panels(m);
    at.line = in_a ? id / 32 * 8 + id % 8 : id % PANEL;
    at.chunk = in_a ? id / 8 % 4 : id / PANEL;
    const uint index = (in_a ? at.panel : at.panel - panels(m)) * PANEL + at.line;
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
    return packed + ((size_t)at.panel * block_count + block) * BLOCK_CHUNKS + at.chunk * PANEL + at.line;
}

kernel void forget_lines(global Line *lines, global uint *use_tf32) {
    const Line empty = {0, 0};
    lines[get_global_id(0)] = empty;
    if (get_global_id(0) == 0) *use_tf32 = 0;
}

kernel __attribute__((reqd_work_group_size(512, 1, 1)))
void find_largest(global const float *restrict a, global const float *restrict b, global Line *lines,
                  const uint m, const uint k, const uint n) {
    local float found[4][PANEL];
    const Cursor at = locate(a, b, m, k, n);
    float4 largest = 0.0f;
    UNROLLED (int i = 0; i < SPAN / 16; i++)
        largest = fmax(largest, fabs(read_four(at, at.first_k + i * 16 + at.chunk * 4, k)));
    found[at.chunk][at.line] = fmax(fmax(largest.x, largest.y), fmax(largest.z, largest.w));
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint id = get_local_id(0);
    if (id < PANEL)
        atomic_max(&lines[at.panel * PANEL + id].largest_bits,
                   as_uint(fmax(fmax(found[0][id], found[1][id]), fmax(found[2][id], found[3][id]))));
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
void split_f16(global const float *restrict a, global const float *restrict b, global Line *lines,
               global uint4 *restrict packed, global uint *use_tf32, const uint m, const uint k, const uint n) {
    const Cursor at = locate(a, b, m, k, n);
    global Line *line = lines + at.panel * PANEL + at.line;
    const Line measured = {line->largest_bits, 0};
    const int exponent = scale_exponent(measured);
    const float scale = at.exists ? power_of_two(clamp(exponent, -60, 60)) : 0.0f;
    const float small = as_float(measured.largest_bits) * scale * 0x1p-7f;

    float8 values[SPAN / 32];
    UNROLLED (int i = 0; i < SPAN / 32; i++) {
        const uint depth = at.first_k + i * 32 + at.chunk * 8;
        values[i] = (float8)(read_four(at, depth, k), read_four(at, depth + 4, k)) * scale;
    }
    uint small_entries = 0;
    UNROLLED (int i = 0; i < SPAN / 32; i++) {
        const uint block = at.first_k / 32 + i;
        if (block >= blocks(k, false)) break;
        const float8 value = values[i];
        const uint8 depths = block * 32 + at.chunk * 8 + (uint8)(0, 1, 2, 3, 4, 5, 6, 7);
        const int8 is_small = (fabs(value) < small) & (depths < k);
        const int4 count = is_small.lo + is_small.hi;
        small_entries -= count.x + count.y + count.z + count.w;
        const uint8 parts = (uint8)(split_pair(value.s01), split_pair(value.s23), split_pair(value.s45),
                                    split_pair(value.s67));
        global uint4 *slot = chunk_slot(packed, at, block, blocks(k, false));
        slot[0] = parts.even;
        slot[LOW_CHUNKS] = parts.odd;
    }
    if (!at.exists) return;
    // Past 2^60 the two scales of an element could overflow when multiplied.
    if (abs(exponent) > 60 || (small_entries && atomic_add(&line->small_entries, small_entries) + small_entries > k / 4))
        *use_tf32 = 1;
}

INLINE float4 round_to_tf32(const float4 value) { return as_float4((as_uint4(value) + 0x1000u) & 0xffffe000u); }

kernel __attribute__((reqd_work_group_size(512, 1, 1)))
void split_tf32(global const float *restrict a, global const float *restrict b, global uint4 *restrict packed,
                global const uint *use_tf32, const uint m, const uint k, const uint n) {
    if (!*use_tf32) return;
    const Cursor at = locate(a, b, m, k, n);
    UNROLLED (int i = 0; i < SPAN / 16; i++) {
        const uint block = at.first_k / 16 + i;
        if (block >= blocks(k, true)) break;
        const float4 value = read_four(at, block * 16 + at.chunk * 4, k), high = round_to_tf32(value);
        global uint4 *slot = chunk_slot(packed, at, block, blocks(k, true));
        slot[0] = as_uint4(high);
        slot[LOW_CHUNKS] = as_uint4(round_to_tf32(value - high));
    }
}

// Walks the tiles in bands of 16 rows, so that the groups in flight share panels in the L2 cache.
INLINE uint2 tile_position(const uint tiles_m, const uint tiles_n) {
    const uint tile = get_group_id(0), first = tile / (16 * tiles_n) * 16;
    const uint height = min(16u, tiles_m - first), within = tile % (16 * tiles_n);
    return (uint2)(first + within % height, within / height);
}

// Undoes the scaling of two neighbours in a row of C and writes them.
INLINE void write_pair(global float *c, global const Line *lines, const bool tf32, const uint m, const uint n,
                       const uint row, const uint column, float2 pair) {
    if (row >= m || column >= n) return;
    if (!tf32) {
        global const Line *b_lines = lines + panels(m) * PANEL + column;
        const int row_exponent = scale_exponent(lines[row]);
        pair.x *= power_of_two(-row_exponent - scale_exponent(b_lines[0]));
        pair.y *= power_of_two(-row_exponent - scale_exponent(b_lines[1]));
    }
    global float *to = c + (size_t)row * n + column;
    if (n % 2 == 0) {
        *(global float2 *)to = pair;
    } else {
        to[0] = pair.x;
        if (column + 1 < n) to[1] = pair.y;
    }
}
