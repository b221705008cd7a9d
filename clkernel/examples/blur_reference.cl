kernel void blur(write_only image2d_t blurred, read_only image2d_t photo, sampler_t edges, constant float *weights, const int radius) {
    const int2 place = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    float whole = 0;
    for (int y = -radius; y <= radius; y++) {
        for (int x = -radius; x <= radius; x++) {
            const float weight = weights[radius + x] * weights[radius + y];
            sum += weight * read_imagef(photo, edges, place + (int2)(x, y));
            whole += weight;
        }
    }
    write_imagef(blurred, place, sum / whole);
}
