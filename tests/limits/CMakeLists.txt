pdcc_unit_test(scratch_test SOURCES scratch_test.c LIBRARIES pdcc_support)
pdcc_unit_test(stacking_test SOURCES stacking_test.c LIBRARIES pdcc_passes)
