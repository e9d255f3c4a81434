/* Reading a column of dates. Each of its texts is parsed under every order of day, month and year,
 * and the column as a whole shows which order it has. */
#include "base/error.h"
#include "base/os/clock.h"
#include "base/sizes.h"
#include "data/sheet/columns.h"

/* A column's dates, one for each of its texts. It has none if the format gave seconds. */
typedef struct {
    percl_sheet *sheet;
    size_t column;
    percl_field *field;
    percl_date *dates;
    percl_text_use *uses;
    size_t count;
} date_column;

static percl_status parse_dates(const date_column *d) {
    const percl_sheet *sheet = d->sheet;
    const percl_field *field = d->field;
    percl_column trained = field->meaning;
    trained.stray_text |= !sheet->expected; /* more rows to train on may bring the first */
    const char *overflow = field->texts.overflow ? field->texts.overflow : "";
    for (size_t i = 0; i < d->count; i++) {
        const char *text = i < field->texts.words.count ? field->texts.words.items[i] : overflow;
        overflow += text == overflow ? strlen(text) + 1 : 0;
        if (field->trained) {
            const percl_status status =
                percl_read_date(&sheet->schema, &trained, text, &d->dates[i], d->sheet->error);
            PERCL_TRY(percl_sheet_locate(sheet, d->uses[i].line, d->column, status));
        } else if (!d->uses[i].word_cells || !percl_parse_date(text, &d->dates[i])) {
            d->dates[i] = percl_date_at(NAN, PERCL_ZONE_OPEN);
        }
    }
    return PERCL_OK;
}

/* How well one order suits a column. */
typedef struct {
    size_t dates, misfits;   /* among the cells that are not missing */
    size_t other_order_line; /* of the first misfit that is a date in another order, or 0 */
    double first, last;
} fit;

static fit try_order(const date_column *d, percl_date_order order) {
    fit result = {.first = INFINITY, .last = -INFINITY};
    for (size_t row = 0; d->field->seconds_zone && row < d->sheet->rows; row++) {
        const double seconds = percl_sheet_number(d->sheet, row, d->column);
        result.first = fmin(result.first, seconds);
        result.last = fmax(result.last, seconds);
    }
    for (size_t i = 0; i < d->count; i++) {
        const double seconds = d->dates[i].seconds[order];
        const size_t rows = d->uses[i].rows;
        if (rows && !isnan(seconds)) {
            result.dates += rows;
            result.first = seconds < result.first ? seconds : result.first;
            result.last = seconds > result.last ? seconds : result.last;
        } else if (rows) {
            result.misfits += rows;
            const bool first = !result.other_order_line && percl_is_date(&d->dates[i]);
            result.other_order_line = first ? d->uses[i].line : result.other_order_line;
        }
    }
    return result;
}

/* The order that reads the most cells. The column's known order wins a tie. Without one, it is
 * PERCL_DATE_ORDER_AUTO if no cell needs an order, and `open` if several orders tie. */
static percl_date_order choose_order(const date_column *d, bool *open) {
    const percl_sheet *sheet = d->sheet;
    const percl_date_order known = d->field->meaning.date_order;
    *open = false;
    if (sheet->settings.date_order) {
        return sheet->settings.date_order;
    }
    if (d->field->seconds_zone || (known && d->field->order_used)) {
        return known;
    }
    fit fits[PERCL_DATE_ORDERS];
    for (percl_date_order order = 0; order < PERCL_DATE_ORDERS; order++) {
        fits[order] = try_order(d, order);
    }
    const fit *dmy = &fits[PERCL_DATE_ORDER_DMY], *mdy = &fits[PERCL_DATE_ORDER_MDY],
              *ymd = &fits[PERCL_DATE_ORDER_YMD];
    const percl_date_order year_last =
        mdy->dates > dmy->dates ? PERCL_DATE_ORDER_MDY : PERCL_DATE_ORDER_DMY;
    const fit *most = &fits[year_last];
    /* 24-03-15 is a date with the year at either end, so a later file cannot change that end. */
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

/* The parts that differ between rows, as bits. The time itself is always one. */
static unsigned varying_parts(const percl_sheet *sheet, size_t column) {
    unsigned parts = 1U << PERCL_DATE_TIME;
    for (percl_date_part_name part = PERCL_DATE_HOUR; part < PERCL_DATE_PARTS; part++) {
        float first = NAN;
        for (size_t row = 0; row < sheet->rows && !(parts >> part & 1); row++) {
            const float value = percl_date_part(percl_sheet_number(sheet, row, column), part, 0, 0);
            first = isnan(first) ? value : first;
            parts |= (unsigned)islessgreater(value, first) << part;
        }
    }
    return parts;
}

/* The line of the first time that has this kind of zone, or 0. */
static size_t first_line_in(const date_column *d, percl_zone zone) {
    for (size_t i = 0; i < d->count; i++) {
        if (d->dates[i].zone == zone && percl_is_date(&d->dates[i])) {
            return d->uses[i].line;
        }
    }
    return 0;
}

/* Refuses dates that cannot all be read in one way. */
static percl_status check_one_reading(const date_column *d, percl_date_order order, fit found) {
    const percl_sheet *sheet = d->sheet;
    if (found.other_order_line) {
        return percl_sheet_locate(sheet, found.other_order_line, d->column,
                                  percl_refuse_date_order(order, d->sheet->error));
    }
    const size_t local = first_line_in(d, PERCL_ZONE_NONE),
                 zoned = first_line_in(d, PERCL_ZONE_UTC);
    if (local && zoned && !sheet->expected) {
        return PERCL_BAD_CELL(sheet, percl_max(local, zoned), d->column,
                              "the time has %s zone, but earlier ones have %s; give all of them a "
                              "zone or none, or leave the column out with --ignore",
                              zoned > local ? "a" : "no", zoned > local ? "none" : "one");
    }
    return PERCL_OK;
}

static void explain_reading(percl_sheet *sheet, size_t column, percl_date_order order, fit found) {
    const percl_field *field = &sheet->fields[column];
    const percl_excerpt name = percl_sheet_name(sheet, column);
    if (field->meaning.date_order && order && order != field->meaning.date_order &&
        !sheet->settings.date_order) {
        percl_sheet_notice(
            sheet, "the dates in \"%s\" change from %s to %s; if they do not, give --date-order",
            name.text, percl_date_order_names[field->meaning.date_order],
            percl_date_order_names[order]);
    }
    if (found.misfits) {
        percl_sheet_notice(sheet, "in \"%s\", %zu %s read as missing", name.text, found.misfits,
                           found.misfits == 1 ? "cell that is not a date is"
                                              : "cells that are not dates are");
    }
}

/* The years that a column's dates span. */
typedef struct {
    int first, last;
} span;

/* Finds the span of a column's years of two digits, and gives false if it has none. Such years lie
 * on a circle, and the span starts after the longest stretch without any. It is in this century if
 * it starts about now or earlier and does not reach far ahead, or if the dates are `to_come`. */
static bool span_short_years(const date_column *d, percl_date_order order, int this_year,
                             bool to_come, span *years) {
    enum { LEAST_GAP = 5, LATEST_START = 3, LATEST_MIDDLE = 20 };
    bool seen[100] = {false};
    for (size_t i = 0; i < d->count; i++) {
        const int year = d->dates[i].guessed_years[order];
        seen[year % 100] |= year && d->uses[i].rows;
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
static int choose_last_year(const date_column *d, percl_date_order order, fit found) {
    if (d->sheet->schema.old_guesses) {
        return PERCL_USUAL_LAST_YEAR;
    }
    const int this_year = percl_year_of(percl_calendar_time());
    static const char *const ahead[] = {"maturity", "expiry",   "expires", "expiration",
                                        "due",      "deadline", "until",   "end",
                                        "expected", "planned",  NULL};
    static const char *const births[] = {
        "birth",        "birthday",  "birthdate",  "dateofbirth", "born", "dob",
        "geburtsdatum", "naissance", "nacimiento", "nascita",     NULL};
    const char *name = d->sheet->schema.names.items[d->column];
    const bool to_come = percl_name_has_word(name, ahead);
    span years;
    if (!span_short_years(d, order, this_year, to_come, &years)) {
        years = (span){percl_year_of(found.first), percl_year_of(found.last)};
    }
    int last = (years.first + years.last) / 2 + 50;
    if (last < this_year && years.first > this_year - 100) {
        last = this_year;
    }
    last = !to_come && percl_name_has_word(name, births) ? this_year : last;
    return (int)fmin(fmax(last, PERCL_LEAST_LAST_YEAR), PERCL_MOST_LAST_YEAR);
}

/* Fills in the column's entry in the schema, and gives each row its seconds. */
static percl_status convert(const date_column *d, percl_date_order order, fit found) {
    percl_sheet *sheet = d->sheet;
    percl_field *field = d->field;
    percl_column *meaning = &field->meaning;
    const bool unused = sheet->settings.plain && !field->trained;
    PERCL_TRY(unused || sheet->schema.old_guesses ? PERCL_OK : check_one_reading(d, order, found));
    explain_reading(sheet, d->column, order, found);
    if (!field->trained) {
        meaning->last_year = choose_last_year(d, order, found);
        meaning->zone = field->seconds_zone == PERCL_ZONE_UTC || first_line_in(d, PERCL_ZONE_UTC)
                            ? PERCL_ZONE_UTC
                            : PERCL_ZONE_NONE;
    }
    meaning->role = PERCL_ROLE_DATE;
    meaning->date_order = order ? order : meaning->date_order;
    meaning->stray_text |= found.misfits > 0;
    field->order_used = true;
    field->rounded = false;
    for (size_t i = 0; i < d->count; i++) {
        d->uses[i].value = percl_date_seconds(&d->dates[i], order, meaning->last_year);
    }
    percl_sheet_texts_to_values(sheet, d->column);
    meaning->parts = varying_parts(sheet, d->column);
    /* The seconds stay in the data set, since they may still put the rows in order. */
    if (unused) {
        percl_sheet_leave_out(sheet, d->column, "--preset plain does not use dates",
                              "--categorical keeps it");
    }
    return PERCL_OK;
}

static percl_status read_dates(const date_column *d) {
    PERCL_TRY(parse_dates(d));
    bool open = false;
    const percl_date_order order = choose_order(d, &open);
    if (d->field->meaning.role == PERCL_ROLE_DATE) {
        return convert(d, order, try_order(d, order));
    }
    const fit found = try_order(d, open ? PERCL_DATE_ORDER_DMY : order);
    if (found.dates < 4 * found.misfits || !(found.first < found.last)) {
        return PERCL_OK;
    }
    if (open) {
        percl_sheet_leave_out(d->sheet, d->column, "day and month could be either way round",
                              "--date-order dmy or --date-order mdy keeps it");
    }
    return open ? PERCL_OK : convert(d, order, found);
}

percl_status percl_sheet_read_dates(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    const size_t count = field->texts.count;
    const date_column d = {
        sheet, column, field, percl_allocate(count, sizeof(percl_date)), field->texts.uses, count};
    const percl_status status = d.dates ? read_dates(&d) : PERCL_OUT_OF_MEMORY(sheet->error);
    free(d.dates);
    percl_texts_clear(&field->texts);
    return status;
}
