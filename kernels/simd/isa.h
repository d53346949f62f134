/* The instruction set that a source file is compiled for.
 *
 * A file that includes this header is compiled once for each instruction set of the build, with
 * one of PDRT_ISA_AVX512, PDRT_ISA_AVX2 and PDRT_ISA_PLAIN defined. With none, it gets what every
 * CPU of its architecture has: NEON on AArch64, and plain C elsewhere. No compiler flag is needed,
 * as its functions lie between PDRT_ISA_BEGIN and PDRT_ISA_END, after the last #include. External
 * names go through PDRT_ISA_NAME to keep the copies apart.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_ISA_H
#define PDRT_ISA_H

#define PDRT_PRAGMA(...) _Pragma(#__VA_ARGS__)

#if defined(__clang__)
#define PDRT_TARGET_BEGIN(features)                                                                \
    PDRT_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define PDRT_TARGET_END PDRT_PRAGMA(clang attribute pop)
#else
#define PDRT_TARGET_BEGIN(features) PDRT_PRAGMA(GCC push_options) PDRT_PRAGMA(GCC target(features))
#define PDRT_TARGET_END PDRT_PRAGMA(GCC pop_options)
#endif

#if defined(PDRT_ISA_AVX512)
#define PDRT_ISA_NAME(name) name##_avx512
#define PDRT_ISA_BEGIN PDRT_TARGET_BEGIN("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq")
#define PDRT_ISA_END PDRT_TARGET_END
#elif defined(PDRT_ISA_AVX2)
#define PDRT_ISA_NAME(name) name##_avx2
#define PDRT_ISA_BEGIN PDRT_TARGET_BEGIN("avx2,fma")
#define PDRT_ISA_END PDRT_TARGET_END
#else
#if defined(__aarch64__) && defined(__ARM_NEON) && !defined(PDRT_ISA_PLAIN)
#define PDRT_ISA_NEON 1
#endif
#define PDRT_ISA_NAME(name) name##_baseline
#define PDRT_ISA_BEGIN
#define PDRT_ISA_END
#endif

/* Goes before a loop whose iterations do not depend on one another. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define PDRT_INDEPENDENT PDRT_PRAGMA(clang loop vectorize(assume_safety))
#elif defined(__GNUC__)
#define PDRT_INDEPENDENT PDRT_PRAGMA(GCC ivdep)
#else
#define PDRT_INDEPENDENT
#endif

#endif
