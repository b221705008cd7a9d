// What the tuned kernels share. Where WIDTH is defined, `vector` is WIDTH values of REAL.

#define UNROLLED _Pragma("unroll") for
#define INLINE static inline __attribute__((always_inline))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// Without the instruction, fma() is a slow library call.
#if HAS_FMA
#define FMA(a, b, c) fma(a, b, c)
#else
#define FMA(a, b, c) ((a) * (b) + (c))
#endif

#ifndef REAL
#define REAL float
#endif
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// LOAD and STORE take an address of any alignment.
#if WIDTH == 1
typedef REAL vector;
#define LOAD(from) (*(from))
#define STORE(value, to) (*(to) = (value))
#elif WIDTH > 1
typedef JOIN(REAL, WIDTH) vector;
#define LOAD(from) JOIN(vload, WIDTH)(0, from)
#define STORE(value, to) JOIN(vstore, WIDTH)(value, 0, to)
#endif
