// The values of UNIT, which names a CPU's instructions for a layer, and what kernels on any of them share.

#define WIDENED 0
#define AVX512_BF16 1
#define AVX512_VNNI 2
#define AVX_VNNI 3
#define ARM_DOT 4
#define AMX 5
#define AVX2_VPMADDWD 6
#define ARM_MMLA 7

#ifdef HAS_PREFETCH
#define FETCH_AHEAD PREFETCH
#else
#define FETCH_AHEAD(address, locality) (void)0
#endif

// By its encoding: where LLVM 15 does not know that the CPU has an instruction, it drops the mnemonic without a word.
#define ARM_INSTRUCTION(encoding, d, n, m)                                                                      \
    __asm__(".irp i,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"    \
            ".set .Lnumber_v\\i, \\i\n"                                                                         \
            ".endr\n"                                                                                           \
            ".inst " encoding " | .Lnumber_%0 | (.Lnumber_%1 << 5) | (.Lnumber_%2 << 16)" : "+w"(d) : "w"(n), "w"(m))
