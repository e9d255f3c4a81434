# Apple's linker cannot wrap a call.
if(APPLE OR NOT TARGET OpenCL::OpenCL)
  return()
endif()

percl_suite(engines)
target_link_libraries(test_engines PRIVATE OpenCL::OpenCL)

# Each of these builds several programs, for tiles or vector widths that the device does not choose.
if(CRITERION_FOUND)
  set(slow "conformance/every_gpu_tile|conformance/*other_vector_widths")
  set_tests_properties(engines PROPERTIES ENVIRONMENT "CRITERION_TEST_PATTERN=!(${slow})")
  add_test(NAME engines_other_shapes COMMAND test_engines --filter "@(${slow})")
  set_tests_properties(engines_other_shapes PROPERTIES LABELS "slow;unsanitized")
endif()

# spy.c stands between the library and this.
target_link_options(test_engines PRIVATE LINKER:--wrap=percl_program_get)
