// Each work-group sums one chunk: its items stride through it, and then add their sums in a tree.
kernel void reduction(global float *sums, global const float *terms, const uint n, const uint chunk, local float *partial) {
    const uint id = get_local_id(0), first = get_group_id(0) * chunk, end = min(first + chunk, n);
    float sum = 0.0f;
    for (uint i = first + id; i < end; i += GROUP) sum += terms[i];
    partial[id] = sum;
    for (uint reach = GROUP / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < reach) partial[id] += partial[id + reach];
    }
    if (id == 0) sums[get_group_id(0)] = partial[0];
}
