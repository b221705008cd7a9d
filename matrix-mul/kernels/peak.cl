// Nothing but multiply-adds, in CHAINS independent chains for each lane. The factor and the addend are
// arguments, so that no compiler can fold the steps. The check is exact, so the chains are summed in order.
//
// FIRST_PERIOD  chain i starts from row i of `starts`, which repeats after FIRST_PERIOD + i values
// PITCH         the length of a row, which runs on for a vector past its period
// ACCUMULATES   the chain is the term that is added, as NEON needs if it is not to copy a register each step

kernel void fma_peak(global vector *sums, const ulong vectors, const REAL factor, const REAL addend,
                     global const REAL *starts) {
    const size_t i = get_global_offset(0) + get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (i >= vectors) return;
    vector chains[CHAINS];
    UNROLLED (int chain = 0; chain < CHAINS; chain++)
        chains[chain] = LOAD(starts + chain * PITCH + (uint)(i * WIDTH) % (FIRST_PERIOD + chain));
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
