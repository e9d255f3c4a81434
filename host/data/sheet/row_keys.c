/* What tells a row apart besides its features: the cells of --keep, its group and its time. They
 * are noted beside the sheet's cells, whatever the roles of their columns. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/sheet/columns.h"

#include <string.h>

/* The text of a cell of the row being added. If it has none, it gets one in `buffer` that reads
 * back as its number. */
static const char *text_at(const percl_sheet *sheet, size_t column, percl_number_name *buffer) {
    buffer->text[0] = '\0';
    if (!sheet->row_texts[column] && !isnan(sheet->row_numbers[column])) {
        percl_spell_number(sheet->row_numbers[column], buffer->text, sizeof buffer->text);
    }
    return sheet->row_texts[column] ? sheet->row_texts[column] : buffer->text;
}

/* A date that the format holds as seconds, to the microsecond: "2024-03-01 09:30:00.25Z". */
static percl_date_name name_moment(double seconds, percl_zone zone) {
    const double whole = floor(seconds + 5e-7);
    char fraction[16];
    int length = percl_format(fraction, sizeof fraction, ".%06ld", lround((seconds - whole) * 1e6));
    while (length > 0 && strchr(".0", fraction[length - 1])) {
        fraction[--length] = '\0';
    }
    const bool utc = zone == PERCL_ZONE_UTC;
    const percl_date_name start = percl_name_date(whole);
    const bool lacks_time = (utc || length > 0) && !strchr(start.text, ':');
    percl_date_name name;
    percl_format(name.text, sizeof name.text, "%s%s%s%s", start.text, lacks_time ? " 00:00:00" : "",
                 fraction, utc ? "Z" : "");
    return name;
}

static percl_status note_kept(percl_sheet *sheet, size_t place, const char *text) {
    struct percl_noted_keys *noted = &sheet->keys.noted;
    PERCL_TRY(percl_sheet_check_utf8(sheet, sheet->keys.kept[place], text));
    const size_t cell = sheet->rows * sheet->keys.kept_count + place, size = strlen(text) + 1;
    if (percl_sheet_allocated(
            sheet,
            PERCL_RESERVE(noted->keys.starts, noted->start_room, cell + 1) &&
                PERCL_RESERVE(noted->keys.text, noted->text_room, noted->text_size + size))) {
        noted->keys.starts[cell] = noted->text_size;
        memcpy(noted->keys.text + noted->text_size, text, size);
        noted->text_size += size;
    }
    return PERCL_OK;
}

static void note_group(percl_sheet *sheet, const char *text) {
    percl_sheet_keys *keys = &sheet->keys;
    /* A row without a group is one by itself. */
    double group = -1 - (double)sheet->rows;
    if (!percl_cell_is_missing(text, &sheet->schema)) {
        /* "Ann" and "ann" are one group. Joining groups can never leak rows into validation. */
        size_t index = percl_names_match(&keys->group_names, text);
        index = index == PERCL_NOWHERE ? percl_names_add(&keys->group_names, text) : index;
        percl_sheet_allocated(sheet, index != PERCL_NOWHERE);
        group = (double)index;
    }
    if (percl_sheet_allocated(sheet, PERCL_RESERVE(keys->noted.keys.groups, keys->noted.group_room,
                                                   sheet->rows + 1))) {
        keys->noted.keys.groups[sheet->rows] = group;
    }
}

/* A year and then a month, week or quarter: 2024-03, 2024-W09, 2024Q1. */
static bool read_period(const char *text, double *value) {
    static const char digits[] = "0123456789";
    if (strspn(text, digits) != 4) {
        return false;
    }
    const char *part = text + 4 + strspn(text + 4, "-/ MQWmqw");
    const size_t length = strspn(part, digits);
    *value = (double)(100 * strtol(text, NULL, 10) + (length <= 2 ? strtol(part, NULL, 10) : 0));
    return length >= 1 && length <= 2 && !part[length];
}

static percl_status note_time(percl_sheet *sheet, const char *text, bool from_number) {
    percl_sheet_keys *keys = &sheet->keys;
    if (percl_cell_is_missing(text, &sheet->schema)) {
        return PERCL_BAD_CELL(
            sheet, sheet->line, keys->time,
            "the row has no time, which --time needs; fill it in, or remove the row");
    }
    if (!PERCL_RESERVE(keys->noted.dates, keys->noted.date_room, sheet->rows + 1)) {
        return PERCL_OUT_OF_MEMORY(sheet->error);
    }
    percl_date *date = &keys->noted.dates[sheet->rows];
    double value = 0;
    const bool number = from_number ? percl_parse_double(text, &value)
                                    : percl_cell_number(text, sheet->notation.mark, &value);
    if (!number && percl_parse_date(text, date)) {
        return PERCL_OK;
    }
    if (!number && !read_period(text, &value)) {
        return PERCL_BAD_CELL(sheet, sheet->line, keys->time,
                              "\"%s\" is neither a number nor a date, so --time cannot place the "
                              "row; write it as in 2024-03-01",
                              percl_quote(text).text);
    }
    *date = percl_date_at(value, PERCL_ZONE_OPEN);
    return PERCL_OK;
}

percl_status percl_sheet_note_keys(percl_sheet *sheet) {
    const percl_sheet_keys *keys = &sheet->keys;
    percl_number_name buffer;
    for (size_t i = 0; i < keys->kept_count; i++) {
        const size_t column = keys->kept[i];
        const percl_zone zone = sheet->fields[column].seconds_zone;
        const double number = sheet->row_numbers[column];
        PERCL_TRY(note_kept(sheet, i,
                            zone && isfinite(number) ? name_moment(number, zone).text
                                                     : text_at(sheet, column, &buffer)));
    }
    if (keys->group != PERCL_NOWHERE) {
        note_group(sheet, text_at(sheet, keys->group, &buffer));
    }
    if (keys->time == PERCL_NOWHERE) {
        return PERCL_OK;
    }
    const char *time = text_at(sheet, keys->time, &buffer);
    return note_time(sheet, time, time == buffer.text);
}

static bool reads_all(const percl_date *dates, size_t rows, percl_date_order order) {
    size_t row = 0;
    while (row < rows && !isnan(dates[row].seconds[order])) {
        row++;
    }
    return row == rows;
}

/* The order of day and month is the one that was given or found, or else the only one that fits. */
static percl_status settle_times(const percl_sheet *sheet, const percl_date *dates, double *times) {
    const percl_date_order given = sheet->settings.date_order;
    percl_date_order order = given ? given : sheet->fields[sheet->keys.time].meaning.date_order;
    size_t fitting = reads_all(dates, sheet->rows, order);
    const bool open = !fitting && !given;
    for (percl_date_order other = PERCL_DATE_ORDER_DMY; open && other < PERCL_DATE_ORDERS;
         other++) {
        if (reads_all(dates, sheet->rows, other)) {
            order = other;
            fitting++;
        }
    }
    if (fitting != 1) {
        return PERCL_BAD_CELL(
            sheet, 0, sheet->keys.time, "%s",
            fitting ? "day and month could be either way round, so --time cannot place the rows; "
                      "give --date-order dmy, mdy or ymd"
                    : "not every date has the same order of day and month, so --time cannot place "
                      "the rows; check --date-order, or write them as in 2024-03-01");
    }
    const int last_year = sheet->fields[sheet->keys.time].meaning.last_year;
    for (size_t row = 0; row < sheet->rows; row++) {
        times[row] =
            percl_date_seconds(&dates[row], order, last_year ? last_year : PERCL_USUAL_LAST_YEAR);
    }
    return PERCL_OK;
}

percl_status percl_sheet_take_keys(percl_sheet *sheet, percl_row_keys *keys) {
    percl_sheet_keys *own = &sheet->keys;
    percl_date *dates = own->noted.dates;
    *keys = own->noted.keys;
    own->noted = (struct percl_noted_keys){0};
    for (size_t i = 0; i < own->kept_count; i++) {
        percl_sheet_add_name(sheet, &keys->kept, sheet->schema.names.items[own->kept[i]]);
    }
    keys->times = dates ? percl_allocate(sheet->rows, sizeof *keys->times) : NULL;
    const percl_status status = dates && percl_sheet_allocated(sheet, keys->times)
                                    ? settle_times(sheet, dates, keys->times)
                                    : PERCL_OK;
    free(dates);
    return status;
}
