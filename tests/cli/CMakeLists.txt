foreach(topic usage model_flags bad_input build emit targets train tuning firmware run_limits)
  pdcc_script_test(cli/${topic} ${topic}_test.py)
endforeach()
pdcc_script_test(cli/sequence_tuning sequence_tuning_test.py)
