foreach(topic inspect dump names)
  pdcc_script_test(inspection/${topic} ${topic}_test.py)
endforeach()
