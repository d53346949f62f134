add_executable(random_graph generate.c rules.c)
set_target_properties(random_graph PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(random_graph PRIVATE pdcc_ir pdcc_npz)

pdcc_script_test(random_graphs compare.py 1 8
  --pdcc $<TARGET_FILE:pdcc> --generator $<TARGET_FILE:random_graph>)
