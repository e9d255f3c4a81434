include("${CMAKE_CURRENT_LIST_DIR}/percl-targets.cmake")
