if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

add_library(posing MODULE posing.c)
set_target_properties(posing PROPERTIES C_VISIBILITY_PRESET default)
target_compile_definitions(posing PRIVATE _GNU_SOURCE)
target_include_directories(posing PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
target_link_libraries(posing PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})

add_test(NAME posing_conformance
  COMMAND ${CMAKE_COMMAND} -E env LD_PRELOAD=$<TARGET_FILE:posing>
          $<TARGET_FILE:test_engines> --filter "conformance/*_gpu")
set_tests_properties(posing_conformance PROPERTIES LABELS unsanitized)

if(NOT PERCL_TEST_PYTHON)
  return()
endif()
set(scripts launches devices memory no_loader)
find_package(MPI QUIET COMPONENTS C)
if(TARGET percl_mpi AND MPIEXEC_EXECUTABLE)
  list(APPEND scripts ranks)
endif()
foreach(script ${scripts})
  add_test(NAME posing_${script}
    COMMAND ${PERCL_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}.py
            $<TARGET_FILE:posing> $<TARGET_FILE:percl_command> ${MPIEXEC_EXECUTABLE})
  set_tests_properties(posing_${script} PROPERTIES LABELS unsanitized)
endforeach()
# These build many programs that no other test shares.
set_property(TEST posing_conformance posing_launches posing_devices APPEND PROPERTY LABELS slow)
