# A toolchain for macOS on the processor PERCL_CROSS_PROCESSOR. scripts/cross.sh writes its programs,
# which call zig, in the folder tools/ of PERCL_CROSS_FOLDER.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PERCL_CROSS_FOLDER PERCL_CROSS_PROCESSOR)
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 20.0.0) # macOS 11
set(CMAKE_SYSTEM_PROCESSOR ${PERCL_CROSS_PROCESSOR})
set(CMAKE_C_COMPILER ${PERCL_CROSS_FOLDER}/tools/cc-${PERCL_CROSS_PROCESSOR})
set(CMAKE_AR ${PERCL_CROSS_FOLDER}/tools/ar)
set(CMAKE_RANLIB ${PERCL_CROSS_FOLDER}/tools/ranlib)
set(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool CACHE FILEPATH "Only installing needs this")
set(CMAKE_FIND_ROOT_PATH ${PERCL_CROSS_FOLDER}/tools)
include(${CMAKE_CURRENT_LIST_DIR}/isolation.cmake)
set(ENV{PATH} "$ENV{PATH}:${PERCL_CROSS_FOLDER}/tools")
