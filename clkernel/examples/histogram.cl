// Counts values from [0, 1) in BINS equal bins. Each work-group counts in local memory first.
kernel void histogram(global uint *counts, global const float *values, const uint n) {
    local uint own[BINS];
    const uint id = get_local_id(0), first = get_group_id(0) * GROUP * SHARE, end = min(first + GROUP * SHARE, n);
    for (uint bin = id; bin < BINS; bin += GROUP) own[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = first + id; i < end; i += GROUP) atomic_inc(own + min((uint)(values[i] * BINS), BINS - 1u));
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = id; bin < BINS; bin += GROUP) atomic_add(counts + bin, own[bin]);
}
