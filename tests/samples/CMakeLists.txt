pdcc_script_test(samples/lac lac_test.py)
