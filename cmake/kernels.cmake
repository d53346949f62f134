# The CPU kernels as a library for each instruction set, for their tests and their benchmark.
# pdcc_kernels_ISA passes its PDRT_ISA_ definition on, and needs the functions of step.h.

# `wide` is plain C with the vector length and the tiles of AVX-512, so that any CPU can test those.
# Sanitized kernels are slow to compile, so such a build has only the best set of this CPU.
if(NOT PDCC_KERNEL_ISAS)
  set(PDCC_KERNEL_ISAS baseline)
  if(NOT PDCC_SANITIZE)
    list(APPEND PDCC_KERNEL_ISAS wide)
  endif()
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    if(PDCC_SANITIZE)
      file(STRINGS /proc/cpuinfo has_avx512 REGEX "^flags.* avx512vl" LIMIT_COUNT 1)
      if(has_avx512)
        list(APPEND PDCC_KERNEL_ISAS avx512)
      else()
        list(APPEND PDCC_KERNEL_ISAS avx2)
      endif()
    else()
      list(APPEND PDCC_KERNEL_ISAS avx2 avx512)
    endif()
  endif()
endif()

file(GLOB kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cpu/*.c)
list(FILTER kernel_sources EXCLUDE REGEX "/blas_") # tested through pdcc --blas
foreach(isa ${PDCC_KERNEL_ISAS})
  add_library(pdcc_kernels_${isa} STATIC EXCLUDE_FROM_ALL ${kernel_sources})
  target_link_libraries(pdcc_kernels_${isa} PUBLIC m)
  if(isa STREQUAL wide)
    target_compile_definitions(pdcc_kernels_wide PUBLIC PDRT_ISA_PLAIN PDRT_LANES=16)
    target_compile_options(pdcc_kernels_wide PUBLIC -Wno-psabi)
  elseif(NOT isa STREQUAL baseline)
    string(TOUPPER ${isa} name)
    target_compile_definitions(pdcc_kernels_${isa} PUBLIC PDRT_ISA_${name})
  endif()

  add_executable(bench_kernels_${isa} EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/kernels/layers.c)
  target_link_libraries(bench_kernels_${isa} PRIVATE pdcc_kernels_${isa})
endforeach()
