// Nothing but multiply-adds on 32-bit words, each an int32 or two f16, in CHAINS chains for each lane. A lane starts from its place
// in each row of `starts`. Those repeat after PERIOD words, and run on for a vector past that.

#if WIDTH == 1
typedef uint Words;
#else
typedef JOIN(uint, WIDTH) Words;
#endif

#if !IS_F16
// Products of two other chains leave no closed form, and lose nothing of the start.
#define STEP(chains, chain) (chains[chain] + chains[(chain + 1) % CHAINS] * chains[(chain + 2) % CHAINS])
#elif INLINE_PTX
// NVIDIA's driver has no cl_khr_fp16, though its GPUs have the instruction.
INLINE uint fma_pairs(uint pair, const uint factor, const uint addend) {
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(pair) : "r"(factor), "r"(addend));
    return pair;
}
#define STEP(chains, chain) fma_pairs(chains[chain], factor, addend)
#else
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define HALVES(words) JOIN(as_half, HALF_WIDTH)((Words)(words))
#define STEP(chains, chain) __builtin_astype(fma(HALVES(chains[chain]), HALVES(factor), HALVES(addend)), Words)
#endif

kernel void word_peak(global Words *sums, const ulong vectors, const uint factor, const uint addend, global const uint *starts) {
    const size_t i = get_global_id(0);
    if (i >= vectors) return;
    Words chains[CHAINS];
    UNROLLED (int chain = 0; chain < CHAINS; chain++) chains[chain] = LOAD(starts + chain * PITCH + (uint)(i * WIDTH) % PERIOD);
#pragma unroll STEP_UNROLL
    for (int step = 0; step < STEPS; step++)
        UNROLLED (int chain = 0; chain < CHAINS; chain++) chains[chain] = STEP(chains, chain);
    UNROLLED (int chain = 1; chain < CHAINS; chain++) chains[0] = 3 * chains[0] + chains[chain];
    sums[i] = chains[0];
}
