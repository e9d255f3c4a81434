# Where Criterion is missing, as on Windows and in a cross build, a small runner stands in for it.
if(PKG_CONFIG_FOUND)
  pkg_check_modules(CRITERION QUIET IMPORTED_TARGET criterion)
endif()
if(CRITERION_FOUND)
  add_library(percl_runner INTERFACE)
  target_link_libraries(percl_runner INTERFACE PkgConfig::CRITERION)
else()
  add_library(percl_runner STATIC harness/runner/runner.c)
  target_include_directories(percl_runner SYSTEM PUBLIC harness/runner)
endif()

option(PERCL_TEST_NO_SKIPS "Fail a test that lacks a locale or a Python package" OFF)

# Few machines have a decimal-comma locale installed, but most can compile one.
set(PERCL_LOCALES ${CMAKE_CURRENT_BINARY_DIR})
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT EXISTS ${PERCL_LOCALES}/de_DE.UTF-8/LC_NUMERIC)
  execute_process(COMMAND localedef -i de_DE -f UTF-8 ${PERCL_LOCALES}/de_DE.UTF-8
                  OUTPUT_QUIET ERROR_QUIET)
endif()

# Lets a script skip, by exiting with 77, when its Python lacks a package.
function(percl_may_skip test)
  if(NOT PERCL_TEST_NO_SKIPS)
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endfunction()

find_program(PERCL_TEST_PYTHON python3 DOC "Python for the tests that are scripts")
set(PERCL_TEST_TORCH_PYTHON ${PERCL_TEST_PYTHON} CACHE FILEPATH "Python for the tests of PyTorch")

# Sets `variable` to a file that a script can execute to run the target. In a cross build that is a
# launcher, which starts the emulator.
function(percl_launcher variable target name)
  set(file $<TARGET_FILE:${target}>)
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
    set(launcher ${PROJECT_BINARY_DIR}/tests/launchers/${name})
    file(GENERATE OUTPUT ${launcher} CONTENT "#!/bin/sh\nexec '${emulator}' '${file}' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
    set(file ${launcher})
  endif()
  set(${variable} ${file} PARENT_SCOPE)
endfunction()

percl_launcher(PERCL_COMMAND percl_command percl)

# Makes the calling folder's C files one Criterion suite, which can see the library's internals.
# Tests that only one kind of system can run are in a folder posix/ or windows/.
function(percl_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *.c ${PERCL_SYSTEM}/*.c)
  add_executable(test_${name} ${sources} ${PROJECT_SOURCE_DIR}/tests/harness/scratch.c)
  target_include_directories(test_${name} PRIVATE
    ${PROJECT_SOURCE_DIR}/host ${PROJECT_SOURCE_DIR}/kernels ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(test_${name} PRIVATE PERCL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    PERCL_LOCALES="${PERCL_LOCALES}" PERCL_TEST_NO_SKIPS=$<BOOL:${PERCL_TEST_NO_SKIPS}>)
  target_link_libraries(test_${name} PRIVATE percl_static ${PERCL_DEPENDENCIES} percl_runner)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# CTest reads this first, and every test inherits it: none may see the user's tuning file.
set(null_device /dev/null)
if(WIN32)
  set(null_device NUL)
endif()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake
     "set(ENV{PERCL_TUNING_FILE} ${null_device})\n")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
