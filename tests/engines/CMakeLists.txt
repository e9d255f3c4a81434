# Apple's linker cannot wrap a call.
if(APPLE OR NOT TARGET OpenCL::OpenCL)
  return()
endif()

percl_suite(engines)
target_link_libraries(test_engines PRIVATE OpenCL::OpenCL)

# spy.c stands between the library and this.
target_link_options(test_engines PRIVATE LINKER:--wrap=percl_program_get)
