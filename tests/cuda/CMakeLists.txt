# The C of the CUDA runtime, against the stand-in's headers, so that it is compiled and linted
# without a toolkit. tests/system/cuda_test.py runs it.
file(GLOB cuda_runtime_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/cuda/*.c)
add_library(pdcc_cuda_runtime OBJECT ${cuda_runtime_sources})
target_include_directories(pdcc_cuda_runtime SYSTEM PRIVATE include)

pdcc_script_test(cuda/emit emit_test.py)
