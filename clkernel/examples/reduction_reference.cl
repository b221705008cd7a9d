kernel void reduction(global float *sums, global const float *terms, const uint n, const uint chunk) {
    const size_t first = get_global_id(0) * chunk;
    float sum = 0.0f;
    for (size_t i = first; i < first + chunk && i < n; i++) sum += terms[i];
    sums[get_global_id(0)] = sum;
}
