# A toolchain for 64-bit Linux on Arm. scripts/cross.sh unpacks Debian's OpenCL for Arm in the
# folder root/ of PERCL_CROSS_FOLDER, and writes the program that runs QEMU over it.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PERCL_CROSS_FOLDER)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR ${PERCL_CROSS_FOLDER}/tools/emulate)
set(CMAKE_FIND_ROOT_PATH ${PERCL_CROSS_FOLDER}/root)
include(${CMAKE_CURRENT_LIST_DIR}/isolation.cmake)
