// One work-item for each complex value of one block.

kernel void transform(global float2 *data, const ulong input, const ulong output, const ulong count) {
    const size_t i = get_global_id(0);
    const float2 c = data[input + i];
    float x = 0.0f, y = 0.0f;
    for (int iteration = 0; iteration < ROUNDS; iteration++) {
        const float next_x = x * x - y * y + c.x;
        y = 2.0f * x * y + c.y;
        x = next_x;
    }
    data[output + i] = (float2)(x, y);
}
