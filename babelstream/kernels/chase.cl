// One work-item follows a random cycle through an array, so that each load waits for the one before.
//
// The first word of each cache line is the index of the next. `walk` holds the current index, and a hash of all that
// were reached, in order. The hash waits for the loads, and no load waits for the hash.

// Its carries leave no closed form for many laps, and its two cycles are fewer than any load takes.
INLINE ulong fold(const ulong hash, const ulong index) { return ((hash << 3) + index) ^ hash >> 61; }

#if BY_ADDRESS
// Many CPUs load a cycle sooner from a plain address than from an array's element, so each line holds both.
kernel void add_addresses(global uint *links) {
    global uint *line = links + get_global_id(0) * LINE_WORDS;
    ((global ulong *)line)[1] = (ulong)(links + *line);
}
#endif

kernel void chase(global const uint *links, global ulong *walk, const uint turns) {
    ulong hash = walk[1];
#if BY_ADDRESS
    const ulong base = (ulong)links;
    ulong at = base + 4 * walk[0];
    for (uint turn = 0; turn < turns; turn++)
        UNROLLED (int step = 0; step < UNROLL; step++) at = ((global const ulong *)at)[1], hash = fold(hash, (at - base) / 4);
    walk[0] = (at - base) / 4, walk[1] = hash;
#else
    uint at = walk[0];
    for (uint turn = 0; turn < turns; turn++)
        UNROLLED (int step = 0; step < UNROLL; step++) at = links[at], hash = fold(hash, at);
    walk[0] = at, walk[1] = hash;
#endif
}
