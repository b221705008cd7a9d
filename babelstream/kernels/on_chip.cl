// Reads a small table over and over: from the L1 cache, or with IN_LOCAL from a copy in local memory. It writes nothing until the
// end, since a GPU's writes go through to its L2.
//
// In each turn, each 64 neighbours read READS runs of 64 vectors. The place of the first moves on by `stride`, which is an argument
// so that no compiler can keep the table in registers. A work-item's hash depends on the order of all that it read.

kernel void read_on_chip(global const uint4 *restrict table, global uint4 *restrict hashes, const uint stride) {
#if IN_LOCAL
    local uint4 near[WINDOW + 64 * READS] LINE_ALIGNED;
    for (uint i = get_local_id(0); i < WINDOW + 64 * READS; i += get_local_size(0)) near[i] = table[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    global const uint4 *near = table;
#endif
    const uint id = get_global_id(0);
    uint4 hash = id;
    _Pragma("unroll 1") for (uint turn = 0, first = id / 64 * 8; turn < TURNS; turn++, first += stride) {
        const size_t at = first % WINDOW + id % 64;
        UNROLLED (int read = 0; read < READS; read++) hash = 3 * hash + near[at + 64 * read];
    }
    hashes[id] = hash;
}
