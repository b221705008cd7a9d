kernel void saxpy(global float *y, global const float *x, const float a, const uint n) {
    const size_t i = get_global_id(0);
    y[i] = y[i] + a * x[i];
}
