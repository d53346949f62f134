cmake_minimum_required(VERSION 3.20)
project(lac_sample LANGUAGES C CXX)

set(LAC_FOLDER "" CACHE PATH "A folder that holds model/ and conf/")
find_program(PDCC pdcc HINTS ${PROJECT_SOURCE_DIR}/../../build REQUIRED)
if(NOT IS_DIRECTORY "${LAC_FOLDER}/model")
  message(FATAL_ERROR "Give -DLAC_FOLDER=DIR, a folder that holds model/ and conf/")
endif()

# The sources that pdcc emits are a CMake project of their own, which defines the library `lac`.
execute_process(COMMAND ${PDCC} emit ${LAC_FOLDER}/model --name lac -o ${PROJECT_BINARY_DIR}/sources
  COMMAND_ERROR_IS_FATAL ANY)
set(LAC_EMBED_WEIGHTS ON CACHE BOOL "" FORCE)
add_subdirectory(${PROJECT_BINARY_DIR}/sources ${PROJECT_BINARY_DIR}/lac)

find_package(Threads REQUIRED)
add_executable(segment main.cpp segmenter.cpp)
target_compile_features(segment PRIVATE cxx_std_17)
target_link_libraries(segment PRIVATE lac Threads::Threads)
