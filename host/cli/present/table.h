/* Text for people, and tables of it. The command and the library's report share this folder, so it
 * uses only the public API. */
#ifndef PERCL_PRESENT_TABLE_H
#define PERCL_PRESENT_TABLE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define PERCL_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The ending of a regular noun's plural. */
static inline const char *percl_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* Adds to the end of a text, as far as its `size` allows. */
void percl_append(char *text, size_t size, const char *format, ...) PERCL_PRINTF(3);
/* The most bytes, up to `most`, at which a text can be cut between characters. */
int percl_whole_characters(const char *text, int most);
/* Text from a user's file must not be able to steer a terminal. */
void percl_blank_controls(char *text, char kept);
/* Writes "256,128", or "none". */
void percl_write_widths(const uint32_t *widths, size_t count, char *text, size_t size);

/* Rows of text, with or without headings. Start from zero. Once memory has run out, further
 * cells are dropped and printing fails. */
typedef struct {
    json_t *rows;
    bool has_headings;
    bool failed;
} percl_table;

void percl_table_row(percl_table *table);
void percl_table_cell(percl_table *table, const char *format, ...) PERCL_PRINTF(2);
/* Starts a row with the cells that | separates. */
void percl_table_headings(percl_table *table, const char *headings);
/* Whether a column has a heading and only numbers under it, so that it is aligned to the right. */
bool percl_table_is_numeric(const percl_table *table, size_t column);
/* Empty past the end. */
const char *percl_table_at(const percl_table *table, size_t row, size_t column);
/* Frees the table, and tells whether it was whole. */
bool percl_table_finish(percl_table *table);

#endif
