if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(list_programs programs.c)
target_include_directories(list_programs PRIVATE
  ${PROJECT_SOURCE_DIR}/host ${PROJECT_SOURCE_DIR}/kernels)
target_link_libraries(list_programs PRIVATE percl_static)

add_test(NAME portable_kernels
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/portable.sh $<TARGET_FILE:list_programs>)
set_tests_properties(portable_kernels PROPERTIES LABELS unsanitized)
percl_may_skip(portable_kernels)
