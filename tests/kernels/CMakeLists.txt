set(sources main.c harness.c convolution_test.c integer_test.c math_test.c product_test.c reduction_test.c
  sequence_test.c training_test.c ${PROJECT_SOURCE_DIR}/runtime/core/cpu.c)

foreach(isa ${PDCC_KERNEL_ISAS})
  pdcc_unit_test(kernels_${isa} SOURCES ${sources} LIBRARIES pdcc_kernels_${isa})
  set_tests_properties(kernels_${isa} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# On AArch64 the baseline is NEON. Elsewhere NEON runs under emulation, and so without sanitizers.
find_program(PDCC_AARCH64_CC aarch64-linux-gnu-gcc)
find_program(PDCC_AARCH64_RUNNER qemu-aarch64)
if(PDCC_AARCH64_CC AND PDCC_AARCH64_RUNNER AND avx2 IN_LIST PDCC_KERNEL_ISAS
   AND NOT PDCC_SANITIZE)
  list(APPEND sources ${kernel_sources})
  file(GLOB headers *.h cross/*.h ${PROJECT_SOURCE_DIR}/kernels/*/*.h)
  set(program ${PROJECT_BINARY_DIR}/tests/kernels_neon)
  add_custom_command(OUTPUT ${program}
    COMMAND ${PDCC_AARCH64_CC} -std=c11 -O2 -Wall -Wextra -Werror -static -ffunction-sections
            -Wl,--gc-sections -I${PROJECT_SOURCE_DIR} -Icross ${sources} -lm -o ${program}
    DEPENDS ${sources} ${headers}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_custom_target(kernels_neon ALL DEPENDS ${program})
  add_test(NAME kernels_neon COMMAND ${PDCC_AARCH64_RUNNER} ${program})
endif()
