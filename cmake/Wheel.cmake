# What the Python package carries: the library and the command, side by side. A wheel holds no
# links, so the library has no version in its name.
set_property(TARGET percl PROPERTY VERSION)
set_property(TARGET percl PROPERTY SOVERSION)
add_subdirectory(host/cli)
set_target_properties(percl_command PROPERTIES
  OUTPUT_NAME command INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
set_source_files_properties(host/backend/runtime/opencl.c PROPERTIES COMPILE_DEFINITIONS PERCL_IN_WHEEL)
install(TARGETS percl percl_command DESTINATION percl)

set(PERCL_WHEEL_LICENSES "" CACHE PATH "The licences of the libraries that the wheel will carry")
if(PERCL_WHEEL_LICENSES)
  install(DIRECTORY ${PERCL_WHEEL_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
endif()
