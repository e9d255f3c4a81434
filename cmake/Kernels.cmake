# Embeds each program of kernels/ in the library, with its includes expanded. Included, this adds
# the build step; run with -P, it is that step.
set(programs cpu/steps cpu/tiny gpu/sliced gpu/wide gpu/matmul gpu/fused shared/perceptron shared/predict
             shared/peak derivatives/stages)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*)
  add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/kernel_sources.c
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/kernels
            -DOUTPUT=${PROJECT_BINARY_DIR}/kernel_sources.c -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${kernel_files} ${CMAKE_CURRENT_LIST_FILE}
    COMMENT "Embedding the kernels")
  target_sources(percl_objects PRIVATE ${PROJECT_BINARY_DIR}/kernel_sources.c)
  return()
endif()

cmake_policy(VERSION 3.18)

# Expands each file once in a program.
function(expand name result)
  get_property(seen GLOBAL PROPERTY ${program}/${name} SET)
  set_property(GLOBAL PROPERTY ${program}/${name} TRUE)
  set(text "")
  if(NOT seen)
    file(READ ${FOLDER}/${name} text)
  endif()
  while(text MATCHES "#include \"([^\"]+)\"")
    set(line "${CMAKE_MATCH_0}")
    expand(${CMAKE_MATCH_1} included)
    string(REPLACE "${line}" "${included}" text "${text}")
  endwhile()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

set(code "#include \"backend/runtime/kernels.h\"\n")
foreach(program ${programs})
  expand(${program}.cl text)
  # The specification promises only ASCII, and the comments have a little more.
  string(REGEX REPLACE "[^\n -~]" "" text "${text}")
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(REGEX REPLACE "shared/" "" name ${program})
  string(REPLACE "/" "_" name ${name})
  string(APPEND code "const char percl_${name}_source[] = {${bytes}0};\n")
endforeach()
file(WRITE ${OUTPUT} "${code}")
