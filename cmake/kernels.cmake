# The CPU kernels as a library for each instruction set, for their tests and their benchmark.
# pdcc_kernels_ISA passes its PDRT_ISA_ definition on, and needs the functions of step.h.

set(PDCC_KERNEL_ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND PDCC_KERNEL_ISAS avx2 avx512)
endif()

file(GLOB kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cpu/*.c)
foreach(isa ${PDCC_KERNEL_ISAS})
  add_library(pdcc_kernels_${isa} STATIC EXCLUDE_FROM_ALL ${kernel_sources})
  target_link_libraries(pdcc_kernels_${isa} PUBLIC m)
  if(NOT isa STREQUAL baseline)
    string(TOUPPER ${isa} name)
    target_compile_definitions(pdcc_kernels_${isa} PUBLIC PDRT_ISA_${name})
  endif()

  add_executable(bench_kernels_${isa} EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/kernels/layers.c)
  target_link_libraries(bench_kernels_${isa} PRIVATE pdcc_kernels_${isa})
endforeach()
