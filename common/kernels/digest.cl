// Folds a buffer into one word for each work-item. Every step is a bijection of the running value, so a
// change in any one word changes the result.

uint16 stir(uint16 state, const uint16 words) {
    state = (state ^ words) * 0x9e3779b1u;
    return state ^ (state >> 15);
}

// A work-item's vectors start `item_step` after its neighbour's, and lie `turn_step` apart.
uint fold(global const uchar *data, const ulong bytes, const ulong turns, const ulong item_step, const ulong turn_step) {
    const size_t id = get_global_id(0), vectors = bytes / 64;
    uint16 state = 1;
    for (size_t turn = 0, i = id * item_step; turn < turns && i < vectors; turn++, i += turn_step)
        state = stir(state, ((global const uint16 *)data)[i]);
    if (id == 0)
        for (size_t i = vectors * 64; i < bytes; i++) state = stir(state, (uint16)((uint)data[i], (uint3)0, (uint4)0, (uint8)0));
    state *= (uint16)(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
    const uint8 eight = state.lo + state.hi;
    const uint4 four = eight.lo + eight.hi;
    return four.x + four.y + four.z + four.w;
}

kernel void digest(global const uchar *data, const ulong bytes, const ulong turns, const ulong item_step,
                   const ulong turn_step, global uint *folded) {
    folded[get_global_id(0)] = fold(data, bytes, turns, item_step, turn_step);
}

// Sets `missed` if a work-item's word is not the one that `digest` left. It then poisons the vectors of one turn, so that
// a later launch which writes nothing is found too.
kernel void audit(global uchar *data, const ulong bytes, const ulong turns, const ulong item_step,
                  const ulong turn_step, global const uint *folded, global uint *missed, const ulong poisoned_turn) {
    const size_t id = get_global_id(0), i = id * item_step + poisoned_turn * turn_step;
    if (fold(data, bytes, turns, item_step, turn_step) != folded[id]) atomic_or(missed, 1);
    if (poisoned_turn < turns && i < bytes / 64) ((global uint16 *)data)[i] = 0xffffffffu;
}
