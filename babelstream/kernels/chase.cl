// One work-item follows a random cycle through an array, so that each load waits for the one before.
//
// The first word of each cache line is the index of the next. `walk` holds the current index, and the sum of all that
// were reached. The sum waits for the loads, and no load waits for the sum.

#if BY_ADDRESS
// Many CPUs load a cycle sooner from a plain address than from an array's element, so each line holds both.
kernel void add_addresses(global uint *links) {
    global uint *line = links + get_global_id(0) * LINE_WORDS;
    ((global ulong *)line)[1] = (ulong)(links + *line);
}
#endif

kernel void chase(global const uint *links, global ulong *walk, const uint turns) {
    ulong sum = 0;
#if BY_ADDRESS
    const ulong base = (ulong)links, steps = (ulong)turns * UNROLL;
    ulong at = base + 4 * walk[0];
    for (uint turn = 0; turn < turns; turn++)
        UNROLLED (int step = 0; step < UNROLL; step++) sum += at = ((global const ulong *)at)[1];
    walk[0] = (at - base) / 4, walk[1] += (sum - steps * base) / 4;
#else
    uint at = walk[0];
    for (uint turn = 0; turn < turns; turn++)
        UNROLLED (int step = 0; step < UNROLL; step++) sum += at = links[at];
    walk[0] = at, walk[1] += sum;
#endif
}
