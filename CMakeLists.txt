cmake_minimum_required(VERSION 3.20)
project(pdcc VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug or Release" FORCE)
endif()
option(PDCC_WERROR "Treat warnings as errors" OFF)
option(PDCC_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PDCC_TESTS "Build the tests" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2") # assertions stay on
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(PDCC_WERROR)
  add_compile_options(-Werror)
endif()
if(PDCC_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# pdcc_library(NAME): a static library pdcc_NAME of every C file under the directory NAME.
function(pdcc_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*.c)
  add_library(pdcc_${name} STATIC ${sources})
  target_compile_definitions(pdcc_${name} PUBLIC _XOPEN_SOURCE=700)
endfunction()

pdcc_library(support)
target_link_libraries(pdcc_support PUBLIC m)
pdcc_library(ir)
target_link_libraries(pdcc_ir PUBLIC pdcc_support)

include(cmake/runtime.cmake)
include(cmake/kernels.cmake)
include(cmake/frontend.cmake)
include(cmake/compiler.cmake)

if(PDCC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
