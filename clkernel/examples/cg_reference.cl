kernel void start(global float *x, global float *r, global float *p, global const float *b) {
    const size_t row = get_global_id(0);
    x[row] = 0;
    r[row] = p[row] = b[row];
}

// Kahan's sum, since a plain one this long would be further off than the kernel under test.
kernel void dot_product(global float *result, global const float *a, global const float *b, const uint n) {
    float sum = 0, lost = 0;
    for (uint row = 0; row < n; row++) {
        const float term = a[row] * b[row] - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    result[0] = sum;
}

kernel void multiply(global float *q, global const uint *row_starts, global const uint *columns, global const float *values,
                     global const float *p) {
    const size_t row = get_global_id(0);
    float sum = 0;
    for (uint entry = row_starts[row]; entry < row_starts[row + 1]; entry++) sum += values[entry] * p[columns[entry]];
    q[row] = sum;
}

kernel void advance(global float *x, global float *r, global const float *p, global const float *q, global const float *rr,
                    global const float *pq) {
    const size_t row = get_global_id(0);
    x[row] += rr[0] / pq[0] * p[row];
    r[row] -= rr[0] / pq[0] * q[row];
}

kernel void turn(global float *p, global const float *r, global const float *rr, global const float *next_rr) {
    const size_t row = get_global_id(0);
    p[row] = r[row] + next_rr[0] / rr[0] * p[row];
}
