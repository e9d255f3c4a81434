#include "data/table/date_column.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "base/sizes.h"
#include "data/table/cell.h"

percl_status percl_sheet_put_date(percl_sheet *sheet, size_t column, percl_date date,
                                  percl_error *error) {
    percl_field *field = &sheet->fields[column];
    if (field->date_room <= sheet->rows) {
        percl_date *dates = realloc(field->dates, sheet->capacity * sizeof *dates);
        if (!dates) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        field->dates = dates;
        field->date_room = sheet->capacity;
    }
    while (field->date_count < sheet->rows) {
        field->dates[field->date_count++] = percl_date_at(NAN, PERCL_ZONE_OPEN);
    }
    field->dates[sheet->rows] = date;
    field->date_count = sheet->rows + 1;
    if (!percl_is_date(&date)) {
        return PERCL_OK;
    }
    for (size_t order = 0; order < PERCL_DATE_ORDERS; order++) {
        if (isnan(date.seconds[order]) && !field->misfit_lines[order]) {
            field->misfit_lines[order] = sheet->line;
        }
    }
    if (!field->zone_lines[date.zone]) {
        field->zone_lines[date.zone] = sheet->line;
    }
    return PERCL_OK;
}

/* NULL if the cell is missing, or was not tried as a date. */
static const percl_date *date_at(const percl_sheet *sheet, size_t row, size_t column) {
    const percl_field *field = &sheet->fields[column];
    return row < field->date_count && !isnan(*percl_sheet_cell(sheet, row, column))
               ? &field->dates[row]
               : NULL;
}

/* How well one order suits a column. */
typedef struct {
    size_t dates, misfits; /* among the cells that are not missing */
    size_t other_order;    /* those of the misfits that are dates in another order */
    double first, last;
} fit;

static fit try_order(const percl_sheet *sheet, size_t column, percl_date_order order) {
    fit result = {.first = INFINITY, .last = -INFINITY};
    for (size_t row = 0; row < sheet->rows; row++) {
        const percl_date *date = date_at(sheet, row, column);
        const double seconds = date ? date->seconds[order] : (double)NAN;
        result.other_order += date && isnan(seconds) && percl_is_date(date);
        result.dates += isnan(seconds) ? 0U : 1U;
        result.misfits += isnan(seconds) && !isnan(*percl_sheet_cell(sheet, row, column));
        result.first = fmin(result.first, seconds);
        result.last = fmax(result.last, seconds);
    }
    return result;
}

/* The order that reads the most cells. The column's known order wins a tie. Without one, it is
 * PERCL_DATE_ORDER_AUTO if no cell needs an order, and `open` if several orders tie. */
static percl_date_order choose_order(const percl_sheet *sheet, size_t column, bool *open) {
    const percl_date_order known = sheet->fields[column].date_order;
    *open = false;
    if (sheet->settings->date_order) {
        return sheet->settings->date_order;
    }
    if (known && sheet->fields[column].order_used) {
        return known;
    }
    fit fits[PERCL_DATE_ORDERS];
    for (percl_date_order order = 0; order < PERCL_DATE_ORDERS; order++) {
        fits[order] = try_order(sheet, column, order);
    }
    const fit *dmy = &fits[PERCL_DATE_ORDER_DMY], *mdy = &fits[PERCL_DATE_ORDER_MDY],
              *ymd = &fits[PERCL_DATE_ORDER_YMD];
    const percl_date_order year_last =
        mdy->dates > dmy->dates ? PERCL_DATE_ORDER_MDY : PERCL_DATE_ORDER_DMY;
    const fit *most = &fits[year_last];
    /* 24-03-15 reads from either end, so no later file can show that the year has moved. */
    if (known) {
        return known == PERCL_DATE_ORDER_YMD || fits[known].dates == most->dates ? known
                                                                                 : year_last;
    }
    /* Days that are taken for years scatter over decades. That counts for more than a few cells
     * that fit only one way, as the impossible 31/04/23 does. */
    const double span = most->last - most->first, ymd_span = ymd->last - ymd->first;
    const size_t fewer = percl_min(ymd->dates, most->dates),
                 more = percl_max(ymd->dates, most->dates);
    const bool about_as_many = sheet->schema.old_guesses ? fewer == more : 5 * fewer >= 4 * more;
    const bool tighter = about_as_many && 4 * ymd_span < span;
    const bool looser = about_as_many && 4 * span < ymd_span;
    const bool tie = dmy->dates == mdy->dates;
    if (ymd->dates > most->dates ? !looser : tighter && !tie) {
        return PERCL_DATE_ORDER_YMD;
    }
    *open = tie && fits[PERCL_DATE_ORDER_AUTO].dates < most->dates;
    return tie ? PERCL_DATE_ORDER_AUTO : year_last;
}

percl_status percl_sheet_guess_dates(percl_sheet *sheet, size_t column, bool *explained,
                                     percl_error *error) {
    percl_field *field = &sheet->fields[column];
    const percl_date_order order = choose_order(sheet, column, explained);
    const fit found = try_order(sheet, column, *explained ? PERCL_DATE_ORDER_DMY : order);
    if (found.dates < 4 * found.misfits || !(found.first < found.last)) {
        *explained = false;
        return PERCL_OK;
    }
    if (*explained) {
        field->reason = "day and month could be either way round";
        return percl_sheet_notice(
            sheet, error, "left out \"%s\": %s (--date-order dmy or --date-order mdy keeps it)",
            percl_quote(sheet->schema.names.items[column]).text, field->reason);
    }
    field->role = PERCL_ROLE_DATE;
    field->date_order = order;
    return PERCL_OK;
}

/* The parts that differ between rows, as bits. The time itself is always one. */
static unsigned varying_parts(const double *seconds, size_t rows) {
    unsigned parts = 1U << PERCL_DATE_TIME;
    for (percl_date_part_name part = PERCL_DATE_HOUR; part < PERCL_DATE_PARTS; part++) {
        float first = NAN;
        for (size_t row = 0; row < rows && !(parts >> part & 1); row++) {
            const float value = percl_date_part(seconds[row], part, 0, 0);
            first = isnan(first) ? value : first;
            parts |= (unsigned)islessgreater(value, first) << part;
        }
    }
    return parts;
}

/* Refuses dates that cannot all be read in one way. */
static percl_status check_one_reading(const percl_sheet *sheet, size_t column,
                                      percl_date_order order, fit found, percl_error *error) {
    const percl_field *field = &sheet->fields[column];
    if (found.other_order > 0) {
        return percl_sheet_locate(sheet, field->misfit_lines[order], column,
                                  percl_refuse_date_order(order, error), error);
    }
    const size_t local = field->zone_lines[PERCL_ZONE_NONE],
                 zoned = field->zone_lines[PERCL_ZONE_UTC];
    if (local && zoned && !sheet->expected) {
        return PERCL_BAD_CELL(sheet, percl_max(local, zoned), column, error,
                              "the time has %s zone, but earlier ones have %s; give all of them a "
                              "zone or none, or leave the column out with --ignore",
                              zoned > local ? "a" : "no", zoned > local ? "none" : "one");
    }
    return PERCL_OK;
}

static percl_status explain_reading(percl_sheet *sheet, size_t column, percl_date_order order,
                                    fit found, percl_error *error) {
    const percl_field *field = &sheet->fields[column];
    const percl_excerpt name = percl_quote(sheet->schema.names.items[column]);
    if (field->date_order && order && order != field->date_order && !sheet->settings->date_order) {
        PERCL_TRY(percl_sheet_notice(sheet, error,
                                     "the dates in \"%s\" change from %s to %s; if they do not, "
                                     "give --date-order",
                                     name.text, percl_date_order_names[field->date_order],
                                     percl_date_order_names[order]));
    }
    return found.misfits == 0
               ? PERCL_OK
               : percl_sheet_notice(sheet, error, "in \"%s\", %zu %s read as missing", name.text,
                                    found.misfits,
                                    found.misfits == 1 ? "cell that is not a date is"
                                                       : "cells that are not dates are");
}

/* The years that a column's dates span. */
typedef struct {
    int first, last;
} span;

/* Years of two digits lie on a circle, and start after the longest stretch without any. They are in
 * this century if they start about now or earlier and do not reach far ahead, or if the column is
 * named for what is `to_come`. False if the column has none. */
static bool span_short_years(const percl_sheet *sheet, size_t column, percl_date_order order,
                             int this_year, bool to_come, span *years) {
    enum { LEAST_GAP = 5, LATEST_START = 3, LATEST_MIDDLE = 20 };
    bool seen[100] = {false};
    for (size_t row = 0; row < sheet->rows; row++) {
        const percl_date *date = date_at(sheet, row, column);
        if (date && date->guessed_years[order]) {
            seen[date->guessed_years[order] % 100] = true;
        }
    }
    int start = -1, longest = -1;
    for (int year = 0; year < 100; year++) {
        int gap = 0;
        while (seen[year] && !seen[(year + 99 - gap) % 100]) {
            gap++;
        }
        if (seen[year] && gap > longest) {
            start = year;
            longest = gap;
        }
    }
    const int length = 99 - longest;
    const bool near = 2000 + start <= this_year + LATEST_START &&
                      2000 + start + length / 2 <= this_year + LATEST_MIDDLE;
    const int first = start + (near || (to_come && start + length <= 68) ? 2000 : 1900);
    *years =
        longest < LEAST_GAP ? (span){this_year - 99, this_year} : (span){first, first + length};
    return start >= 0;
}

/* The last year of the century in which the column's years of two digits lie, now and in later
 * files. That century is centred on the column's dates, but nobody is born in the future. */
static int choose_last_year(const percl_sheet *sheet, size_t column, percl_date_order order,
                            fit found) {
    if (sheet->schema.old_guesses) {
        return PERCL_USUAL_LAST_YEAR;
    }
    const int this_year = percl_year_of(percl_calendar_time());
    static const char *const ahead[] = {"maturity", "expiry",   "expires", "expiration",
                                        "due",      "deadline", "until",   "end",
                                        "expected", "planned",  NULL};
    static const char *const births[] = {
        "birth",        "birthday",  "birthdate",  "dateofbirth", "born", "dob",
        "geburtsdatum", "naissance", "nacimiento", "nascita",     NULL};
    const char *name = sheet->schema.names.items[column];
    const bool to_come = percl_name_has_word(name, ahead);
    span years;
    if (!span_short_years(sheet, column, order, this_year, to_come, &years)) {
        years = (span){percl_year_of(found.first), percl_year_of(found.last)};
    }
    int last = (years.first + years.last) / 2 + 50;
    if (last < this_year && years.first > this_year - 100) {
        last = this_year;
    }
    last = !to_come && percl_name_has_word(name, births) ? this_year : last;
    return (int)fmin(fmax(last, PERCL_LEAST_LAST_YEAR), PERCL_MOST_LAST_YEAR);
}

percl_status percl_sheet_settle_dates(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    const bool unused = sheet->settings->plain && !field->trained;
    bool open = false;
    const percl_date_order order = choose_order(sheet, column, &open);
    const fit found = try_order(sheet, column, order);
    PERCL_TRY(unused || sheet->schema.old_guesses
                  ? PERCL_OK
                  : check_one_reading(sheet, column, order, found, error));
    PERCL_TRY(explain_reading(sheet, column, order, found, error));
    field->exact = percl_allocate(sheet->rows, sizeof *field->exact);
    if (!field->exact) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    field->last_year =
        field->trained ? field->trained->last_year : choose_last_year(sheet, column, order, found);
    for (size_t row = 0; row < sheet->rows; row++) {
        const percl_date *date = date_at(sheet, row, column);
        field->exact[row] = date ? percl_date_seconds(date, order, field->last_year) : (double)NAN;
        *percl_sheet_cell(sheet, row, column) = (float)field->exact[row];
    }
    field->date_order = order ? order : field->date_order;
    field->order_used = true;
    field->zone = field->trained                      ? field->trained->zone
                  : field->zone_lines[PERCL_ZONE_UTC] ? PERCL_ZONE_UTC
                                                      : PERCL_ZONE_NONE;
    field->stray_text = found.misfits > 0 || (field->trained && field->trained->stray_text);
    field->date_count = 0;
    field->parts = varying_parts(field->exact, sheet->rows);
    if (!unused) {
        return PERCL_OK;
    }
    /* The values stay, since they may still put the rows in order. */
    field->role = PERCL_ROLE_IGNORED;
    field->reason = "--preset plain does not use dates";
    return percl_sheet_notice(sheet, error, "left out \"%s\": %s (--categorical keeps it)",
                              percl_quote(sheet->schema.names.items[column]).text, field->reason);
}
