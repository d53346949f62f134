pdcc_script_test(samples/lac lac_test.py)
set_tests_properties(samples/lac PROPERTIES COST 100) # the long ones start first
if(NOT PDCC_SANITIZE) # five models learn their tasks, which takes optimised code
  pdcc_script_test(samples/training training_test.py)
  set_tests_properties(samples/training PROPERTIES COST 100)
endif()

# The whole of samples/ocr needs weights, so tests/system/ocr_test.py has that.
include(${PROJECT_SOURCE_DIR}/samples/ocr/processing.cmake)
pdcc_unit_test(samples_ocr_processing_test SOURCES ocr_processing_test.c LIBRARIES ocr_processing)
if(PDCC_SANITIZE) # stb's JPEG writer, which makes this test's photos, shifts into the sign bit
  set_source_files_properties(ocr_processing_test.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=shift)
endif()
