pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# pdcc_unit_test(NAME SOURCES ... LIBRARIES ...): a cmocka program, run as the test NAME.
function(pdcc_unit_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${TEST_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${TEST_LIBRARIES} PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# A sanitizer's report must not look like status 1, which says that the model is at fault.
set(script_environment PDCC_CACHE=${PROJECT_BINARY_DIR}/tests/cache PYTHONDONTWRITEBYTECODE=1
  PDCC=$<TARGET_FILE:pdcc>
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/cli:${PROJECT_SOURCE_DIR}/samples/training
  ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1)
set(emitted_flags "-Wall -Wextra -Wpedantic -Werror")
if(PDCC_SANITIZE)
  # The tensors are tiny, so compiling is what takes time. Optimised code is for the plain build.
  string(APPEND emitted_flags " -O0 -fsanitize=address,undefined -fno-sanitize-recover=all")
endif()
list(APPEND script_environment CC=${CMAKE_C_COMPILER} CFLAGS=${emitted_flags})
find_program(PDCC_LLD ld.lld) # it links the sanitizers' runtimes in half the time
if(PDCC_SANITIZE AND PDCC_LLD)
  list(APPEND script_environment LDFLAGS=-fuse-ld=lld)
endif()

# pdcc_script_test(NAME SCRIPT ARGUMENTS...): a Python script that runs pdcc, as the test NAME.
function(pdcc_script_test name script)
  add_test(NAME ${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${script_environment}")
endfunction()

file(GLOB ir_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.pdir)
foreach(file ${ir_files})
  pdcc_script_test(${file} filecheck.py --pdcc $<TARGET_FILE:pdcc> ${CMAKE_CURRENT_SOURCE_DIR}/${file})
endforeach()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(directory ${suite} DIRECTORY)
  add_subdirectory(${directory})
endforeach()
