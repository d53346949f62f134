cmake_minimum_required(VERSION 3.20)
project(ocr_sample LANGUAGES C)

set(OCR_DETECTOR "" CACHE PATH "The folder of a PP-OCR text detector")
set(OCR_CLASSIFIER "" CACHE PATH "The folder of its angle classifier")
set(OCR_RECOGNISER "" CACHE PATH "The folder of its text recogniser")
set(OCR_DICTIONARY "" CACHE FILEPATH "The recogniser's characters; by default its inference.yml")
set(OCR_OPTIONS "" CACHE STRING "More options of pdcc emit, such as --isa avx2 --target native")
option(OCR_STATIC "Link the C library statically" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug or Release" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
add_compile_options(-ffunction-sections -fdata-sections)

find_package(pdcc REQUIRED HINTS ${PROJECT_SOURCE_DIR}/../../build)
find_package(Threads REQUIRED)
include(processing.cmake)

add_executable(ocr main.c print.c reader.c ${PROJECT_BINARY_DIR}/dictionary_text.c)
target_link_libraries(ocr PRIVATE ocr_processing Threads::Threads)
target_link_options(ocr PRIVATE -Wl,--gc-sections
  $<$<BOOL:${OCR_STATIC}>:-static> $<$<CONFIG:Release>:-s>)

# Sets `input` to the name of a model's one input, and `rows` and `columns` to its size, or to -1.
function(inspect_model variable)
  if("${${variable}}" STREQUAL "")
    message(FATAL_ERROR "Give -D${variable}=DIR, the folder of that model")
  endif()
  get_property(pdcc GLOBAL PROPERTY PDCC_EXECUTABLE)
  if(PDCC_EXECUTABLE)
    set(pdcc "${PDCC_EXECUTABLE}")
  endif()
  execute_process(COMMAND "${pdcc}" inspect "${${variable}}" --json OUTPUT_VARIABLE facts
    COMMAND_ERROR_IS_FATAL ANY)
  string(JSON count LENGTH "${facts}" inputs)
  string(JSON rank ERROR_VARIABLE ignored LENGTH "${facts}" inputs 0 shape)
  if(NOT count EQUAL 1 OR NOT rank EQUAL 4)
    message(FATAL_ERROR "${variable}: '${${variable}}' should take one input, a batch of images")
  endif()
  string(JSON input GET "${facts}" inputs 0 name)
  string(JSON rows GET "${facts}" inputs 0 shape 2)
  string(JSON columns GET "${facts}" inputs 0 shape 3)
  set(input "${input}" PARENT_SCOPE)
  set(rows ${rows} PARENT_SCOPE)
  set(columns ${columns} PARENT_SCOPE)
endfunction()

# Compiles a model for one image of the given size, and network.c as its adapter.
function(add_network name size)
  string(TOUPPER ${name} capitals)
  separate_arguments(options UNIX_COMMAND "${OCR_OPTIONS}")
  pdcc_add_model(${name} MODEL "${OCR_${capitals}}" OPTIONS --shape "${input}=1,3,${size}" ${options})
  add_library(${name}_network OBJECT network.c)
  target_compile_definitions(${name}_network PRIVATE MODEL=${name} MODEL_MACROS=${capitals}
    MODEL_NAME="${name}" MODEL_HEADER="${name}.h")
  target_link_libraries(${name}_network PUBLIC ${name})
  target_link_libraries(ocr PRIVATE ${name}_network)
endfunction()

inspect_model(OCR_DETECTOR)
add_network(detector 32..8192/32,32..8192/32)

# The classifier of PP-OCRv2 to v4 reads 48 by 192, whatever width its file declares.
inspect_model(OCR_CLASSIFIER)
if(rows GREATER 48 AND columns GREATER 0)
  add_network(classifier ${rows},${columns})
else()
  add_network(classifier 48,192)
endif()

inspect_model(OCR_RECOGNISER)
if(rows LESS 1)
  set(rows 48)
endif()
add_network(recogniser ${rows},320..9600)

set(dictionary "${OCR_DICTIONARY}")
if(dictionary STREQUAL "" AND EXISTS "${OCR_RECOGNISER}/inference.yml")
  set(dictionary "${OCR_RECOGNISER}/inference.yml")
elseif(NOT EXISTS "${dictionary}" OR IS_DIRECTORY "${dictionary}")
  message(FATAL_ERROR "Give -DOCR_DICTIONARY=FILE, the characters that the recogniser learnt")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${dictionary}")
file(READ "${dictionary}" bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${bytes}")
file(CONFIGURE OUTPUT dictionary_text.c @ONLY CONTENT [[
#include <stddef.h>
const unsigned char dictionary_text[] = {@bytes@0};
const size_t dictionary_bytes = sizeof dictionary_text - 1;
]])
