# The library ocr_processing: all that comes before and after the models, which it does not need.
find_path(STB_DIRECTORY stb_image.h PATH_SUFFIXES stb CMAKE_FIND_ROOT_PATH_BOTH)
if(NOT STB_DIRECTORY)
  message(FATAL_ERROR "stb_image.h is missing: install libstb-dev, or give -DSTB_DIRECTORY=DIR")
endif()

set(sources dictionary.c failure.c geometry.c image.c image_crop.c image_file.c image_resize.c
  regions.c sizes.c stb_image.c)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
add_library(ocr_processing STATIC ${sources})
target_include_directories(ocr_processing SYSTEM PUBLIC ${STB_DIRECTORY})
target_link_libraries(ocr_processing PUBLIC m)
# Places are rounded to pixels, so a fused multiply-add would make them depend on the CPU.
target_compile_options(ocr_processing PRIVATE -ffp-contract=off -fno-math-errno)
