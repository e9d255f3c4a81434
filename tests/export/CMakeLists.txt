if(NOT PERCL_TEST_PYTHON OR NOT TARGET percl_command)
  message(STATUS "Python was not found, so the checks of exported models are left out")
  return()
endif()

foreach(name models every_section)
  add_executable(export_${name} ${name}.c)
  target_include_directories(export_${name} PRIVATE ${PROJECT_SOURCE_DIR}/host
                             ${PROJECT_SOURCE_DIR}/kernels ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(export_${name} PRIVATE percl_static ${PERCL_DEPENDENCIES})
  percl_launcher(${name} export_${name} export_${name})
endforeach()

# The scripts run what they compile, so in a cross build they take this machine's own compiler.
set(compiler ${CMAKE_C_COMPILER})
if(CMAKE_CROSSCOMPILING)
  set(compiler cc)
endif()

set(checks header pytorch)
if(percl_protobuf_c IN_LIST PERCL_DEPENDENCIES)
  list(APPEND checks onnx)
endif()
foreach(check ${checks})
  set(python ${PERCL_TEST_PYTHON})
  if(check STREQUAL pytorch)
    set(python ${PERCL_TEST_TORCH_PYTHON})
  endif()
  add_test(NAME export_${check}
    COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/check.py ${check}
            ${PERCL_COMMAND} ${models} ${compiler} reference)
  percl_may_skip(export_${check})
endforeach()
set_tests_properties(export_pytorch PROPERTIES LABELS unsanitized)

if(onnx IN_LIST checks)
  add_test(NAME export_tables
    COMMAND ${PERCL_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/tables.py
            ${PERCL_COMMAND} ${compiler})
  set_property(TEST export_tables APPEND PROPERTY ENVIRONMENT EVERY_SECTION=${every_section})
  percl_may_skip(export_tables)
endif()
