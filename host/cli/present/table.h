/* Text for people, and tables of it. The command and the library's report share this folder, so it
 * calls only the public API. */
#ifndef PERCL_PRESENT_TABLE_H
#define PERCL_PRESENT_TABLE_H

#include "base/os/printf.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* The ending of a regular noun's plural. */
static inline const char *percl_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* A short text that functions return by value. It starts empty when zeroed. */
typedef struct {
    char text[640];
} percl_phrase;

/* Adds to the end of a phrase, as far as there is room. */
void percl_append(percl_phrase *phrase, const char *format, ...) PERCL_PRINTF(2);
/* The most bytes, up to `most`, at which a text can be cut between characters. */
int percl_whole_characters(const char *text, int most);
/* Turns control characters other than `kept` into spaces, so that text from a user's file cannot
 * steer a terminal. */
void percl_blank_controls(char *text, char kept);
/* Gives "256,128", or "none". */
percl_phrase percl_widths_text(const uint32_t *widths, size_t count);

/* Rows of text, with or without headings. Start from zero. Once memory has run out, further
 * cells are dropped and printing fails. */
typedef struct {
    json_t *rows;
    bool has_headings;
    bool failed;
} percl_table;

/* Makes a table whose first row has the headings that | separates. */
percl_table percl_table_with(const char *headings);
/* Starts a row, with its first cells. A | in the format ends a cell; one in an argument is text. */
void percl_table_row(percl_table *table, const char *format, ...) PERCL_PRINTF(2);
/* Adds more cells to the last row. */
void percl_table_cell(percl_table *table, const char *format, ...) PERCL_PRINTF(2);
/* Whether a column has a heading and only numbers under it, so that it is aligned to the right. */
bool percl_table_is_numeric(const percl_table *table, size_t column);
/* Gives a cell's text, or "" if the table has no such cell. */
const char *percl_table_at(const percl_table *table, size_t row, size_t column);
/* Frees the table, and returns false if memory ran out while it was made. */
bool percl_table_finish(percl_table *table);

#endif
