find_package(MPI QUIET COMPONENTS C)
find_package(Python3 QUIET COMPONENTS Interpreter)
if(TARGET percl_mpi AND MPIEXEC_EXECUTABLE AND Python3_Interpreter_FOUND)
  add_test(NAME mpi COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/ranks.py
           ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:percl_command>)
endif()
