# The passes, the code generator and the command line.

set(generated_directory ${PROJECT_BINARY_DIR}/generated)

# The files that pdcc writes out, such as those that ship in its output, are embedded as strings.
file(GLOB_RECURSE shipped_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  runtime/*.c runtime/*.h kernels/*.c kernels/*.h kernels/*.inc kernels/*.cu kernels/*.cuh
  views/page/* cli/*.py)
file(CONFIGURE OUTPUT ${generated_directory}/shipped_files.txt CONTENT "${shipped_files}")
add_custom_command(
  OUTPUT ${generated_directory}/embedded.c
  COMMAND ${CMAKE_COMMAND} -DLIST=${generated_directory}/shipped_files.txt
          -DOUTPUT=${generated_directory}/embedded.c -P cmake/embed.cmake
  DEPENDS cmake/embed.cmake ${generated_directory}/shipped_files.txt ${shipped_files}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Embedding the runtime and the kernels"
  VERBATIM)
set_source_files_properties(${generated_directory}/embedded.c
  PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)

pdcc_library(codegen)
target_sources(pdcc_codegen PRIVATE ${generated_directory}/embedded.c)
target_link_libraries(pdcc_codegen PUBLIC pdcc_ir PRIVATE pdcc_runtime)

# What pdcc train runs. From pdcc_train it takes only the parts that need no model.
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pdcc_library(runner)
target_compile_definitions(pdcc_runner PRIVATE _FILE_OFFSET_BITS=64)
target_link_libraries(pdcc_runner PUBLIC pdcc_support pdcc_train PRIVATE PkgConfig::YAML PkgConfig::ZLIB)

pdcc_library(cli)
target_link_libraries(pdcc_cli PRIVATE Threads::Threads PkgConfig::JANSSON)
target_compile_definitions(pdcc_cli PUBLIC PDCC_VERSION="${PROJECT_VERSION}")

pdcc_library(passes)
target_link_libraries(pdcc_passes PUBLIC pdcc_ir)

pdcc_library(views)
target_link_libraries(pdcc_views PUBLIC pdcc_frontend pdcc_codegen)

target_link_libraries(pdcc_cli PUBLIC pdcc_views pdcc_runner pdcc_frontend pdcc_passes pdcc_codegen pdcc_npz)
add_executable(pdcc cli/main.c)
target_link_libraries(pdcc PRIVATE pdcc_cli)
# The generator expression keeps it at the top with a multi-configuration generator too.
set_target_properties(pdcc PROPERTIES RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
