# Only an ELF library lists its exports in the way that the script reads.
if(NOT WIN32 AND NOT APPLE)
  add_test(NAME release_names
    COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/names.sh ${CMAKE_NM} $<TARGET_FILE:percl>
            ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/names.txt)
endif()

add_executable(release_calls calls.c)
target_link_libraries(release_calls PRIVATE percl::percl)
percl_launcher(calls release_calls release_calls)

if(NOT PERCL_TEST_PYTHON)
  message(STATUS "Python was not found, so the runs recorded from a release are left out")
  return()
endif()

# What release 0.1.0 wrote and offered.
set(record ${CMAKE_CURRENT_SOURCE_DIR}/0.1.0)
foreach(group models training checkpoints large_checkpoint options keys bench_keys)
  add_test(NAME release_${group}
    COMMAND ${PERCL_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/replay.py ${record} ${group}
            ${PERCL_COMMAND} ${calls})
endforeach()
set_tests_properties(release_large_checkpoint release_bench_keys PROPERTIES LABELS unsanitized)

# The files that later releases wrote.
foreach(release 0.2.0 0.3.0)
  foreach(group models checkpoints)
    add_test(NAME release_${release}_${group}
      COMMAND ${PERCL_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/replay.py
              ${CMAKE_CURRENT_SOURCE_DIR}/${release} ${group} ${PERCL_COMMAND} ${calls})
  endforeach()
endforeach()
