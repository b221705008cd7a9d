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

kernel void particles(global Particle *kept, global uint *count, global const Particle *all, const World world, const uint n) {
    for (uint index = 0; index < n; index++) {
        const Particle old = all[index];
        if (any(old.position < world.box.low) || any(old.position >= world.box.high)) continue;
        const float3 velocity = old.velocity + world.time_step * world.gravity;
        const Particle moved = {old.position + world.time_step * velocity, velocity, {old.position.y, old.trail[0], old.trail[1]},
                                0.999f * old.mass, old.id, old.age + 1};
        kept[count[0]++] = moved;
    }
}
