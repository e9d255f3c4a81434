# What the build does differently on Linux, macOS and Windows.
if(MSVC)
  message(FATAL_ERROR "percl is built with GCC or Clang; on Windows, that is MinGW-w64. Programs "
                      "that MSVC compiles can use the DLL. See docs/installing.md.")
endif()

add_compile_definitions(_XOPEN_SOURCE=700)
# Clang would fuse products and sums where the processor can, and so round unlike other systems.
add_compile_options($<$<C_COMPILER_ID:Clang,AppleClang>:-ffp-contract=off>)
set(PERCL_SYSTEM posix)   # the folder of host/base/os/ to build
set(PERCL_ORIGIN $ORIGIN) # in a search path for libraries, the folder of the file itself
set(PERCL_SYSTEM_LIBRARIES ${CMAKE_DL_LIBS} m)

if(WIN32)
  set(PERCL_SYSTEM windows)
  # The compiler's own run-time libraries go into each file, so that only libpercl.dll is shipped.
  add_link_options(-static)
  # MinGW's isnan and isfinite convert a double to a float, in a branch that they do not take.
  add_compile_options(-Wno-float-conversion)
  # Windows looks for a DLL beside the program.
  if(PERCL_TOP_LEVEL)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
elseif(APPLE)
  set(PERCL_ORIGIN @loader_path)
  add_compile_definitions(CL_SILENCE_DEPRECATION)
  list(APPEND PERCL_SYSTEM_LIBRARIES iconv)
else()
  list(APPEND PERCL_SYSTEM_LIBRARIES pthread) # part of glibc itself only from 2.34 on
endif()
