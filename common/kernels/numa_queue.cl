// Keeps each piece of an array with the workers of the NUMA node that holds it.
//
// PoCL gives a work-group to whichever worker is free. So with NODES, each worker gets one group of one item, which asks
// the system where it is and then takes that node's pieces until none is left. Without NODES, a piece is a work-group.
//
// A kernel ends its parameters with NUMA_QUEUE, and puts its work in a block after FOR_EACH_PIECE.

#ifndef NODES
#define NUMA_QUEUE
#define PIECES get_num_groups(0)
#define FOR_EACH_PIECE(piece) const size_t piece = get_group_id(0);
#else

// Each node's counter has a cache line to itself.
typedef struct {
    uint first, end, taken, padding[13];
} Stretch;

typedef struct {
    // A worker takes `run` pieces at a time, so that its prefetcher has something to follow.
    uint pieces, run, cpus, finished, padding[12];
    Stretch stretches[NODES];
    uint node_of_cpu[];
} NumaQueue;

typedef struct {
    uint node, visits, next, end;
    bool has_joined;
} Cursor;

// Linux's getcpu.
INLINE uint this_cpu(void) {
    uint cpu = 0;
#ifdef __x86_64__
    long call = 309;
    __asm__ volatile("syscall" : "+a"(call) : "D"(&cpu), "S"(0L), "d"(0L) : "rcx", "r11", "memory");
#else
    __asm__ volatile("mov x8, 168\nmov x0, %0\nmov x1, 0\nmov x2, 0\nsvc 0" : : "r"(&cpu) : "x0", "x1", "x2", "x8", "memory");
#endif
    return cpu;
}

INLINE Cursor first_cursor(global NumaQueue *queue) {
    return (Cursor){queue->node_of_cpu[min(this_cpu(), queue->cpus - 1)], 0, 0, 0, true};
}

// Another node's pieces are taken only if none of its own workers has come. The last to finish clears the counters.
INLINE bool has_piece(global NumaQueue *queue, Cursor *cursor) {
    while (cursor->next == cursor->end && cursor->visits < NODES) {
        global Stretch *stretch = queue->stretches + (cursor->node + cursor->visits) % NODES;
        cursor->has_joined = cursor->has_joined || atomic_or(&stretch->taken, 0) == 0;
        const uint first = cursor->has_joined ? stretch->first + atomic_add(&stretch->taken, queue->run) : stretch->end;
        if (first < stretch->end) cursor->next = first, cursor->end = min(first + queue->run, stretch->end);
        else cursor->visits++, cursor->has_joined = false;
    }
    if (cursor->next < cursor->end) return true;
    if (atomic_inc(&queue->finished) == get_num_groups(0) - 1) {
        for (int node = 0; node < NODES; node++) atomic_xchg(&queue->stretches[node].taken, 0);
        atomic_xchg(&queue->finished, 0);
    }
    return false;
}

#define NUMA_QUEUE , global NumaQueue *queue
#define PIECES ((size_t)queue->pieces)
#define FOR_EACH_PIECE(piece)    \
    Cursor cursor = first_cursor(queue); \
    for (size_t piece; has_piece(queue, &cursor) && (piece = cursor.next++, true);)
#endif
