add_executable(test_client client/client.c)
target_link_libraries(test_client PRIVATE percl::percl)
add_test(NAME client COMMAND test_client)

add_test(NAME symbols COMMAND sh -c "\"$0\" -D --defined-only -j \"$1\" | LC_ALL=C sort | diff \"$2\" -"
         ${CMAKE_NM} $<TARGET_FILE:percl> ${CMAKE_CURRENT_SOURCE_DIR}/symbols.txt)

# What release 0.1.0 wrote and offered.
set(record ${CMAKE_CURRENT_SOURCE_DIR}/0.1.0)

add_test(NAME release_symbols COMMAND sh -c "! grep -vxFf \"$0\" \"$1\""
         ${CMAKE_CURRENT_SOURCE_DIR}/symbols.txt ${record}/symbols.txt)

foreach(program calls fields)
  add_executable(release_${program} ${program}.c)
  # Linking the file, not the target, keeps today's headers off the include path.
  target_link_libraries(release_${program} PRIVATE $<TARGET_FILE:percl> OpenCL::OpenCL m)
  target_include_directories(release_${program} PRIVATE ${record}/include)
  set_target_properties(release_${program} PROPERTIES BUILD_RPATH $<TARGET_FILE_DIR:percl>)
  add_dependencies(release_${program} percl)
endforeach()
add_test(NAME release_fields COMMAND release_fields)
add_test(NAME release_device_fields COMMAND release_fields device)
set_tests_properties(release_device_fields PROPERTIES LABELS unsanitized)

if(NOT PERCL_TEST_PYTHON)
  message(STATUS "Python was not found, so the runs recorded from a release are left out")
  return()
endif()
foreach(group models training checkpoints large_checkpoint options keys bench_keys)
  add_test(NAME release_${group}
    COMMAND ${PERCL_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/replay.py ${record} ${group}
            $<TARGET_FILE:percl_command> $<TARGET_FILE:release_calls>)
endforeach()
set_tests_properties(release_large_checkpoint release_bench_keys PROPERTIES LABELS unsanitized)

# The files that release 0.2.0 wrote.
foreach(group models checkpoints)
  add_test(NAME release_0.2.0_${group}
    COMMAND ${PERCL_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/replay.py
            ${CMAKE_CURRENT_SOURCE_DIR}/0.2.0 ${group}
            $<TARGET_FILE:percl_command> $<TARGET_FILE:release_calls>)
endforeach()
