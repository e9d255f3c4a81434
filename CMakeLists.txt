cmake_minimum_required(VERSION 3.18)
project(percl VERSION 0.3.0 LANGUAGES C
        DESCRIPTION "Perceptrons and multilayer perceptrons on any OpenCL device")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" PERCL_TOP_LEVEL)
option(PERCL_BUILD_PROGRAMS "Build the command, examples and benchmarks" ${PERCL_TOP_LEVEL})
option(PERCL_BUILD_TESTS "Build the tests" ${PERCL_TOP_LEVEL})
option(PERCL_WERROR "Treat warnings as errors" OFF)

if(PERCL_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(CL_TARGET_OPENCL_VERSION=120)
include(cmake/System.cmake)
include(cmake/Dependencies.cmake)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wvla
                    $<$<BOOL:${PERCL_WERROR}>:-Werror>)
# In C, unlike C++, the constants of an enumeration are plain integers.
add_compile_options($<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-enum-float-conversion>)

add_library(percl_objects OBJECT)
# The library is all of host/, but for the command itself, the parts that are optional, and
# those for other systems and processors.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} host/*.c)
list(FILTER sources EXCLUDE REGEX "^host/cli/[^/]*$|/(posix|windows|mpi|onnx|x86|arm)/")
file(GLOB system_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     host/base/os/${PERCL_SYSTEM}/*.c)
list(APPEND sources ${system_sources})
list(FILTER sources EXCLUDE REGEX "/(console|interruption)\\.c$") # only the command uses these
target_sources(percl_objects PRIVATE ${sources})
target_include_directories(percl_objects PRIVATE include host kernels)
target_compile_definitions(percl_objects PRIVATE PERCL_EXPORTS PERCL_VERSION="${PROJECT_VERSION}")
target_link_libraries(percl_objects PRIVATE ${PERCL_DEPENDENCIES})
include(cmake/Kernels.cmake)
include(cmake/Header.cmake)
include(cmake/Instructions.cmake)
include(cmake/Onnx.cmake)

add_library(percl SHARED $<TARGET_OBJECTS:percl_objects>)
add_library(percl_static STATIC $<TARGET_OBJECTS:percl_objects>)
foreach(library percl percl_static)
  add_library(percl::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME percl)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
target_link_libraries(percl PRIVATE ${PERCL_DEPENDENCIES})
target_link_libraries(percl_static PUBLIC ${PERCL_DEPENDENCIES}) # the tests see internal headers
set_target_properties(percl PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

if(PERCL_BUILD_TESTS)
  if(NOT PERCL_BUILD_PROGRAMS)
    message(FATAL_ERROR "PERCL_BUILD_TESTS needs PERCL_BUILD_PROGRAMS")
  endif()
  enable_testing()
endif()

if(SKBUILD)
  include(cmake/Wheel.cmake)
  return()
endif()

add_subdirectory(host/train/mpi)
if(PERCL_BUILD_PROGRAMS)
  add_subdirectory(host/cli)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(PERCL_BUILD_TESTS)
  add_subdirectory(tests)
endif()
include(cmake/Install.cmake)
