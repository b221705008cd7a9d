// Reads and rewrites every word of a buffer. Each pass compares what it reads with what the pass before should have left,
// so a fault is on record before a second one could undo it.
//
// No two words of a pattern are alike, which shows a wrong address. Every other pattern is the complement of the one
// before, so each bit must hold both values.
//
// `log` is a count of faults, and for the first LOG_LENGTH of them the vector that the span starts at and the wrong bits.

typedef JOIN(uint, WORDS) words;

#define FIRST_OF(piece) ((uint)(piece * get_local_size(0) + get_local_id(0)) * SPAN)
// With `i < first + SPAN` for its test, this loop runs at a third of the speed on NVIDIA's GPUs.
#define FOR_EACH_VECTOR(i, first) for (uint turn = 0, i = first; turn < SPAN; turn++, i++)

INLINE words pattern(const uint i, const uint seed, const uint pass) {
#if WORDS == 4
    const words lanes = (words)(0, 1, 2, 3);
#else
    const words lanes = (words)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
#endif
    const words product = (lanes + (WORDS * i + seed + pass / 2 * 0x2c9277b5u)) * 0x9e3779b1u;
    return product ^ (product >> 15) ^ -(pass % 2);
}

INLINE void record(global uint *log, const uint first, const words wrong) {
#if WORDS == 4
    const uint4 four = wrong;
#else
    const uint4 four = wrong.lo.lo | wrong.lo.hi | wrong.hi.lo | wrong.hi.hi;
#endif
    const uint bits = four.x | four.y | four.z | four.w;
    // Where all is wrong, the counter must not wrap round.
    if (bits == 0 || atomic_or(log, 0) >= LOG_LENGTH) return;
    const uint entry = atomic_inc(log);
    if (entry < LOG_LENGTH) log[1 + 2 * entry] = first, log[2 + 2 * entry] = bits;
}

kernel void fill(global words *data, const uint seed NUMA_QUEUE) {
    FOR_EACH_PIECE(piece) {
        FOR_EACH_VECTOR(i, FIRST_OF(piece)) data[i] = pattern(i, seed, 0);
    }
}

kernel void rewrite(global words *data, const uint seed, const uint pass, global uint *log NUMA_QUEUE) {
    FOR_EACH_PIECE(piece) {
        const uint first = FIRST_OF(piece);
        words wrong = 0;
        FOR_EACH_VECTOR(i, first) {
            wrong |= data[i] ^ pattern(i, seed, pass);
            data[i] = pattern(i, seed, pass + 1);
        }
        record(log, first, wrong);
    }
}

// Reads what the last pass wrote.
kernel void verify(global const words *data, const uint seed, const uint pass, global uint *log NUMA_QUEUE) {
    FOR_EACH_PIECE(piece) {
        const uint first = FIRST_OF(piece);
        words wrong = 0;
        FOR_EACH_VECTOR(i, first) wrong |= pattern(i, seed, pass) ^ data[i];
        record(log, first, wrong);
    }
}
