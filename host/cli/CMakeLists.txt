# The library hides its copies of present/ and base/os/, so the command has its own.
file(GLOB sources CONFIGURE_DEPENDS *.c present/*.c)
list(FILTER sources EXCLUDE REGEX "/(main|manual)\\.c$")
foreach(name path interruption)
  list(APPEND sources ../base/os/${name}.c)
endforeach()
foreach(name console files library memory_stream process)
  list(APPEND sources ../base/os/${PERCL_SYSTEM}/${name}.c)
endforeach()
add_library(percl_subcommands OBJECT ${sources})
set_source_files_properties(gradcheck.c PROPERTIES
  COMPILE_DEFINITIONS "PERCL_SYSTEM=\"${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}\"")
target_include_directories(percl_subcommands PUBLIC . ..)
target_link_libraries(percl_subcommands PUBLIC
  percl percl_jansson percl_utf8proc ${PERCL_SYSTEM_LIBRARIES})

add_executable(percl_command main.c)
target_link_libraries(percl_command PRIVATE percl_subcommands)
set_target_properties(percl_command PROPERTIES
  OUTPUT_NAME percl RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(TARGET percl_mpi)
  add_dependencies(percl_command percl_mpi)
  set_target_properties(percl_command PROPERTIES BUILD_RPATH $<TARGET_FILE_DIR:percl_mpi>)
  if(CMAKE_C_FLAGS MATCHES "-fsanitize")
    # A sanitizer calls dlopen on the command's behalf, and inherits its RPATH but not its RUNPATH.
    target_link_options(percl_command PRIVATE LINKER:--disable-new-dtags)
  endif()
  set_source_files_properties(train.c PROPERTIES
    COMPILE_DEFINITIONS PERCL_MPI_LIBRARY="$<TARGET_SONAME_FILE_NAME:percl_mpi>")
endif()

if(NOT CMAKE_CROSSCOMPILING AND NOT SKBUILD)
  set(page ${PROJECT_BINARY_DIR}/percl.1)
  add_executable(percl_manual manual.c)
  target_link_libraries(percl_manual PRIVATE percl_subcommands)
  add_custom_command(OUTPUT ${page} COMMAND percl_manual > ${page} DEPENDS percl_manual VERBATIM)
  add_custom_target(percl_man_page ALL DEPENDS ${page})
endif()
