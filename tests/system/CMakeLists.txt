# Tests that need large tools, downloads or optimised code. `./dev system` runs them.
set(PDCC_SYSTEM_PYTHON "" CACHE FILEPATH "A Python with NumPy and pip, which turns these tests on")
if(NOT PDCC_SYSTEM_PYTHON)
  return()
endif()

list(FILTER script_environment EXCLUDE REGEX "^(CC|CFLAGS)=") # as a user has it
file(GLOB scripts CONFIGURE_DEPENDS *_test.py)
foreach(script ${scripts})
  string(REGEX REPLACE ".*/(.*)_test.py" "system/\\1" name ${script})
  add_test(NAME ${name} COMMAND ${PDCC_SYSTEM_PYTHON} ${script})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${script_environment}" COST 100)
endforeach()
