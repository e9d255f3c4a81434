add_executable(test_client client/client.c)
target_link_libraries(test_client PRIVATE percl::percl)
add_test(NAME client COMMAND test_client)

add_test(NAME symbols COMMAND sh -c "\"$0\" -D --defined-only -j \"$1\" | LC_ALL=C sort | diff \"$2\" -"
         ${CMAKE_NM} $<TARGET_FILE:percl> ${CMAKE_CURRENT_SOURCE_DIR}/symbols.txt)
