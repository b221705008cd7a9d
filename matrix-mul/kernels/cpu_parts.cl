// What the CPU kernels share. A group is one work-item. Dimension 1 splits k into parts, each of which
// writes a matrix of its own for `add_parts`.

#define LINE (64 / (int)sizeof(REAL))
#define STRIP (VECTORS * WIDTH)

// For addresses that may lie past the matrix, which only a CPU's own instruction is sure to ignore.
#ifdef HAS_PREFETCH
#define FETCH_AHEAD PREFETCH
#else
#define FETCH_AHEAD(address, locality) (void)0
#endif

// Where a part starts, and so where the one before ends. No part is empty, since each has many lines.
INLINE uint start_of_part(const uint k, const size_t part) {
    return part == get_num_groups(1) ? k : k * (ulong)part / get_num_groups(1) / LINE * LINE;
}

kernel void add_parts(global const REAL *restrict parts, global REAL *restrict c, const ulong elements,
                      const uint part_count) {
    const size_t first = elements * get_group_id(0) / get_num_groups(0);
    const size_t end = elements * (get_group_id(0) + 1) / get_num_groups(0);
    for (size_t i = first; i < end; i++) c[i] = parts[i];
    for (uint part = 1; part < part_count; part++)
        for (size_t i = first; i < end; i++) c[i] += parts[part * elements + i];
}
