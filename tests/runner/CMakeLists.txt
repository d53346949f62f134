foreach(topic slots lines tensor_text)
  pdcc_unit_test(runner_${topic}_test SOURCES ${topic}_test.c LIBRARIES pdcc_runner)
endforeach()
target_link_libraries(runner_lines_test PRIVATE PkgConfig::ZLIB)

foreach(topic config project)
  pdcc_script_test(runner/${topic} ${topic}_test.py)
endforeach()
