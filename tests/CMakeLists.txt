pkg_check_modules(CRITERION IMPORTED_TARGET criterion)
if(NOT CRITERION_FOUND)
  message(STATUS "Criterion was not found, so the tests are left out")
  return()
endif()

option(PERCL_TEST_NO_SKIPS "Fail a test that lacks a locale or a Python package" OFF)

# Few machines have a decimal-comma locale installed, but most can compile one.
set(PERCL_LOCALES ${CMAKE_CURRENT_BINARY_DIR})
if(NOT EXISTS ${PERCL_LOCALES}/de_DE.UTF-8/LC_NUMERIC)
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

# Makes the calling folder's C files one Criterion suite, which can see the library's internals.
function(percl_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_executable(test_${name} ${sources} ${PROJECT_SOURCE_DIR}/tests/no_tuning_file.c)
  target_include_directories(test_${name} PRIVATE
    ${PROJECT_SOURCE_DIR}/host ${PROJECT_SOURCE_DIR}/kernels ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(test_${name} PRIVATE PERCL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    PERCL_LOCALES="${PERCL_LOCALES}" PERCL_TEST_NO_SKIPS=$<BOOL:${PERCL_TEST_NO_SKIPS}>)
  target_link_libraries(test_${name} PRIVATE percl_static PkgConfig::CRITERION m)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# CTest reads this first, and every test inherits it: none may see the user's tuning file.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake "set(ENV{PERCL_TUNING_FILE} /dev/null)\n")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
