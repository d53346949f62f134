add_executable(gradient_check check.c cases.c)
set_target_properties(gradient_check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(gradient_check PRIVATE pdcc_ir)

pdcc_script_test(gradients run.py $<TARGET_FILE:gradient_check> $<TARGET_FILE:pdcc>)
