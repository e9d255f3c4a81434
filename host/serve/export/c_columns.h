/* The part of a C header that turns a row with categories or dates into features. */
#ifndef PERCL_FORMATS_C_COLUMNS_H
#define PERCL_FORMATS_C_COLUMNS_H

#include "serve/export/c_writer.h"
#include "serve/export/export.h"

/* The columns' names, kinds and spellings. */
void percl_c_column_tables(percl_c_writer *out, const percl_export *from);

/* @_predict, which ends by calling @_run. */
void percl_c_predict_columns(percl_c_writer *out, const percl_export *from);

#endif
