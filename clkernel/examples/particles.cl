typedef struct {
    float3 position, velocity;
    float trail[3];
    float mass;
    uint id;
    uchar age;
} Particle;

typedef struct {
    float3 low, high;
} Box;

typedef struct {
    Box box;
    float3 gravity;
    float time_step;
} World;

// A group counts its own particles first, so that it needs only one atomic in global memory.
kernel void particles(global Particle *kept, global uint *count, global const Particle *all, const World world, const uint n) {
    local uint in_group, first;
    if (get_local_id(0) == 0) in_group = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    Particle own = all[min((uint)get_global_id(0), n - 1)];
    const int3 is_within = own.position >= world.box.low && own.position < world.box.high;
    const bool is_kept = get_global_id(0) < n && is_within.x && is_within.y && is_within.z;
    const uint place = is_kept ? atomic_inc(&in_group) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) first = atomic_add(count, in_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_kept) {
        own.trail[2] = own.trail[1];
        own.trail[1] = own.trail[0];
        own.trail[0] = own.position.y;
        own.velocity += world.time_step * world.gravity;
        own.position += world.time_step * own.velocity;
        own.mass *= 0.999f;
        own.age++;
        kept[first + place] = own;
    }
}
