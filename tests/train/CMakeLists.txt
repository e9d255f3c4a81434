percl_suite(train)

target_compile_definitions(test_train PRIVATE PERCL_COMMAND="${PERCL_COMMAND}")
add_dependencies(test_train percl_command)
