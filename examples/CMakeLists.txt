# Each example exits with 1 if its claim fails, so each is also a test.
foreach(name classify gates xor disc own_loss image)
  add_executable(example_${name} ${name}.c)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE percl::percl m)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()
target_link_libraries(example_own_loss PRIVATE OpenCL::OpenCL)
target_link_libraries(example_image PRIVATE OpenCL::OpenCL)
