// Merges sorted runs in pairs. A key's new place is its old one plus the count of the other run's keys before it.
kernel void merge(global uint *to, global const uint *from, const uint n, const uint run) {
    const uint own = get_global_id(0), key = from[own], is_second = own / run % 2;
    const uint other = min(n, ((own / run) ^ 1) * run);
    uint low = other, high = min(n, other + run);
    while (low < high) {
        const uint middle = low + (high - low) / 2;
        if (from[middle] < key || (is_second && from[middle] == key)) low = middle + 1;
        else high = middle;
    }
    to[own / (2 * run) * (2 * run) + own % run + low - other] = key;
}
