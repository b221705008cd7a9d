// Each group takes one run of rows, and leaves its part of a dot product for the next kernel's groups to add up.
#define FOR_OWN_ROWS(row) \
    for (uint run = (n + get_num_groups(0) - 1) / get_num_groups(0), end = min(n, run * ((uint)get_group_id(0) + 1)), \
              row = run * get_group_id(0) + get_local_id(0); row < end; row += GROUP)

float group_sum(float own, local float *sums) {
    const uint item = get_local_id(0);
    sums[item] = own;
    for (uint rest = GROUP / 2; rest > 0; rest /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < rest) sums[item] += sums[item + rest];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const float sum = sums[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return sum;
}

float total(global const float *parts, local float *sums) {
    float own = 0;
    for (uint part = get_local_id(0); part < get_num_groups(0); part += GROUP) own += parts[part];
    return group_sum(own, sums);
}

void leave_part(global float *parts, float own, local float *sums) {
    const float sum = group_sum(own, sums);
    if (get_local_id(0) == 0) parts[get_group_id(0)] = sum;
}

kernel void start(global float *x, global float *r, global float *p, global float *rr, global const float *b, const uint n) {
    local float sums[GROUP];
    float own = 0;
    FOR_OWN_ROWS(row) {
        x[row] = 0;
        r[row] = p[row] = b[row];
        own += b[row] * b[row];
    }
    leave_part(rr, own, sums);
}

kernel void multiply(global float *q, global float *pq, global const uint *row_starts, global const uint *columns,
                     global const float *values, global const float *p, const uint n) {
    local float sums[GROUP];
    float own = 0;
    FOR_OWN_ROWS(row) {
        float sum = 0;
        for (uint entry = row_starts[row]; entry < row_starts[row + 1]; entry++) sum += values[entry] * p[columns[entry]];
        q[row] = sum;
        own += p[row] * sum;
    }
    leave_part(pq, own, sums);
}

kernel void advance(global float *x, global float *r, global float *next_rr, global const float *p, global const float *q,
                    global const float *rr, global const float *pq, const uint n) {
    local float sums[GROUP];
    const float length = total(rr, sums), alpha = length / total(pq, sums);
    float own = 0;
    FOR_OWN_ROWS(row) {
        const float residual = r[row] - alpha * q[row];
        x[row] += alpha * p[row];
        r[row] = residual;
        own += residual * residual;
    }
    leave_part(next_rr, own, sums);
}

kernel void turn(global float *p, global const float *r, global const float *rr, global const float *next_rr, const uint n) {
    local float sums[GROUP];
    const float length = total(next_rr, sums), beta = length / total(rr, sums);
    FOR_OWN_ROWS(row) p[row] = r[row] + beta * p[row];
}
