/* The options of the group "data", parsed once for the readers. */
#ifndef PERCL_OPTIONS_DATA_SETTINGS_H
#define PERCL_OPTIONS_DATA_SETTINGS_H

#include "options/options.h"

#include <percl/data.h>
#include <stdbool.h>

/* Each enum, and percl_task too, follows the order of its option's words in table.c. */
typedef enum {
    PERCL_FORMAT_AUTO,
    PERCL_FORMAT_CSV,
    PERCL_FORMAT_IDX,
    PERCL_FORMAT_NPY,
    PERCL_FORMAT_LIBSVM,
    PERCL_FORMAT_FANN,
    PERCL_FORMAT_ARFF,
    PERCL_FORMAT_PARQUET,
    PERCL_FORMAT_JSONL
} percl_format_choice;
typedef enum { PERCL_DECIMAL_AUTO, PERCL_DECIMAL_POINT, PERCL_DECIMAL_COMMA } percl_decimal_choice;
typedef enum { PERCL_HEADER_AUTO, PERCL_HEADER_YES, PERCL_HEADER_NO } percl_header_choice;

typedef enum {
    PERCL_DATE_ORDER_AUTO,
    PERCL_DATE_ORDER_DMY,
    PERCL_DATE_ORDER_MDY,
    PERCL_DATE_ORDER_YMD,
    PERCL_DATE_ORDERS
} percl_date_order;

extern const char *const percl_date_order_names[PERCL_DATE_ORDERS];

typedef struct {
    percl_option_values target, weight_column, ignore, categorical, numeric, missing, not_missing;
    percl_option_values keep, group, time, text, exposure;
    percl_task task;    /* PERCL_TASK_NONE to guess it */
    const char *labels; /* a path, or NULL */
    const char *encoding;
    percl_format_choice format;
    percl_decimal_choice decimal;
    percl_header_choice header;
    percl_date_order date_order;
    bool plain;       /* the data is for --preset plain */
    bool for_classes; /* an option applies only to classes, or favours them */
    bool keep_lines;
    bool skip_rows_given;
    size_t skip_rows;
    bool separator_given;      /* even as "auto" */
    char separator;            /* 0 to guess it */
    const char *bad_separator; /* the text given, if unusable. Only the CSV reader refuses it */
    percl_options *storage;    /* a copy of the options, which owns every text above */
} percl_data_settings;

/* `options` may be NULL. `settings` is zeroed, and its `storage` needs freeing even after a
 * failure. */
percl_status percl_data_settings_parse(const percl_options *options, percl_data_settings *settings,
                                       percl_error *error);

#endif
