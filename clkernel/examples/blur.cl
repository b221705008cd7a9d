kernel void blur(write_only image2d_t to, read_only image2d_t from, sampler_t edges, constant float *weights, const int radius,
                 const int2 direction) {
    const int2 place = (int2)(get_global_id(0), get_global_id(1));
    if (place.x >= get_image_width(to) || place.y >= get_image_height(to)) return;
    float4 sum = 0;
    float weight = 0;
    for (int step = -radius; step <= radius; step++) {
        sum += weights[radius + step] * read_imagef(from, edges, place + step * direction);
        weight += weights[radius + step];
    }
    write_imagef(to, place, sum / weight);
}
