percl_suite(train)

target_compile_definitions(test_train PRIVATE PERCL_COMMAND="$<TARGET_FILE:percl_command>")
add_dependencies(test_train percl_command)
