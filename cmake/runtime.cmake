# The runtime that ships inside the output, built here for the tests and for pdcc's own use.

# A program that links pdcc_runtime defines pdrt_the_program.
file(GLOB runtime_sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/runtime/core/*.c ${PROJECT_SOURCE_DIR}/runtime/hosted/*.c)
add_library(pdcc_runtime STATIC ${runtime_sources})
target_link_libraries(pdcc_runtime PUBLIC Threads::Threads m)
