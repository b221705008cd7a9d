// y += a * x, in place. Each work-item takes four elements, and the last may get fewer.
kernel void saxpy(global float *y, global const float *x, const float a, const uint n) {
    const uint first = 4 * get_global_id(0);
    if (first + 4 <= n) {
        vstore4(vload4(0, y + first) + a * vload4(0, x + first), 0, y + first);
    } else {
        for (uint i = first; i < n; i++) y[i] += a * x[i];
    }
}
