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

foreach(topic model npz driver)
  target_sources(runtime_${topic}_test PRIVATE scratch.c)
  target_compile_definitions(runtime_${topic}_test PRIVATE _XOPEN_SOURCE=700
    FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures/" DRIVER="$<TARGET_FILE:runtime_sample_driver>")
endforeach()
