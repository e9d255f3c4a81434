# A program of its own, which scripts/check-threads.sh builds with ThreadSanitizer.
find_package(Threads REQUIRED)
add_executable(predictor_threads threads/main.c)
target_link_libraries(predictor_threads PRIVATE percl_static Threads::Threads)
add_test(NAME predictor_threads COMMAND predictor_threads)

# Apple's linker cannot wrap a call.
if(APPLE)
  return()
endif()

percl_suite(infer)
target_sources(test_infer PRIVATE ../model/support.c)
target_include_directories(test_infer PRIVATE ../model)

# predictor.c counts these.
foreach(call malloc calloc realloc)
  target_link_options(test_infer PRIVATE LINKER:--wrap=${call})
endforeach()
