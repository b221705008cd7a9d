// How the 16 work-items along a row of C cooperate. One of four macros picks how; WORK_GROUP
// and EMULATED differ only in the broadcast.
//
// Kernels keep these calls in uniform control flow, and guard only loads and stores: PoCL 7.1
// miscomputes a sub-group operation under a branch that differs by row.

#define TILE 16

#if defined(SUB_GROUP)
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
#define ROW_KERNEL kernel __attribute__((intel_reqd_sub_group_size(TILE)))
#define ROW_BARRIER() sub_group_barrier(CLK_LOCAL_MEM_FENCE)
#define ROW_BROADCAST(result, value, source, slot) result = sub_group_broadcast(value, source)

#elif defined(WARP)
// A warp is two rows; 0x101f confines the shuffle to each.
#define ROW_KERNEL kernel
#define ROW_BARRIER() asm volatile("bar.warp.sync -1;" ::: "memory")
static inline REAL shuffle_row(REAL value, const uint source) {
    for (int word = 0; word < sizeof(REAL) / 4; word++)
        asm volatile("shfl.sync.idx.b32 %0, %0, %1, 0x101f, -1;" : "+r"(((uint *)&value)[word]) : "r"(source));
    return value;
}
#define ROW_BROADCAST(result, value, source, slot) result = shuffle_row(value, source)

#else
#define ROW_KERNEL kernel
#define ROW_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#if defined(WORK_GROUP)
#define ROW_BROADCAST(result, value, source, slot) result = work_group_broadcast(value, (size_t)source, (size_t)0)
#else
#define ROW_BROADCAST(result, value, source, slot)   \
    if (get_local_id(0) == source) slot = value;     \
    barrier(CLK_LOCAL_MEM_FENCE);                    \
    result = slot;                                   \
    barrier(CLK_LOCAL_MEM_FENCE)
#endif
#endif
