add_library(runtime_sample OBJECT sample_program.c)

add_executable(runtime_sample_driver $<TARGET_OBJECTS:runtime_sample>)
set_target_properties(runtime_sample_driver PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(runtime_sample_driver PRIVATE pdcc_driver)

foreach(topic model run memory array parallel)
  pdcc_unit_test(runtime_${topic}_test
    SOURCES ${topic}_test.c harness.c LIBRARIES runtime_sample pdcc_runtime)
endforeach()
pdcc_unit_test(runtime_npz_test SOURCES npz_test.c LIBRARIES pdcc_npz m)
pdcc_unit_test(runtime_driver_test
  SOURCES driver_test.c LIBRARIES runtime_sample pdcc_npz pdcc_runtime)
add_dependencies(runtime_driver_test runtime_sample_driver)

add_library(runtime_trainer OBJECT sample_trainer.c)
set(topics_with_files model npz driver)

# These need barriers, and a linker that can redirect calls.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  pdcc_unit_test(runtime_ranks_test SOURCES ranks_test.c LIBRARIES runtime_trainer pdcc_train)
  set_tests_properties(runtime_ranks_test PROPERTIES TIMEOUT 120)

  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS faults.c)
  file(STRINGS faults.c wrapped REGEX "^(FAIL|WRAP)\\(")
  string(REGEX MATCHALL "(FAIL|WRAP)\\([a-z0-9_]+" wrapped "${wrapped}")
  list(TRANSFORM wrapped REPLACE "^.*\\(" "LINKER:--wrap=")
  add_library(runtime_faults OBJECT faults.c)
  target_compile_definitions(runtime_faults PRIVATE _XOPEN_SOURCE=700)
  target_link_libraries(runtime_faults PRIVATE PkgConfig::CMOCKA)
  target_link_options(runtime_faults INTERFACE ${wrapped})
  foreach(topic checkpoint trainer_faults)
    pdcc_unit_test(runtime_${topic}_test
      SOURCES ${topic}_test.c LIBRARIES runtime_faults runtime_trainer pdcc_train)
    # They fork hundreds of times, which is slow with a large heap.
    set_tests_properties(runtime_${topic}_test PROPERTIES
      ENVIRONMENT ASAN_OPTIONS=quarantine_size_mb=2)
  endforeach()
  pdcc_unit_test(runtime_driver_faults_test
    SOURCES driver_faults_test.c LIBRARIES runtime_faults runtime_sample pdcc_driver)
  list(APPEND topics_with_files ranks checkpoint trainer_faults driver_faults)
endif()

foreach(topic ${topics_with_files})
  target_sources(runtime_${topic}_test PRIVATE scratch.c)
  target_compile_definitions(runtime_${topic}_test PRIVATE _XOPEN_SOURCE=700
    FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures/" DRIVER="$<TARGET_FILE:runtime_sample_driver>")
endforeach()
