// NVIDIA's instructions, for mma_nvidia.cl. Every format has its operands' bytes in the same places.

#if FORMAT == INT8
#define IN_PLACE "+r"
#else
#define IN_PLACE "+f"
#endif

#if FORMAT == BF16
#define SHAPE_AND_TYPES "m16n8k16.row.col.f32.bf16.bf16.f32"
#elif FORMAT == F16
#define SHAPE_AND_TYPES "m16n8k16.row.col.f32.f16.f16.f32"
#elif FORMAT == FP8
#define SHAPE_AND_TYPES "m16n8k32.row.col.f32.e4m3.e4m3.f32"
#elif FORMAT == INT8
#define SHAPE_AND_TYPES "m16n8k32.row.col.s32.s8.s8.s32"
#else
#define SHAPE_AND_TYPES "m16n8k8.row.col.f32.tf32.tf32.f32"
#endif

INLINE void ldmatrix_x4(const Exchange exchange, uint *to, local const uint4 *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"((uint)(size_t)row) : "memory");
}

// The value of the lane whose number differs in these bits.
INLINE float shuffle_xor(const Exchange exchange, float value, const uint bits) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(bits));
    return value;
}

INLINE void mma_sync(const Exchange exchange, Sum *sums, const uint *a, const uint *b) {
#if INSTRUCTIONS == AMPERE
    asm volatile("mma.sync.aligned." SHAPE_AND_TYPES " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : IN_PLACE(sums[0]), IN_PLACE(sums[1]), IN_PLACE(sums[2]), IN_PLACE(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#elif FORMAT == F16
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) : "r"(a[0]), "r"(a[1]), "r"(b[0]));
#else
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
                 : "+r"(sums[0]), "+r"(sums[1]) : "r"(a[0]), "r"(b[0]));
#endif
}
