/* HTML: the page around the figures, text, tables and legends. */
#ifndef PERCL_PRESENT_PAGE_H
#define PERCL_PRESENT_PAGE_H

#include "cli/present/table.h"

typedef struct {
    FILE *out; /* in memory; NULL if percl_page_begin failed */
    char *text;
    size_t size;
} percl_page;

/* The page's heading is `kind` and `subject`. False when out of memory. */
bool percl_page_begin(percl_page *page, const char *kind, const char *subject);
/* Gives the page for the caller to free, or NULL if memory ran out. */
char *percl_page_end(percl_page *page);

/* Writes text that stays text, in an element or an attribute. Beyond `most` characters, of which
 * East Asian ones count double, it loses its middle. */
void percl_html_text(FILE *out, const char *text, size_t most);
/* Frees the table. False if memory ran out. */
bool percl_html_table(FILE *out, percl_table *table);

/* Colours that stay apart under the common kinds of colour blindness. They repeat after
 * PERCL_COLOURS. */
enum { PERCL_COLOURS = 7 };
const char *percl_colour(size_t index);
#define PERCL_GUIDE_COLOUR "#555e69"

/* Writes a path of one of several shapes, centred on each point. Shapes and colours together tell
 * 35 classes apart. */
void percl_marks_begin(FILE *out, size_t index);
void percl_mark(FILE *out, size_t index, double x, double y);
void percl_marks_end(FILE *out);

/* The entries of a legend. */
void percl_key_line(FILE *out, const char *colour, bool dashed, const char *text);
void percl_key_mark(FILE *out, size_t index, const char *text);

#endif
