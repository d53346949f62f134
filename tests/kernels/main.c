/* Tests the kernels of one instruction set against naive references. */
#include "runtime/core/cpu.h"
#include "tests/kernels/harness.h"

enum { SKIPPED = 77 };

int main(void) {
#if defined(PDRT_ISA_AVX512)
    if (!pdrt_cpu_has_avx512()) {
        return SKIPPED;
    }
#elif defined(PDRT_ISA_AVX2)
    if (!pdrt_cpu_has_avx2()) {
        return SKIPPED;
    }
#endif
    return run_math_tests() + run_product_tests() + run_reduction_tests() +
               run_convolution_tests() + run_sequence_tests() + run_training_tests() +
               run_integer_tests() >
           0;
}
