/* Dates and times: their spellings, and the numbers that they become. A date is held as seconds
 * since 1970-01-01 00:00 UTC. One that is written without an offset is taken as UTC.
 *
 * Exported headers are made of this file and date.c, so both follow the rules at the top of
 * serve/export/c_source.c. */
#ifndef PERCL_TABLE_DATE_H
#define PERCL_TABLE_DATE_H

#include "options/data_settings.h"

#include <math.h>

/* Whether a time of day says which zone it is in. The same clock time is another moment in each
 * zone, so the two kinds cannot be compared. */
typedef enum {
    PERCL_ZONE_OPEN, /* a column whose model does not say */
    PERCL_ZONE_NONE, /* 09:30, or a date alone, which is taken as written */
    PERCL_ZONE_UTC,  /* 09:30+01:00, which is moved to UTC */
    PERCL_ZONES
} percl_zone;

extern const char *const percl_zone_names[PERCL_ZONES];

static inline bool percl_zones_agree(percl_zone a, percl_zone b) {
    return a == PERCL_ZONE_OPEN || b == PERCL_ZONE_OPEN || a == b;
}

/* A year of two digits is the latest that is not after a column's "last year". That lies in this
 * range, in which every century has the same number of days. The usual one is POSIX's. */
enum { PERCL_LEAST_LAST_YEAR = 2000, PERCL_USUAL_LAST_YEAR = 2068, PERCL_MOST_LAST_YEAR = 2099 };

/* What a text means under each order of day, month and year, or NaN where it is no date. Under
 * PERCL_DATE_ORDER_AUTO it has a value only if it can be read in just one way. */
typedef struct {
    double seconds[PERCL_DATE_ORDERS];
    short guessed_years[PERCL_DATE_ORDERS]; /* from 1969 to 2068 for two digits, and else 0 */
    percl_zone zone;
} percl_date;

/* False if the text is no date under any order. */
bool percl_parse_date(const char *text, percl_date *date);

/* Whether a text has the look of a date or a time. It need not be one that exists. */
bool percl_cell_is_date(const char *text);

/* A date that is the same under every order. NaN gives none. */
static inline percl_date percl_date_at(double seconds, percl_zone zone) {
    const percl_date date = {{seconds, seconds, seconds, seconds}, {0, 0, 0, 0}, zone};
    return date;
}

static inline bool percl_is_date(const percl_date *date) {
    return !isnan(date->seconds[PERCL_DATE_ORDER_DMY]) ||
           !isnan(date->seconds[PERCL_DATE_ORDER_MDY]) ||
           !isnan(date->seconds[PERCL_DATE_ORDER_YMD]);
}

/* The date's seconds under an order, with a year of two digits in the century up to `last_year`. */
double percl_date_seconds(const percl_date *date, percl_date_order order, int last_year);

int percl_year_of(double seconds);

/* As "2024-03-01", with " 09:30:00" unless that is midnight. */
typedef struct {
    char text[48];
} percl_date_name;

percl_date_name percl_name_date(double seconds);

typedef enum {
    PERCL_DATE_TIME,        /* seconds since `first`, held between `first` and `last` */
    PERCL_DATE_HOUR,        /* from 0 to 24, with its fraction */
    PERCL_DATE_WEEKDAY,     /* Monday is 0 */
    PERCL_DATE_DAY_OF_YEAR, /* from 0. Exact from 1901 to 2099, and a day off a century beyond */
    PERCL_DATE_PARTS
} percl_date_part_name;

/* One of the numbers that a date becomes. NaN gives NaN. The ONNX export repeats this arithmetic.
 */
static inline float percl_date_part(double seconds, percl_date_part_name part, double first,
                                    double last) {
    const double days = floor(seconds / 86400);
    /* 1970 began on a Thursday, and 1969 began four years of which the last was a leap year. */
    const double of_four_years = days + 365 - 1461 * floor((days + 365) / 1461);
    switch (part) {
    case PERCL_DATE_TIME:
        return (float)((seconds < first ? first : seconds > last ? last : seconds) - first);
    case PERCL_DATE_HOUR:
        return (float)((seconds - 86400 * days) / 3600);
    case PERCL_DATE_WEEKDAY:
        return (float)(days + 3 - 7 * floor((days + 3) / 7));
    default:
        return (float)(of_four_years -
                       365 * (of_four_years > 3 * 365 ? 3 : floor(of_four_years / 365)));
    }
}

#endif
