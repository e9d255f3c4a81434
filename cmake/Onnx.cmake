# ONNX export, where protobuf-c and ONNX's schema are installed. The ONNX library is not linked.
option(PERCL_WITH_ONNX "Export to ONNX, if protobuf-c and onnx.proto are found" ON)
if(NOT PERCL_WITH_ONNX)
  return()
endif()

pkg_check_modules(PROTOBUF_C IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C NAMES protoc-c protoc)
find_path(ONNX_SCHEMA_FOLDER onnx.proto PATH_SUFFIXES onnx)
if(NOT (PROTOBUF_C_FOUND AND PROTOC_C AND ONNX_SCHEMA_FOLDER))
  message(STATUS "protobuf-c or onnx.proto was not found, so ONNX export is left out")
  return()
endif()

set(generated ${PROJECT_BINARY_DIR}/onnx)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${generated} --proto_path=${ONNX_SCHEMA_FOLDER} onnx.proto
  DEPENDS ${ONNX_SCHEMA_FOLDER}/onnx.proto
  VERBATIM)
set_source_files_properties(${generated}/onnx.pb-c.c PROPERTIES COMPILE_OPTIONS -w)
target_sources(percl_objects PRIVATE
  host/serve/export/onnx/dates.c host/serve/export/onnx/graph.c host/serve/export/onnx/inputs.c
  host/serve/export/onnx/onnx.c
  ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h)
target_include_directories(percl_objects SYSTEM PRIVATE ${generated})
target_compile_definitions(percl_objects PRIVATE PERCL_WITH_ONNX)
target_link_libraries(percl_objects PRIVATE PkgConfig::PROTOBUF_C)
list(APPEND PERCL_DEPENDENCIES PkgConfig::PROTOBUF_C)
