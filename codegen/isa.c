/* The table of instruction sets. */
#include "codegen/isa.h"

#include <stddef.h>

#include "runtime/core/cpu.h"

#define X86_CONDITION "defined(__x86_64__) && defined(__GNUC__)"

const IsaDefinition isa_table[ISA_COUNT] = {
    [ISA_AVX512] = {"avx512", "AVX-512", "avx512", "PDRT_ISA_AVX512", X86_CONDITION,
                    "pdrt_cpu_has_avx512"},
    [ISA_AVX2] = {"avx2", "AVX2 with FMA", "avx2", "PDRT_ISA_AVX2", X86_CONDITION,
                  "pdrt_cpu_has_avx2"},
    [ISA_NEON] = {"neon", "NEON", "baseline", NULL, "defined(__aarch64__) && defined(__ARM_NEON)",
                  NULL},
    [ISA_NONE] = {"none", "plain C", "baseline", "PDRT_ISA_PLAIN", NULL, NULL},
};

Isa isa_of_this_cpu(void) {
#if defined(__aarch64__)
    return ISA_NEON;
#else
    return pdrt_cpu_has_avx512() ? ISA_AVX512 : pdrt_cpu_has_avx2() ? ISA_AVX2 : ISA_NONE;
#endif
}
