foreach(topic inspect dump names files)
  pdcc_script_test(inspection/${topic} ${topic}_test.py)
endforeach()
