pdcc_script_test(samples/lac lac_test.py)
pdcc_script_test(samples/training training_test.py)
set_tests_properties(samples/lac samples/training PROPERTIES COST 100) # the long ones start first
