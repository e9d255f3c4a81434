/* Reading dates inside an ONNX graph. ONNX can match a string against a pattern, split it, and read
 * a number from it, but it has no loops over characters. So this takes the dates of
 * data/table/date.c that are written in numbers: it first checks a date as a whole, and then splits
 * it at each of the separators that it may have. */
#include "base/text.h"
#include "serve/export/onnx/inputs.h"

#include <string.h>

#define MONTH "(0?[1-9]|1[0-2])"
#define DAY "(0?[1-9]|[12]\\d|3[01])"
#define SECONDS "([0-5]\\d|60)(\\.\\d+)?"
#define MINUTES ":[0-5]\\d(:" SECONDS ")?"
#define CLOCK "(([01]?\\d|2[0-3])" MINUTES "|24:00(:00)?)"
#define PACKED_CLOCK "([01]\\d|2[0-3])[0-5]\\d(" SECONDS ")?"
#define ANY_CLOCK "([T ]" CLOCK "|T" PACKED_CLOCK ")"
#define LOCAL_TIME "|" ANY_CLOCK "| (0?\\d|1[0-2])" MINUTES " [AP]M"
#define ZONED_TIME ANY_CLOCK "(Z|[+-](0\\d|1[0-4])(:?[0-5]\\d)?)| " CLOCK " UTC"

static const char *const times[PERCL_ZONES] = {[PERCL_ZONE_OPEN] = LOCAL_TIME "|" ZONED_TIME,
                                               [PERCL_ZONE_NONE] = LOCAL_TIME,
                                               [PERCL_ZONE_UTC] = ZONED_TIME};

/* Where a date of three numbers has its year, month and day, unless it starts with a year of four
 * digits. It is "" if the column's order is not known. */
static const char *const places_of_order[PERCL_DATE_ORDERS] = {[PERCL_DATE_ORDER_AUTO] = "",
                                                               [PERCL_DATE_ORDER_DMY] = "210",
                                                               [PERCL_DATE_ORDER_MDY] = "201",
                                                               [PERCL_DATE_ORDER_YMD] = "012"};

static const char *const separators[] = {"-", "/", "."};

static const char *matches(percl_graph *graph, const char *strings, const char *pattern) {
    const char *result = unary(graph, "RegexFullMatch", strings);
    percl_graph_text_attribute(graph, "pattern", pattern);
    return result;
}

/* The first three pieces between the separators, [rows, 3], with "" for those that are absent. */
static const char *split(percl_graph *graph, const char *strings, const char *separator) {
    const char *padding = percl_graph_string(graph, separator);
    for (int i = 0; i < 3; i++) {
        strings = binary(graph, "StringConcat", strings, padding);
    }
    const char *pieces = unary(graph, "StringSplit", strings);
    percl_graph_text_attribute(graph, "delimiter", separator);
    percl_graph_attribute(graph, "maxsplit", 3);
    percl_graph_spare_output(graph);
    return binary(graph, "Squeeze", pieces, integer(graph, 1));
}

/* "" gives 0. */
static const char *number(percl_graph *graph, const char *digits) {
    return cast(graph, binary(graph, "StringConcat", percl_graph_string(graph, "0"), digits),
                PERCL_ONNX_DOUBLE);
}

static const char *whole_times(percl_graph *graph, const char *x, double divisor) {
    return unary(graph, "Floor", with_double(graph, "Div", x, divisor));
}

/* a + b * factor */
static const char *add_times(percl_graph *graph, const char *a, const char *b, double factor) {
    return binary(graph, "Add", a, with_double(graph, "Mul", b, factor));
}

static const char *left_over(percl_graph *graph, const char *x, double divisor) {
    return add_times(graph, x, whole_times(graph, x, divisor), -divisor);
}

static const char *one_if(percl_graph *graph, const char *truths) {
    return cast(graph, truths, PERCL_ONNX_DOUBLE);
}

/* Three numbers as one, with two digits for each of the last two: as 20240301, or 093015. */
static const char *pack(percl_graph *graph, const char *a, const char *b, const char *c) {
    return add_times(graph, add_times(graph, c, b, 100), a, 10000);
}

/* The seconds of a time such as "9:30", "093015.25", "01" or "". */
static const char *read_clock(percl_graph *graph, const char *clock) {
    const char *pieces = split(graph, clock, ":"),
               *first = number(graph, column_of(graph, pieces, 0));
    const char *packed = pack(graph, first, number(graph, column_of(graph, pieces, 1)),
                              number(graph, column_of(graph, pieces, 2)));
    packed = choose(graph, matches(graph, clock, "\\d{4}"), with_double(graph, "Mul", first, 100),
                    packed);
    packed = choose(graph, matches(graph, clock, "\\d{6}.*"), first, packed);
    const char *minutes = left_over(graph, whole_times(graph, packed, 100), 100);
    return add_times(graph, add_times(graph, left_over(graph, packed, 100), minutes, 60),
                     whole_times(graph, packed, 10000), 3600);
}

/* The seconds from midnight in UTC, for what follows the date. `word` is "AM", "PM" or another. */
static const char *read_time(percl_graph *graph, const char *time, const char *word) {
    const char *east = split(graph, time, "+");
    const char *west = split(graph, column_of(graph, east, 0), "-");
    const char *seconds =
        read_clock(graph, column_of(graph, split(graph, column_of(graph, west, 0), "Z"), 0));
    const char *of_half = left_over(graph, seconds, 43200);
    seconds = choose(graph, matches(graph, word, "[AP]M"),
                     add_times(graph, of_half, one_if(graph, matches(graph, word, "PM")), 43200),
                     seconds);
    seconds = binary(graph, "Sub", seconds, read_clock(graph, column_of(graph, east, 1)));
    return binary(graph, "Add", seconds, read_clock(graph, column_of(graph, west, 1)));
}

/* The date as a number such as 20240301. */
static const char *read_date(percl_graph *graph, const char *date, const percl_column *column) {
    const char *places = places_of_order[column->date_order];
    /* It has one kind of separator, and the others leave it whole in the first piece. */
    const char *first = date, *second = percl_graph_string(graph, ""), *third = second;
    for (size_t s = 0; s < sizeof separators / sizeof *separators; s++) {
        const char *pieces = split(graph, first, separators[s]);
        first = column_of(graph, pieces, 0);
        second = binary(graph, "StringConcat", second, column_of(graph, pieces, 1));
        third = binary(graph, "StringConcat", third, column_of(graph, pieces, 2));
    }
    const char *texts[] = {first, second, third};
    const char *n[] = {number(graph, first), number(graph, second), number(graph, third)};
    const char *packed = pack(graph, n[0], n[1], n[2]);
    if (*places) {
        const char *year = n[places[0] - '0'];
        const char *last = wide_scalar(graph, column->last_year);
        const char *back = left_over(graph, binary(graph, "Sub", last, year), 100);
        year = choose(graph, matches(graph, texts[places[0] - '0'], "\\d\\d"),
                      binary(graph, "Sub", last, back), year);
        packed = choose(graph, matches(graph, first, "\\d{4}"), packed,
                        pack(graph, year, n[places[1] - '0'], n[places[2] - '0']));
    }
    return choose(graph, matches(graph, first, "\\d{8}"), n[0], packed);
}

/* As data/table/date.c counts them: years that start in March end with the leap day. */
static const char *days_since_1970(percl_graph *graph, const char *packed) {
    const char *month = left_over(graph, whole_times(graph, packed, 100), 100);
    const char *year = binary(graph, "Sub", whole_times(graph, packed, 10000),
                              one_if(graph, with_double(graph, "Less", month, 3)));
    month = left_over(graph, with_double(graph, "Add", month, 9), 12);
    const char *days = whole_times(graph, add_times(graph, wide_scalar(graph, 2), month, 153), 5);
    days = add_times(graph, binary(graph, "Add", days, left_over(graph, packed, 100)), year, 365);
    days = add_times(graph, days, whole_times(graph, year, 4), 1);
    days = add_times(graph, days, whole_times(graph, year, 100), -1);
    days = add_times(graph, days, whole_times(graph, year, 400), 1);
    return with_double(graph, "Sub", days, 719469);
}

/* Whether there is such a day: one before the next month's first, in a year after 0. */
static const char *exists(percl_graph *graph, const char *packed, const char *days) {
    const char *next_month =
        add_times(graph, wide_scalar(graph, 101), whole_times(graph, packed, 100), 100);
    return binary(graph, "And", binary(graph, "Less", days, days_since_1970(graph, next_month)),
                  with_double(graph, "Greater", packed, 10000));
}

static const char *is_readable(percl_graph *graph, const char *strings,
                               const percl_column *column) {
    const char *places = places_of_order[column->date_order];
    const char *parts[3] = {"\\d{4}", MONTH, DAY};
    if (*places) {
        parts[places[0] - '0'] = "(\\d\\d){1,2}";
        parts[places[1] - '0'] = MONTH;
        parts[places[2] - '0'] = DAY;
    }
    char pattern[2048] = "(\\d{4}(0[1-9]|1[0-2])(0[1-9]|[12]\\d|3[01])";
    for (size_t s = 0; s < sizeof separators / sizeof *separators; s++) {
        const char *between = separators[s];
        const size_t used = strlen(pattern);
        percl_format(pattern + used, sizeof pattern - used,
                     "|\\d{4}[%s]" MONTH "[%s]" DAY "|%s[%s]%s[%s]%s", between, between, parts[0],
                     between, parts[1], between, parts[2]);
    }
    percl_format(pattern + strlen(pattern), sizeof pattern - strlen(pattern), ")(%s)",
                 times[column->zone]);
    return matches(graph, strings, pattern);
}

const char *percl_onnx_has_digit(percl_graph *graph, const char *strings) {
    return matches(graph, strings, "(?s).*\\d.*");
}

const char *percl_onnx_seconds(percl_graph *graph, const char *strings, const percl_column *column,
                               const char **readable) {
    *readable = is_readable(graph, strings, column);
    /* A runtime ends the whole call at a number that it cannot read. */
    strings = choose(graph, *readable, strings, percl_graph_string(graph, "1970-01-01"));
    const char *words = split(graph, strings, " ");
    const char *halves = split(graph, column_of(graph, words, 0), "T");
    const char *time =
        binary(graph, "StringConcat", column_of(graph, halves, 1), column_of(graph, words, 1));
    const char *packed = read_date(graph, column_of(graph, halves, 0), column);
    const char *days = days_since_1970(graph, packed);
    *readable = binary(graph, "And", *readable, exists(graph, packed, days));
    return add_times(graph, read_time(graph, time, column_of(graph, words, 2)), days, 86400);
}

static const char *part_of_date(percl_graph *graph, const char *seconds,
                                const percl_feature *feature) {
    if (feature->part == PERCL_DATE_TIME) {
        return with_double(graph, "Sub", seconds, feature->earliest);
    }
    if (feature->part == PERCL_DATE_HOUR) {
        return with_double(graph, "Div", left_over(graph, seconds, 86400), 3600);
    }
    const char *days = whole_times(graph, seconds, 86400);
    if (feature->part == PERCL_DATE_WEEKDAY) {
        return left_over(graph, with_double(graph, "Add", days, 3), 7);
    }
    const char *of_four_years = left_over(graph, with_double(graph, "Add", days, 365), 1461);
    const char *years = with_double(graph, "Min", whole_times(graph, of_four_years, 365), 3);
    return add_times(graph, of_four_years, years, -365);
}

const char *percl_onnx_date_part(percl_graph *graph, const char *seconds,
                                 const percl_feature *feature) {
    return cast(graph, part_of_date(graph, seconds, feature), PERCL_ONNX_FLOAT);
}
