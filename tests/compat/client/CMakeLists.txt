# Someone else's project. It takes percl from PERCL_SOURCE if that is set, else as installed.
cmake_minimum_required(VERSION 3.18)
project(client C)

if(PERCL_SOURCE)
  add_subdirectory(${PERCL_SOURCE} percl)
else()
  find_package(percl 0.1 REQUIRED)
endif()

add_executable(client client.c)
target_link_libraries(client PRIVATE percl::percl)
