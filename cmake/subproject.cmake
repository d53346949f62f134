# pdcc inside another project, by FetchContent or add_subdirectory.
#
# It must run on this machine while that project configures, whatever that project's compiler and
# flags. So it has a build of its own, which is brought up to date here.

set(PDCC_EXECUTABLE "" CACHE FILEPATH "A pdcc to use, in place of building one")
set(PDCC_HOST_OPTIONS "" CACHE STRING "A list of CMake options for building pdcc itself")

function(pdcc_build_for_host directory)
  set(command ${CMAKE_COMMAND})
  if(CMAKE_CROSSCOMPILING)
    set(variables CC CFLAGS LDFLAGS CMAKE_TOOLCHAIN_FILE
      PKG_CONFIG PKG_CONFIG_PATH PKG_CONFIG_LIBDIR PKG_CONFIG_SYSROOT_DIR)
    list(TRANSFORM variables PREPEND --unset=)
    set(command ${CMAKE_COMMAND} -E env ${variables} ${CMAKE_COMMAND})
  endif()
  set(jobs "$ENV{CMAKE_BUILD_PARALLEL_LEVEL}")
  if(NOT jobs)
    cmake_host_system_information(RESULT jobs QUERY NUMBER_OF_LOGICAL_CORES)
  endif()
  if(NOT EXISTS "${directory}/pdcc")
    message(STATUS "pdcc: building the compiler, once")
  endif()
  execute_process(
    COMMAND ${command} -S "${CMAKE_CURRENT_SOURCE_DIR}" -B "${directory}" -G "${CMAKE_GENERATOR}"
            "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}" ${PDCC_HOST_OPTIONS}
    OUTPUT_VARIABLE log ERROR_VARIABLE log RESULT_VARIABLE status)
  if(status EQUAL 0)
    execute_process(
      COMMAND ${command} --build "${directory}" --target pdcc --config Release --parallel ${jobs}
      OUTPUT_VARIABLE log ERROR_VARIABLE log RESULT_VARIABLE status)
  endif()
  if(NOT status EQUAL 0)
    message(NOTICE "${log}")
    message(FATAL_ERROR "pdcc could not be built for this machine; docs/install.md lists what it "
      "needs. To use one that is built already, set PDCC_EXECUTABLE.")
  endif()
endfunction()

set(program "${PDCC_EXECUTABLE}")
if(NOT program)
  pdcc_build_for_host("${CMAKE_CURRENT_BINARY_DIR}/host")
  set(program "${CMAKE_CURRENT_BINARY_DIR}/host/pdcc")
endif()
set_property(GLOBAL PROPERTY PDCC_EXECUTABLE "${program}")
add_executable(pdcc::pdcc IMPORTED GLOBAL)
set_target_properties(pdcc::pdcc PROPERTIES IMPORTED_LOCATION "${program}")

include("${CMAKE_CURRENT_LIST_DIR}/add_model.cmake")
