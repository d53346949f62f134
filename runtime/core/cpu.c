/* Which vector instructions this CPU and its operating system can run.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/cpu.h"

#if defined(__GNUC__) && (defined(__x86_64__) || defined(__i386__))

#include <cpuid.h>

/* Bits of XCR0, which lists the registers that the operating system saves. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6 };

static bool has_all(unsigned word, unsigned bits) {
    return (word & bits) == bits;
}

/* `features` are bits of EBX in leaf 7. */
static bool supports(unsigned registers, unsigned features) {
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    if (__get_cpuid_max(0, 0) < 7) {
        return false;
    }
    __cpuid(1, eax, ebx, ecx, edx);
    if (!has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA)) {
        return false;
    }
    __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    if (!has_all(eax, registers)) {
        return false;
    }
    __cpuid_count(7, 0, eax, ebx, ecx, edx);
    return has_all(ebx, features);
}

bool pdrt_cpu_has_avx2(void) {
    return supports(SAVES_YMM, bit_AVX2);
}

bool pdrt_cpu_has_avx512(void) {
    return supports(SAVES_ZMM, bit_AVX2 | bit_AVX512F | bit_AVX512VL | bit_AVX512BW | bit_AVX512DQ);
}

#else

bool pdrt_cpu_has_avx2(void) {
    return false;
}

bool pdrt_cpu_has_avx512(void) {
    return false;
}

#endif
