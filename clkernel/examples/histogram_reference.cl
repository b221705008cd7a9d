kernel void histogram(global uint *counts, global const float *values, const uint n) {
    const uint bin = values[get_global_id(0)] * BINS;
    atomic_inc(counts + (bin < BINS ? bin : BINS - 1));
}
