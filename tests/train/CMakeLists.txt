percl_suite(train)

# Few machines have a decimal-comma locale installed, but most can compile one.
if(NOT EXISTS ${CMAKE_CURRENT_BINARY_DIR}/de_DE.UTF-8)
  execute_process(COMMAND localedef -i de_DE -f UTF-8 ${CMAKE_CURRENT_BINARY_DIR}/de_DE.UTF-8
                  OUTPUT_QUIET ERROR_QUIET)
endif()
target_compile_definitions(test_train PRIVATE PERCL_LOCALES="${CMAKE_CURRENT_BINARY_DIR}"
                           PERCL_COMMAND="$<TARGET_FILE:percl_command>")
add_dependencies(test_train percl_command)
