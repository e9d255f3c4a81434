add_executable(percl_bench_one_row one_row.c)
target_link_libraries(percl_bench_one_row PRIVATE percl)

pkg_check_modules(OPENBLAS QUIET IMPORTED_TARGET openblas)
pkg_check_modules(CLBLAST QUIET IMPORTED_TARGET clblast)
if(NOT OPENBLAS_FOUND OR NOT CLBLAST_FOUND OR NOT TARGET OpenCL::OpenCL)
  message(STATUS "OpenBLAS or CLBlast was not found, so the matmul benchmark is left out")
  return()
endif()

add_executable(percl_bench_matmul matmul.c)
target_include_directories(percl_bench_matmul PRIVATE ${PROJECT_SOURCE_DIR}/host
                           ${PROJECT_SOURCE_DIR}/kernels)
target_link_libraries(percl_bench_matmul PRIVATE
  percl_static PkgConfig::OPENBLAS PkgConfig::CLBLAST OpenCL::OpenCL m)
