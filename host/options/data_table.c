#include "options/options.h"

#define INFO(name, argument, default_value, repeatable, help)                                      \
    .info = {sizeof(percl_option_info), name, "data", argument, default_value, help, repeatable}

#define TEXT(name, argument, repeatable, help)                                                     \
    { INFO(name, argument, NULL, repeatable, help), .kind = PERCL_OPTION_TEXT }

#define CHOICE(name, choices, help)                                                                \
    { INFO(name, choices, "auto", 0, help), .kind = PERCL_OPTION_CHOICE, .words = (choices) }

/* A new row also needs a field in data_settings.h. */
const percl_option percl_data_options[] = {
    TEXT("target", "COLUMN", 1,
         "what to predict: names, or numbers from 1 (default: the last column)"),
    TEXT("labels", "FILE", 0, "the targets of an IDX or NPY array, in a second such file"),
    CHOICE("task", "auto|classification|regression|multilabel", "what kind of target it is"),
    TEXT("ignore", "COLUMN", 1, "leave these columns out"),
    TEXT("categorical", "COLUMN", 1, "read these columns as categories"),
    TEXT("numeric", "COLUMN", 1, "read these columns as numbers, even if they look like row IDs"),
    TEXT("weight-column", "COLUMN", 0, "the column that holds each row's weight"),
    TEXT("group", "COLUMN", 0,
         "hold out whole groups of rows, such as customers; it is no feature"),
    TEXT("time", "COLUMN", 0, "hold out only rows that are later than the training rows"),
    TEXT("keep", "COLUMN", 1, "copy these columns into the predictions, as they are written"),
    TEXT("missing", "TEXT", 1, "one more spelling of a missing value"),
    TEXT("not-missing", "TEXT", 1, "a text that is a value and not a missing one, such as NA"),
    CHOICE("format", "auto|csv|idx|npy|libsvm|fann|arff", "the file's format"),
    TEXT("separator", "CHARACTER", 0,
         "between cells: a character, or comma, semicolon, tab or space (default: guessed)"),
    CHOICE("decimal", "auto|point|comma", "the decimal mark"),
    CHOICE("date-order", "auto|dmy|mdy|ymd", "the order of day, month and year in 01/02/03"),
    CHOICE("header", "auto|yes|no", "whether the first row names the columns"),
    {INFO("skip-rows", "N", NULL, 0, "lines above the table (default: any title)"),
     .kind = PERCL_OPTION_INTEGER, .least = 0, .most = 1e9},
    {INFO("keep-lines", NULL, NULL, 0, "read repeated headers, units, totals and notes as rows"),
     .kind = PERCL_OPTION_SWITCH},
    {INFO("encoding", "NAME", "utf-8", 0, "the text's encoding, such as windows-1252 or utf-16"),
     .kind = PERCL_OPTION_TEXT},
    {.info = {.name = NULL}},
};
