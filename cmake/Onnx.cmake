# ONNX export, where protoc and its plugin for C are installed. Of ONNX, only the schema is used.
if(NOT TARGET percl_protobuf_c)
  message(STATUS "ONNX export is left out: it needs PERCL_WITH_ONNX, protoc and protoc-gen-c")
  return()
endif()

set(generated ${PROJECT_BINARY_DIR}/onnx)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h
  COMMAND ${PROTOC} --c_out=${generated} --proto_path=${ONNX_SCHEMA_FOLDER} onnx.proto
  DEPENDS ${ONNX_SCHEMA_FOLDER}/onnx.proto
  VERBATIM)
set_source_files_properties(${generated}/onnx.pb-c.c PROPERTIES COMPILE_OPTIONS -w)
target_sources(percl_objects PRIVATE
  host/serve/export/onnx/dates.c host/serve/export/onnx/graph.c host/serve/export/onnx/inputs.c
  host/serve/export/onnx/onnx.c host/serve/export/onnx/words.c
  ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h)
target_include_directories(percl_objects SYSTEM PRIVATE ${generated})
target_compile_definitions(percl_objects PRIVATE PERCL_WITH_ONNX)
target_link_libraries(percl_objects PRIVATE percl_protobuf_c)
list(APPEND PERCL_DEPENDENCIES percl_protobuf_c)
