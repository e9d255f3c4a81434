# scripts/cross.sh runs check.py, which needs two builds. This checks that the public headers suit
# MSVC, as far as Clang can tell without Microsoft's own headers.
find_program(PERCL_TEST_CLANG clang)
if(NOT PERCL_TEST_CLANG OR CMAKE_CROSSCOMPILING)
  return()
endif()
file(GLOB headers ${PROJECT_SOURCE_DIR}/include/percl/*.h)
list(FILTER headers EXCLUDE REGEX "/opencl\\.h$") # it needs the folder of Khronos's headers
foreach(standard c99 c++11)
  string(REGEX REPLACE "[0-9]" "" language ${standard})
  add_test(NAME msvc_headers_${standard}
    COMMAND ${PERCL_TEST_CLANG} --target=x86_64-pc-windows-msvc -ffreestanding -fsyntax-only
            -std=${standard} -pedantic -Wall -Wextra -Werror -I${PROJECT_SOURCE_DIR}/include
            -x ${language}-header ${headers})
endforeach()
