# Embeds the source that exported C headers are made of; host/serve/export/c_source.c explains how.
# Included, this adds the build step; run with -P, it is that step. A file comes after those it uses.
set(before_tables
  host/serve/export/header/stand_ins.h
  kernels/shared/kinds.h kernels/shared/waves.cl kernels/shared/activation.cl
  host/serve/predict/packed.h host/serve/predict/forward.h
  host/options/data_settings.h host/data/table/date.h host/data/table/date.c
  host/data/encode/feature.h host/data/encode/feature.c
  host/data/encode/words.h host/data/encode/words.c
  host/backend/graph/head.h host/serve/model/prediction.h host/serve/model/prediction.c
  host/serve/export/header/cells.h)
set(after_tables host/serve/export/header/predict.h)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(header_files ${before_tables} ${after_tables})
  list(TRANSFORM header_files PREPEND ${PROJECT_SOURCE_DIR}/)
  add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/header_source.c
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}
            -DOUTPUT=${PROJECT_BINARY_DIR}/header_source.c -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${header_files} ${CMAKE_CURRENT_LIST_FILE}
    COMMENT "Embedding the source of exported C headers")
  target_sources(percl_objects PRIVATE ${PROJECT_BINARY_DIR}/header_source.c)
  return()
endif()

set(code "#include \"serve/export/export.h\"\n")
foreach(part before_tables after_tables)
  set(text "")
  foreach(name ${${part}})
    file(READ ${FOLDER}/${name} content)
    string(APPEND text "${content}\n")
  endforeach()
  # A header is ASCII, and the comments have a little more.
  string(REPLACE "²" "^2" text "${text}")
  string(REGEX REPLACE "[^\n -~]" "" text "${text}")
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND code "const char percl_source_${part}[] = {${bytes}0};\n")
endforeach()
file(WRITE ${OUTPUT} "${code}")
