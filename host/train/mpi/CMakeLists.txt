find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "MPI was not found, so training on several ranks is left out")
  return()
endif()

# Shared, because the command loads it only for --mpi, and so runs where MPI is absent.
add_library(percl_mpi SHARED mpi.c)
add_library(percl::percl_mpi ALIAS percl_mpi)
target_include_directories(percl_mpi PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(percl_mpi PRIVATE MPI::MPI_C)
set_target_properties(percl_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
