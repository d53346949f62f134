/* The floating-point mode of a run: round to nearest, no traps, denormals flushed to zero.
 * A denormal operand can cost a hundred times a normal one, and trained weights hold many.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_FLOAT_MODE_H
#define PDRT_FLOAT_MODE_H

#include <stdint.h>

typedef uint64_t pdrt_float_mode;

#if defined(__GNUC__) && defined(__SSE2__)

/* MXCSR: flush-to-zero, denormals-are-zero, and every exception masked. The exception flags are
 * left as they are, since changing them stalls the pipeline. */
#define PDRT_FLOAT_MODE_OF_RUN(mode) (((mode)&0x3F) | 0x9FC0)

static inline pdrt_float_mode pdrt_float_mode_get(void) {
    uint32_t word = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(word));
    return word;
}

static inline void pdrt_float_mode_set(pdrt_float_mode mode) {
    const uint32_t word = (uint32_t)mode;
    __asm__ volatile("ldmxcsr %0" : : "m"(word) : "memory");
}

#elif defined(__GNUC__) && defined(__aarch64__)

/* FPCR: flush-to-zero alone. */
#define PDRT_FLOAT_MODE_OF_RUN(mode) (UINT64_C(1) << 24)

static inline pdrt_float_mode pdrt_float_mode_get(void) {
    pdrt_float_mode mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void pdrt_float_mode_set(pdrt_float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else

/* Standard C has no control over denormals, so the caller's mode stays. */
#define PDRT_FLOAT_MODE_OF_RUN(mode) (mode)

static inline pdrt_float_mode pdrt_float_mode_get(void) {
    return 0;
}

static inline void pdrt_float_mode_set(pdrt_float_mode mode) {
    (void)mode;
}

#endif

/* Puts this thread in the mode of a run, and returns the mode to set afterwards. */
static inline pdrt_float_mode pdrt_float_mode_enter(void) {
    const pdrt_float_mode previous = pdrt_float_mode_get();
    pdrt_float_mode_set(PDRT_FLOAT_MODE_OF_RUN(previous));
    return previous;
}

#endif
