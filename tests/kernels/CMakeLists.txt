foreach(isa ${PDCC_KERNEL_ISAS})
  pdcc_unit_test(kernels_${isa}
    SOURCES main.c harness.c convolution_test.c math_test.c product_test.c reduction_test.c
            sequence_test.c ${PROJECT_SOURCE_DIR}/runtime/core/cpu.c
    LIBRARIES pdcc_kernels_${isa})
  set_tests_properties(kernels_${isa} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
