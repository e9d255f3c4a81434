#include "cli/present/table.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_CELL = 512 };

void percl_append(percl_phrase *phrase, const char *format, ...) {
    const size_t used = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase->text + used, sizeof phrase->text - used, format, arguments);
    va_end(arguments);
}

int percl_whole_characters(const char *text, int most) {
    int length = (int)strnlen(text, (size_t)most);
    while (length > 0 && ((unsigned char)text[length] & 0xC0) == 0x80) {
        length--;
    }
    return length;
}

void percl_blank_controls(char *text, char kept) {
    for (; *text; text++) {
        if (percl_is_control(*text) && *text != kept) {
            *text = ' ';
        }
    }
}

percl_phrase percl_widths_text(const uint32_t *widths, size_t count) {
    percl_phrase list = {""};
    for (size_t i = 0; i < count; i++) {
        percl_append(&list, "%s%u", i ? "," : "", widths[i]);
    }
    return count ? list : (percl_phrase){"none"};
}

static void add_cell(percl_table *table, char *text) {
    text[percl_whole_characters(text, LONGEST_CELL)] = '\0';
    percl_blank_controls(text, '\0');
    json_t *row = json_array_get(table->rows, json_array_size(table->rows) - 1);
    table->failed |= json_array_append_new(row, json_string_nocheck(text)) != 0;
}

/* The format is printed up to each | in turn, and the cell is what that adds to the text. */
static void add_cells(percl_table *table, const char *format, va_list arguments) {
    for (size_t end = 0, done = 0; end <= strlen(format) && !table->failed; end++) {
        end += strcspn(format + end, "|");
        percl_phrase start = {""};
        percl_append(&start, "%.*s", (int)end, format);
        char *text = calloc(done + LONGEST_CELL + 4, 1);
        table->failed |= !text;
        if (text) {
            va_list copy;
            va_copy(copy, arguments);
            const int length = vsnprintf(text, done + LONGEST_CELL + 4, start.text, copy);
            va_end(copy);
            add_cell(table, text + done);
            done = (size_t)length + 1;
        }
        free(text);
    }
}

void percl_table_row(percl_table *table, const char *format, ...) {
    table->rows = table->rows ? table->rows : json_array();
    table->failed |= json_array_append_new(table->rows, json_array()) != 0;
    va_list arguments;
    va_start(arguments, format);
    add_cells(table, format, arguments);
    va_end(arguments);
}

void percl_table_cell(percl_table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_cells(table, format, arguments);
    va_end(arguments);
}

percl_table percl_table_with(const char *headings) {
    percl_table table = {.has_headings = true};
    while (*headings) {
        const size_t length = strcspn(headings, "|");
        (table.rows ? percl_table_cell : percl_table_row)(&table, "%.*s", (int)length, headings);
        headings += length + (headings[length] == '|');
    }
    return table;
}

const char *percl_table_at(const percl_table *table, size_t row, size_t column) {
    const char *text = json_string_value(json_array_get(json_array_get(table->rows, row), column));
    return text ? text : "";
}

bool percl_table_is_numeric(const percl_table *table, size_t column) {
    for (size_t row = 1; row < json_array_size(table->rows); row++) {
        const char first = percl_table_at(table, row, column)[0];
        if (first && first != '-' && !percl_is_digit(first)) {
            return false;
        }
    }
    return table->has_headings;
}

bool percl_table_finish(percl_table *table) {
    json_decref(table->rows);
    table->rows = NULL;
    return !table->failed;
}
