add_executable(print_source print_source.c)
set_target_properties(print_source PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(print_source PRIVATE pdcc_frontend)

add_library(reader_fixture STATIC reader_fixture.c)
target_link_libraries(reader_fixture PUBLIC pdcc_frontend PkgConfig::CMOCKA)
foreach(name program_desc pir weights)
  pdcc_unit_test(${name}_test SOURCES ${name}_test.c LIBRARIES reader_fixture)
endforeach()
