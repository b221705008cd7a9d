// A layer's plain kernels, around matrix-mul's naive product; follows decoder.cl. Dimension 1 is the row.

static float entry(global const ushort *array, const size_t index) { return as_float((uint)array[index] << 16); }

static ushort bf16_of(const float value) { return (as_uint(value) + 0x7fff + (as_uint(value) >> 16 & 1)) >> 16; }

// Adds the bias, normalises the heads if the model does, and turns each pair of a query or a key by its position's angle.
// Keys and values go into the cache. `terms` has a bias for each column, and then a gain for each.
kernel void rotate_and_cache(global const ushort *product, global ushort *queries, global ushort *cache, global const float2 *turns,
                             global const float *terms, const uint position) {
    const uint column = 2 * get_global_id(0), row = get_global_id(1), head = column / HEAD_SIZE, within = column % HEAD_SIZE;
    const uint own_position = position + row % TOKENS;
    product += (size_t)row * QKV_COLUMNS;
    float2 pair = (float2)(entry(product, column), entry(product, column + 1));
    if (HAS_BIAS) pair += vload2(0, terms + column);
    if (head < HEADS + KV_HEADS) {
        if (HAS_HEAD_NORM) {
            float sum = 0;
            for (uint i = column - within; i < column - within + HEAD_SIZE; i++) sum += entry(product, i) * entry(product, i);
            pair *= inverse_rms(sum, HEAD_SIZE) * vload2(0, terms + QKV_COLUMNS + column);
        }
        const float2 turn = turns[(size_t)(own_position - DEPTH) * (HEAD_SIZE / 2) + within / 2];
        pair = (float2)(pair.x * turn.x - pair.y * turn.y, pair.x * turn.y + pair.y * turn.x);
    }
    global ushort *to = head < HEADS ? queries + (size_t)row * (HEADS * HEAD_SIZE) + column
                                     : cache + 8 * cached_at(row / TOKENS, head - HEADS, own_position) + within;
    to[0] = bf16_of(pair.x), to[1] = bf16_of(pair.y);
}

static float score(global const ushort *query, global const ushort *key) {
    float sum = 0;
    for (int i = 0; i < HEAD_SIZE; i++) sum += entry(query, i) * entry(key, i);
    return sum * rsqrt((float)HEAD_SIZE);
}

// A work-item takes one chunk of one head's output. It goes through the keys twice: for the largest score, and for the sums.
kernel void attend(global const ushort *queries, global const ushort *cache, global uint4 *attended, const uint position) {
    const uint chunk = get_global_id(0), row = get_global_id(1), head = chunk / HEAD_CHUNKS, seen = position + row % TOKENS + 1;
    global const ushort *query = queries + ((size_t)row * HEADS + head) * HEAD_SIZE;
    global const ushort *keys = cache + 8 * cached_at(row / TOKENS, head / SHARING, 0);
    global const uint4 *values = (global const uint4 *)cache + cached_at(row / TOKENS, KV_HEADS + head / SHARING, 0) + chunk % HEAD_CHUNKS;
    float largest = -INFINITY, total = 0;
    for (size_t key = 0; key < seen; key++) largest = fmax(largest, score(query, keys + key * HEAD_SIZE));
    float8 sums = 0;
    for (size_t key = 0; key < seen; key++) {
        const float weight = exp(score(query, keys + key * HEAD_SIZE) - largest);
        total += weight, sums += weight * widen_chunk(values[key * HEAD_CHUNKS]);
    }
    attended[(size_t)row * (HEADS * HEAD_CHUNKS) + chunk] = narrow_chunk(sums / total);
}

kernel void add_residual(global const ushort *product, global ushort *hidden) {
    const size_t i = get_global_id(1) * HIDDEN + get_global_id(0);
    hidden[i] = bf16_of(entry(hidden, i) + entry(product, i));
}

// The product's columns are a gate and its value by turns.
kernel void apply_gate(global const ushort *product, global ushort *gated) {
    const size_t i = get_global_id(1) * INNER + get_global_id(0);
    const float gate = entry(product, 2 * i);
    gated[i] = bf16_of(gate / (1 + exp(-gate)) * entry(product, 2 * i + 1));
}
