// The update as it is usually written: all state passes through global memory in every step.

kernel void adam(global float *p, global float *m, global float *v, global const float *g,
                 const ulong size, const uint steps, const float beta1, const float beta2,
                 const float scale, const float step_size, const float decay, const float epsilon) {
    const size_t stride = get_num_groups(0) * get_local_size(0);
    for (size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0); i < size; i += stride) {
        for (int t = 1; t <= steps; t++) {
            const float s = g[i] / scale;
            m[i] = beta1 * m[i] + (1.0f - beta1) * s;
            v[i] = beta2 * v[i] + (1.0f - beta2) * s * s;
            const float m_hat = m[i] / (1.0f - pown(beta1, t));
            const float v_hat = v[i] / (1.0f - pown(beta2, t));
            const float d = MODE == 0 ? sqrt(v_hat + epsilon) : sqrt(v_hat) + epsilon;
            p[i] -= step_size * (m_hat / d + decay * p[i]);
        }
    }
}
