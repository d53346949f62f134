pdcc_script_test(samples/lac lac_test.py)
pdcc_script_test(samples/training training_test.py)
