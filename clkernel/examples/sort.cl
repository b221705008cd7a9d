// Orders one pair within a block of 2 * distance keys. A level's first step pairs each key with its mirror image, so
// that every pair is ordered upwards and n need be no power of two.
kernel void exchange(global uint *keys, const uint n, const uint distance, const uint is_mirrored) {
    const uint pair = get_global_id(0), place = pair & (distance - 1), low = 2 * pair - place;
    const uint high = is_mirrored ? low ^ (2 * distance - 1) : low + distance;
    if (high < n) {
        const uint first = keys[low], second = keys[high];
        keys[low] = min(first, second);
        keys[high] = max(first, second);
    }
}
