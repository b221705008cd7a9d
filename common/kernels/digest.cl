// Folds a buffer into one word for each work-item. Every step is a bijection of the running value, so a
// change in any one word changes the result.

uint16 stir(uint16 state, const uint16 words) {
    state = (state ^ words) * 0x9e3779b1u;
    return state ^ (state >> 15);
}

// A work-item's vectors start `item_step` after its neighbour's, and lie `turn_step` apart.
kernel void digest(global const uint *words, const ulong length, const ulong turns, const ulong item_step,
                   const ulong turn_step, global uint *folded) {
    const size_t id = get_global_id(0), vectors = length / 16;
    uint16 state = 1;
    for (size_t turn = 0, i = id * item_step; turn < turns && i < vectors; turn++, i += turn_step)
        state = stir(state, ((global const uint16 *)words)[i]);
    if (id == 0)
        for (size_t i = vectors * 16; i < length; i++) state = stir(state, (uint16)(words[i], (uint3)0, (uint4)0, (uint8)0));
    state *= (uint16)(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
    const uint8 eight = state.lo + state.hi;
    const uint4 four = eight.lo + eight.hi;
    folded[id] = four.x + four.y + four.z + four.w;
}
