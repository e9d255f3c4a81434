# Finds each dependency on the system, or else fetches a pinned release and builds it into percl.
option(PERCL_FETCH "Build the pinned releases, even of libraries that the system has" OFF)
option(PERCL_WITH_ONNX "Export to ONNX, if protobuf-c's compiler is found" ON)
set(PERCL_SOURCES "$ENV{PERCL_SOURCES}" CACHE PATH
    "A folder with a copy of each pinned release, to use instead of the network")

# Each release has its address, its SHA-256 and the name of its licence file.
set(release_jansson https://github.com/akheron/jansson/archive/refs/tags/v2.14.tar.gz
    c739578bf6b764aa0752db9a2fdadcfe921c78f1228c7ec0bb47fa804c55d17b LICENSE)
set(release_utf8proc https://github.com/JuliaStrings/utf8proc/archive/refs/tags/v2.9.0.tar.gz
    18c1626e9fc5a2e192311e36b3010bfc698078f692888940f1fa150547abb0c1 LICENSE.md)
set(release_zlib https://github.com/madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
    9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23 LICENSE)
set(release_opencl-headers
    https://github.com/KhronosGroup/OpenCL-Headers/archive/refs/tags/v2024.10.24.tar.gz
    159f2a550592bae49859fee83d372acd152328fdf95c0dcd8b9409f8fad5db93 LICENSE)
set(release_protobuf-c
    https://github.com/protobuf-c/protobuf-c/releases/download/v1.5.1/protobuf-c-1.5.1.tar.gz
    20d1dc257da96f8ddff8be4dd9779215bbd0a6069ed53bbe9de38fa7629be06b LICENSE)
set(release_onnx https://github.com/onnx/onnx/archive/refs/tags/v1.17.0.tar.gz
    8d5e983c36037003615e5a02d36b18fc286541bf52de1a78f6cf9f32005a820e LICENSE)

include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW) # unpacked files are dated now, so a new release is rebuilt
endif()

# Unpacks a release, and sets `source` to its folder. In PERCL_SOURCES, NAME.tar.gz must have the
# release's hash, while a folder NAME is taken as it is.
function(percl_fetch name)
  list(POP_FRONT release_${name} url hash licence)
  set(source ${PERCL_SOURCES}/${name})
  if(PERCL_SOURCES)
    set(url ${source}.tar.gz)
    if(NOT EXISTS ${source} AND NOT EXISTS ${url})
      message(FATAL_ERROR "PERCL_SOURCES has neither ${url} nor the folder ${source}")
    endif()
  endif()
  if(NOT PERCL_SOURCES OR NOT EXISTS ${source})
    # The folder "none" does not exist, which keeps the release's own CMake files out of this build.
    FetchContent_Declare(percl_${name} URL ${url} URL_HASH SHA256=${hash} SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(percl_${name})
    set(source ${percl_${name}_SOURCE_DIR})
  endif()
  message(STATUS "Using the pinned release of ${name}")
  file(READ ${source}/${licence} theirs)
  file(READ ${PROJECT_SOURCE_DIR}/licenses/${name}.txt ours)
  if(NOT ours STREQUAL theirs)
    message(FATAL_ERROR "licenses/${name}.txt differs from ${source}/${licence}; copy that there")
  endif()
  set(source ${source} PARENT_SCOPE)
endfunction()

# Makes `target` stand for the system's copy of a library, if it has one.
function(percl_find target header library)
  if(PERCL_FETCH)
    return()
  endif()
  find_path(${target}_include ${header})
  find_library(${target}_library ${library})
  mark_as_advanced(${target}_include ${target}_library)
  if(${target}_include AND ${target}_library)
    add_library(${target} INTERFACE)
    target_include_directories(${target} SYSTEM INTERFACE ${${target}_include})
    target_link_libraries(${target} INTERFACE ${${target}_library})
  endif()
endfunction()

# Makes `target` a static library of the files that match the patterns after `headers`. Its
# symbols stay hidden, so they cannot clash with another copy in the same process.
function(percl_build target headers)
  file(GLOB files ${ARGN})
  add_library(${target} STATIC EXCLUDE_FROM_ALL ${files})
  target_include_directories(${target} SYSTEM PUBLIC ${headers})
  target_compile_options(${target} PRIVATE -w)
endfunction()

percl_find(percl_jansson jansson.h jansson)
if(NOT TARGET percl_jansson)
  percl_fetch(jansson)
  set(json_inline inline)
  foreach(feature long_long localeconv atomic_builtins sync_builtins)
    set(json_have_${feature} 1)
  endforeach()
  configure_file(${source}/src/jansson_config.h.in jansson/jansson_config.h)
  # On Windows, Jansson would take Microsoft's old printf, which rounds a tie differently.
  file(CONFIGURE OUTPUT jansson/jansson_private_config.h CONTENT
       "#include <stdio.h>\n#define _snprintf snprintf\n#define _vsnprintf vsnprintf\n")
  percl_build(percl_jansson "${source}/src;${PROJECT_BINARY_DIR}/jansson" ${source}/src/*.c)
  target_compile_definitions(percl_jansson PRIVATE
    HAVE_STDINT_H HAVE_UNISTD_H HAVE_FCNTL_H HAVE_ATOMIC_BUILTINS USE_URANDOM USE_WINDOWS_CRYPTOAPI)
endif()

percl_find(percl_utf8proc utf8proc.h utf8proc)
if(NOT TARGET percl_utf8proc)
  percl_fetch(utf8proc)
  percl_build(percl_utf8proc ${source} ${source}/utf8proc.c)
  target_compile_definitions(percl_utf8proc PUBLIC UTF8PROC_STATIC)
endif()

percl_find(percl_zlib zlib.h z)
if(NOT TARGET percl_zlib)
  percl_fetch(zlib)
  percl_build(percl_zlib ${source} ${source}/*.c)
  target_compile_definitions(percl_zlib PRIVATE HAVE_UNISTD_H HAVE_HIDDEN)
endif()

set(PERCL_DEPENDENCIES percl_jansson percl_utf8proc percl_zlib ${PERCL_SYSTEM_LIBRARIES})

# These programs run on the machine that builds, and the schema suits every system.
find_program(PROTOC NAMES protoc-c protoc)
find_program(PROTOC_GEN_C protoc-gen-c)
if(PERCL_WITH_ONNX AND PROTOC AND PROTOC_GEN_C)
  percl_find(percl_protobuf_c protobuf-c/protobuf-c.h protobuf-c)
  if(NOT TARGET percl_protobuf_c)
    percl_fetch(protobuf-c)
    percl_build(percl_protobuf_c ${source} ${source}/protobuf-c/protobuf-c.c)
  endif()
  find_path(ONNX_SCHEMA_FOLDER onnx.proto PATHS /usr/include PATH_SUFFIXES onnx
            NO_CMAKE_FIND_ROOT_PATH)
  if(NOT ONNX_SCHEMA_FOLDER)
    percl_fetch(onnx)
    set(ONNX_SCHEMA_FOLDER ${source}/onnx)
  endif()
endif()

# The library needs only OpenCL's headers, since it opens the loader while it runs. Programs that
# call OpenCL themselves link with OpenCL::OpenCL, and are left out where that does not exist.
find_package(OpenCL QUIET)
set(opencl_headers ${OpenCL_INCLUDE_DIR})
if(NOT opencl_headers)
  percl_fetch(opencl-headers)
  set(opencl_headers ${source})
endif()
include_directories(SYSTEM ${opencl_headers})

# Every driver for Windows installs OpenCL.dll, but not the import library that a linker needs.
if(WIN32 AND NOT TARGET OpenCL::OpenCL)
  file(READ ${opencl_headers}/CL/cl.h text)
  string(REGEX MATCHALL "\ncl[A-Z][A-Za-z0-9]+" functions "${text}")
  file(WRITE ${PROJECT_BINARY_DIR}/OpenCL.def "LIBRARY OpenCL.dll\nEXPORTS" ${functions} "\n")
  execute_process(COMMAND ${CMAKE_DLLTOOL} -d OpenCL.def -l libOpenCL.dll.a
                  WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
  add_library(OpenCL::OpenCL INTERFACE IMPORTED)
  target_link_libraries(OpenCL::OpenCL INTERFACE ${PROJECT_BINARY_DIR}/libOpenCL.dll.a)
endif()

# Only the tests and benchmarks look for packages through pkg-config.
find_package(PkgConfig QUIET)
