# The frontend: the readers of saved programs and the importers of their ops.
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
find_program(PROTOC_C protoc-c REQUIRED)

set(schema_directory ${PROJECT_BINARY_DIR}/schema)
file(MAKE_DIRECTORY ${schema_directory})
add_custom_command(
  OUTPUT ${schema_directory}/program_desc.pb-c.c ${schema_directory}/program_desc.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${schema_directory} program_desc.proto
  DEPENDS ${PROJECT_SOURCE_DIR}/frontend/read/program_desc.proto
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/frontend/read
  VERBATIM)
add_library(pdcc_schema STATIC ${schema_directory}/program_desc.pb-c.c)
target_include_directories(pdcc_schema SYSTEM PUBLIC ${schema_directory})
target_link_libraries(pdcc_schema PUBLIC PkgConfig::PROTOBUF_C)

pdcc_library(frontend)
target_link_libraries(pdcc_frontend PUBLIC pdcc_ir PRIVATE pdcc_schema PkgConfig::JANSSON PkgConfig::ZLIB)

# importer_families.h has a line FAMILY(name) for each frontend/ops/name.c.
file(GLOB family_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/frontend/ops/*.c)
list(TRANSFORM family_files REPLACE ".*/([^/]*)\\.c$" "FAMILY(\\1)\n")
list(JOIN family_files "" family_lines)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/families/importer_families.h CONTENT "${family_lines}")
target_include_directories(pdcc_frontend PRIVATE ${PROJECT_BINARY_DIR}/families)
