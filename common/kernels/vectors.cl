// What the tuned kernels share. Where WIDTH is defined, `vector` is WIDTH values of REAL.

#define UNROLLED _Pragma("unroll") for
#define INLINE static inline __attribute__((always_inline))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// Without the instruction, fma() is a slow library call. PoCL reports it even where it builds for a CPU that has none.
#if HAS_FMA && (defined(__FMA__) || !defined(__x86_64__))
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
#if !PORTABLE && (defined(__aarch64__) || (defined(__x86_64__) && __clang_major__ >= 14))
// PoCL's vstore takes a vector in three pieces on x86. On Arm it stays a call, round which every sum would be spilled.
#define LOAD_SOME(count, from) ({ JOIN(REAL, count) loaded_; __builtin_memcpy(&loaded_, from, sizeof(loaded_)); loaded_; })
#define STORE_SOME(count, value, to) ({ const JOIN(REAL, count) stored_ = value; __builtin_memcpy(to, &stored_, sizeof(stored_)); })
#else
#define LOAD_SOME(count, from) JOIN(vload, count)(0, from)
#define STORE_SOME(count, value, to) JOIN(vstore, count)(value, 0, to)
#endif
#define LOAD(from) LOAD_SOME(WIDTH, from)
#define STORE(value, to) STORE_SOME(WIDTH, value, to)
#if defined(__aarch64__) && !PORTABLE
// So does min.
#undef min
#define min(a, b) ((a) < (b) ? (a) : (b))
#endif
#endif

// For a loop that already fills the registers. Unrolled for Arm, its loads are hoisted and then spilled.
#ifdef __aarch64__
#define UNROLLED_BY(count) _Pragma("unroll 1")
#else
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED_BY(count) PRAGMA(unroll count)
#endif

#define LINE_FLOATS 16
// NVIDIA's driver starts local memory 16 bytes into a line, where cp.async is far slower.
#define LINE_ALIGNED __attribute__((aligned(128)))

// An old Clang, such as 9, lets this built-in take no OpenCL pointer.
#if defined(__has_builtin) && __clang_major__ >= 14
#if !PORTABLE && __has_builtin(__builtin_prefetch) && (defined(__x86_64__) || defined(__aarch64__))
// OpenCL's own prefetch does nothing on PoCL.
#define PREFETCH(address, locality) __builtin_prefetch((const void *)(size_t)(address), 0, locality)
#define HAS_PREFETCH
#endif
#endif
#ifndef PREFETCH
#define PREFETCH(address, locality) prefetch(address, 1)
#endif
