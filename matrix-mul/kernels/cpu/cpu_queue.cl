// A work queue, from which a CPU's cores take work as they become free. PoCL gives each core an equal share at the start, so one that wakes
// late or shares its core would keep all the others waiting.
//
// The work is `panels` of `chunks` each, and there is a work-group for each core. Starting on a panel costs its
// packing, so a core stays with its own, then takes those that nobody has begun, and only then helps with another's.
// `taken` counts the chunks of each panel, and after them the groups that have finished. It is left at zero.

typedef struct {
    global uint *taken;
    uint panels, chunks;
    // A core joins a panel only where at least so many chunks are left.
    uint worth_joining;
    uint visits, panel, chunk;
    bool is_new_panel;
} Queue;

INLINE Queue open_queue(global uint *taken, const uint panels, const uint chunks, const uint worth_joining) {
    return (Queue){taken, panels, chunks, worth_joining, 0, 0, 0, false};
}

// Sets `panel` and `chunk`, or says that the work is all taken.
INLINE bool take_chunk(Queue *queue) {
    global uint *taken = queue->taken;
    const uint panels = queue->panels, own = get_group_id(0) * panels / get_num_groups(0);
    queue->is_new_panel = false;
    if (queue->visits > 0 && (queue->chunk = atomic_inc(taken + queue->panel)) < queue->chunks) return true;
    queue->is_new_panel = true;
    while (queue->visits < 2 * panels) {
        const bool helps = queue->visits >= panels || (queue->visits == 0 && panels < get_num_groups(0));
        queue->panel = (own + queue->visits++) % panels;
        const uint begun = atomic_or(taken + queue->panel, 0);
        if (begun > 0 && (!helps || begun + queue->worth_joining > queue->chunks)) continue;
        if ((queue->chunk = atomic_inc(taken + queue->panel)) < queue->chunks) return true;
    }
    if (atomic_inc(taken + panels) == get_num_groups(0) - 1)
        for (uint counter = 0; counter <= panels; counter++) atomic_xchg(taken + counter, 0);
    return false;
}
