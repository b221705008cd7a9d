// Nothing but multiply-adds, in CHAINS independent chains for each lane. The factor and the addend are
// arguments, so that no compiler can fold the steps.
//
// ACCUMULATES   the chain is the term that is added, as NEON needs if it is not to copy a register each step

kernel void fma_peak(global vector *sums, const ulong vectors, const REAL factor, const REAL addend) {
    const size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (i >= vectors) return;
    REAL starts[WIDTH];
    UNROLLED (int lane = 0; lane < WIDTH; lane++) starts[lane] = (uint)(i * WIDTH + lane) % 1021;
    vector chains[CHAINS];
    UNROLLED (int chain = 0; chain < CHAINS; chain++) chains[chain] = LOAD(starts) + (REAL)chain;
#pragma unroll STEP_UNROLL
    for (int step = 0; step < STEPS; step++) {
        UNROLLED (int chain = 0; chain < CHAINS; chain++)
#if ACCUMULATES
            chains[chain] = FMA((vector)factor, (vector)addend, chains[chain]);
#else
            chains[chain] = FMA(chains[chain], (vector)factor, (vector)addend);
#endif
    }
    UNROLLED (int chain = 1; chain < CHAINS; chain++) chains[0] += chains[chain];
    sums[i] = chains[0];
}
