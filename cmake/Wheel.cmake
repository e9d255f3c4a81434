# What the Python package carries: the library and the command, side by side. A wheel holds no
# links, so the library has no version in its name.
set_property(TARGET percl PROPERTY VERSION)
set_property(TARGET percl PROPERTY SOVERSION)
add_subdirectory(host/cli)
set_target_properties(percl_command PROPERTIES
  OUTPUT_NAME command INSTALL_RPATH ${PERCL_ORIGIN} BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS percl percl_command RUNTIME DESTINATION percl LIBRARY DESTINATION percl
        ARCHIVE DESTINATION ${SKBUILD_NULL_DIR})

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # The extra "cpu" exists only here, so only here do messages advise it.
  set_source_files_properties(host/base/os/posix/library.c PROPERTIES
    COMPILE_DEFINITIONS PERCL_IN_WHEEL)

  set(PERCL_WHEEL_LOADER "" CACHE FILEPATH "ocl-icd's library, for machines that have only a driver")
  if(PERCL_WHEEL_LOADER)
    get_filename_component(loader ${PERCL_WHEEL_LOADER} REALPATH)
    install(PROGRAMS ${loader} DESTINATION percl/loader RENAME libOpenCL.so.1)
  endif()
endif()
