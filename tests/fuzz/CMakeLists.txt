# Without PDCC_FUZZ, libFuzzer cannot see into the readers, so the test changes its seeds blindly.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(fuzz_targets OBJECT ${sources})
target_link_libraries(fuzz_targets PUBLIC pdcc_cli pdcc_train ${CMAKE_DL_LIBS})
if(NOT PDCC_SANITIZE OR NOT CMAKE_C_COMPILER_ID STREQUAL Clang)
  set_target_properties(fuzz_targets PROPERTIES EXCLUDE_FROM_ALL ON) # they are still linted
  return()
endif()

target_compile_options(fuzz_targets PRIVATE -fsanitize=fuzzer-no-link)
add_executable(fuzzer)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
set_target_properties(fuzzer PROPERTIES
  ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
pdcc_script_test(fuzz fuzz.py --fuzzer $<TARGET_FILE:fuzzer> --quick)
