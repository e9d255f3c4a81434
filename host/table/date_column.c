#include "table/date_column.h"

#include "base/error.h"
#include "base/sizes.h"
#include "table/cell.h"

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
        field->dates[field->date_count++] = (percl_date){{NAN, NAN, NAN, NAN}};
    }
    field->dates[sheet->rows] = date;
    field->date_count = sheet->rows + 1;
    for (size_t order = 0; order < PERCL_DATE_ORDERS; order++) {
        if (isnan(date.seconds[order]) && !field->misfit_lines[order]) {
            field->misfit_lines[order] = sheet->line;
        }
    }
    return PERCL_OK;
}

static double seconds_at(const percl_sheet *sheet, size_t row, size_t column,
                         percl_date_order order) {
    const percl_field *field = &sheet->fields[column];
    return row < field->date_count && !isnan(*percl_sheet_cell(sheet, row, column))
               ? field->dates[row].seconds[order]
               : (double)NAN;
}

/* How well one order suits a column. */
typedef struct {
    size_t dates, misfits; /* among the cells that are not missing */
    double first, last;
} fit;

static fit try_order(const percl_sheet *sheet, size_t column, percl_date_order order) {
    fit result = {.first = INFINITY, .last = -INFINITY};
    for (size_t row = 0; row < sheet->rows; row++) {
        const double seconds = seconds_at(sheet, row, column, order);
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
    fit fits[PERCL_DATE_ORDERS];
    percl_date_order best = PERCL_DATE_ORDER_AUTO;
    for (percl_date_order order = 0; order < PERCL_DATE_ORDERS; order++) {
        fits[order] = try_order(sheet, column, order);
        if (order > PERCL_DATE_ORDER_AUTO && (!best || fits[order].dates > fits[best].dates)) {
            best = order;
        }
    }
    const fit *dmy = &fits[PERCL_DATE_ORDER_DMY], *mdy = &fits[PERCL_DATE_ORDER_MDY],
              *ymd = &fits[PERCL_DATE_ORDER_YMD], *most = &fits[best];
    if (known && fits[known].dates == most->dates) {
        return known;
    }
    if (dmy->dates == mdy->dates && dmy == most) {
        *open = fits[PERCL_DATE_ORDER_AUTO].dates < most->dates;
        return PERCL_DATE_ORDER_AUTO;
    }
    /* 24-03-15 reads from either end. Days that are taken for years scatter over decades. */
    const bool tighter = 4 * (ymd->last - ymd->first) < most->last - most->first;
    return ymd->dates == most->dates && tighter ? PERCL_DATE_ORDER_YMD : best;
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

static percl_status explain_order(percl_sheet *sheet, size_t column, percl_date_order order,
                                  bool open, percl_error *error) {
    const percl_field *field = &sheet->fields[column];
    const percl_excerpt name = percl_quote(sheet->schema.names.items[column]);
    if (open) {
        return percl_sheet_notice(sheet, error,
                                  "in \"%s\", day and month could be either way round, so such "
                                  "dates are read as missing; give --date-order dmy or mdy",
                                  name.text);
    }
    if (field->date_order && order && order != field->date_order && !sheet->settings->date_order) {
        PERCL_TRY(percl_sheet_notice(sheet, error,
                                     "the dates in \"%s\" change from %s to %s; if they do not, "
                                     "give --date-order",
                                     name.text, percl_date_order_names[field->date_order],
                                     percl_date_order_names[order]));
    }
    if (try_order(sheet, column, order).misfits == 0) {
        return PERCL_OK;
    }
    const size_t line = field->misfit_lines[order];
    return percl_sheet_notice(sheet, error,
                              line ? "cells of \"%s\" that are not dates are read as missing, such "
                                     "as in line %zu"
                                   : "cells of \"%s\" that are not dates are read as missing",
                              name.text, line);
}

percl_status percl_sheet_settle_dates(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    bool open = false;
    const percl_date_order order = choose_order(sheet, column, &open);
    PERCL_TRY(explain_order(sheet, column, order, open, error));
    field->exact = percl_allocate(sheet->rows, sizeof *field->exact);
    if (!field->exact) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < sheet->rows; row++) {
        field->exact[row] = seconds_at(sheet, row, column, order);
        *percl_sheet_cell(sheet, row, column) = (float)field->exact[row];
    }
    field->date_order = order ? order : field->date_order;
    field->date_count = 0;
    field->parts = varying_parts(field->exact, sheet->rows);
    if (!sheet->settings->plain || sheet->expected) {
        return PERCL_OK;
    }
    /* The values stay, since they may still put the rows in order. */
    field->role = PERCL_ROLE_IGNORED;
    field->reason = "--preset plain does not use dates";
    return percl_sheet_notice(sheet, error, "left out \"%s\": %s (--categorical keeps it)",
                              percl_quote(sheet->schema.names.items[column]).text, field->reason);
}
