if(NOT PERCL_TEST_PYTHON OR NOT PERCL_TEST_TORCH_PYTHON OR NOT TARGET percl_command)
  return()
endif()
add_test(NAME pytorch_training
  COMMAND ${PERCL_TEST_TORCH_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/pytorch_training.py
          ${PERCL_COMMAND})
percl_may_skip(pytorch_training)
set_tests_properties(pytorch_training PROPERTIES LABELS unsanitized)

if(TARGET percl AND NOT CMAKE_CROSSCOMPILING) # Python loads the library itself
  add_test(NAME pytorch_steps
    COMMAND ${PERCL_TEST_TORCH_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/pytorch_steps.py
            $<TARGET_FILE:percl>)
  percl_may_skip(pytorch_steps)
  set_tests_properties(pytorch_steps PROPERTIES LABELS unsanitized)
endif()

add_test(NAME sklearn_measures
  COMMAND ${PERCL_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/sklearn_measures.py
          ${PERCL_COMMAND})
percl_may_skip(sklearn_measures)
