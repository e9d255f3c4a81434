#include "data/table/date.h"

#include "base/text.h"

#include <string.h>

const char *const percl_zone_names[PERCL_ZONES] = {"", "none", "utc"};

typedef struct {
    int value;
    size_t digits;
} written_number;

/* The pieces of a written date. */
typedef struct {
    written_number numbers[3];
    size_t count;
    int month;       /* from 1 if it is written as a word, else 0 */
    percl_zone zone; /* PERCL_ZONE_OPEN until a time is found */
    double time;     /* seconds after midnight, less any offset from UTC */
} date_pieces;

static size_t count_digits(const char *text) {
    return strspn(text, "0123456789");
}

static size_t count_letters(const char *text) {
    size_t length = 0;
    while ((unsigned)((text[length] | 32) - 'a') < 26) {
        length++;
    }
    return length;
}

static int take_digits(const char **at, size_t digits) {
    int value = 0;
    for (size_t i = 0; i < digits; i++) {
        value = 10 * value + *(*at)++ - '0';
    }
    return value;
}

static written_number take_number(const char **at, size_t digits) {
    const written_number taken = {take_digits(at, digits), digits};
    return taken;
}

/* Finds the word that these letters spell, or that they start if there are three or more. Returns
 * its place from 1, or 0 if there is none. */
static int find_word(const char *text, size_t length, const char *const *words) {
    for (int w = 0; words[w]; w++) {
        size_t same = 0;
        while (same < length && (text[same] | 32) == words[w][same]) {
            same++;
        }
        if (same == length && (length >= 3 || !words[w][same])) {
            return w + 1;
        }
    }
    return 0;
}

/* "Z", "+01:00", "-0800", "UTC+1". The name of any other zone is passed over. */
static const char *scan_offset(const char *text, date_pieces *found) {
    const char *at = text + strspn(text, " ");
    const size_t capitals = strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (capitals == count_letters(at) && (capitals == 1 ? *at == 'Z' : capitals - 3 < 2)) {
        if (capitals == 1 || strncmp(at, "UTC", capitals) == 0 ||
            strncmp(at, "GMT", capitals) == 0) {
            found->zone = PERCL_ZONE_UTC;
        }
        text = at += capitals;
    }
    const size_t digits = *at == '+' || *at == '-' ? count_digits(at + 1) : 0;
    if (digits != 1 && digits != 2 && digits != 4) {
        return text;
    }
    const int sign = *at++ == '-' ? -1 : 1, hours = take_digits(&at, digits == 1 ? 1 : 2);
    at += *at == ':';
    const int minutes = count_digits(at) == 2 ? take_digits(&at, 2) : 0;
    found->time -= sign * (3600.0 * hours + 60 * minutes);
    found->zone = PERCL_ZONE_UTC;
    return hours <= 14 && minutes < 60 ? at : NULL;
}

/* "9:30", "09:30:15.25", "9:30 PM", or "093015" after a T. Returns its end, or NULL. */
static const char *scan_time(const char *at, date_pieces *found) {
    static const char *const halves[] = {"am", "pm", NULL};
    double *time = &found->time;
    found->zone = PERCL_ZONE_NONE;
    int hour = take_digits(&at, count_digits(at) == 1 ? 1 : 2), later[2] = {0, 0};
    size_t count = 0;
    for (; count < 2 && count_digits(at + (*at == ':')) >= 2; count++) {
        at += *at == ':';
        later[count] = take_digits(&at, 2);
    }
    *time = 60 * later[0] + later[1];
    if (count == 2 && (*at == '.' || *at == ',') && count_digits(at + 1)) {
        double worth = 1;
        for (at++; count_digits(at); at++) {
            worth /= 10;
            *time += worth * (*at - '0');
        }
    }
    const char *word = at + (strncmp(at, "\xE2\x80\xAF", 3) == 0 ? 3 : strspn(at, " "));
    const int half = find_word(word, count_letters(word), halves);
    const bool valid = count > 0 && !count_digits(at) && later[0] < 60 && later[1] <= 60 &&
                       (half ? hour <= 12 : hour < 24 || (hour == 24 && *time == 0));
    *time += 3600.0 * (half ? hour % 12 + 12 * (half - 1) : hour);
    return valid ? scan_offset(half ? word + 2 : at, found) : NULL;
}

static const char *const month_names[] = {"january",  "february", "march",  "april",     "may",
                                          "june",     "july",     "august", "september", "october",
                                          "november", "december", NULL};

/* Takes a month's name, and passes over the other words that dates have. */
static bool take_word(const char *text, size_t length, date_pieces *found) {
    static const char *const others[] = {"monday",   "tuesday", "wednesday", "thursday", "friday",
                                         "saturday", "sunday",  "st",        "nd",       "rd",
                                         "th",       "of",      "at",        "t",        NULL};
    const int month = find_word(text, length, month_names);
    if (month && !found->month) {
        found->month = month;
        return true;
    }
    return find_word(text, length, others) != 0;
}

static bool split_date(const char *text, date_pieces *found) {
    for (const char *at = text; *(at += strspn(at, " ,./-"));) {
        const size_t digits = count_digits(at), letters = count_letters(at);
        const bool after_t = found->count == 3 && at[-1] == 'T';
        if (digits && !found->zone && (after_t || (digits <= 2 && at[digits] == ':'))) {
            at = scan_time(at, found);
        } else if (digits == 8 && found->count == 0) {
            for (size_t i = 0; i < 3; i++) {
                const size_t size = i ? 2 : 4;
                found->numbers[found->count++] = take_number(&at, size);
            }
        } else if ((digits == 1 || digits == 2 || digits == 4) && found->count < 3) {
            found->numbers[found->count++] = take_number(&at, digits);
        } else {
            at = letters && take_word(at, letters, found) ? at + letters : NULL;
        }
        if (!at) {
            return false;
        }
    }
    return true;
}

/* Days from 1970 to the first of a month, which may be the 13th. */
static long days_before(long year, long month) {
    /* Years that start in March end with the leap day. */
    const long y = year - (month < 3), m = (month + 9) % 12;
    return 365 * y + y / 4 - y / 100 + y / 400 + (153 * m + 2) / 5 - 719468;
}

static int full_year(written_number year) {
    return year.digits == 4
               ? year.value
               : year.value + (2000 + year.value > PERCL_USUAL_LAST_YEAR ? 1900 : 2000);
}

/* Gives the date its meaning under one order, if there is such a day. */
static void set_day(percl_date *date, int order, written_number year, written_number month,
                    written_number day, double time) {
    const int y = full_year(year);
    if (year.digits == 1 || y < 1 || month.digits > 2 || month.value < 1 || month.value > 12 ||
        day.digits > 2 || day.value < 1) {
        return;
    }
    const long days = days_before(y, month.value) + day.value - 1;
    if (days < days_before(y, month.value + 1)) {
        date->seconds[order] = 86400.0 * (double)days + time;
        date->guessed_years[order] = (short)(year.digits == 4 ? 0 : y);
    }
}

/* The same for a date whose spelling leaves no doubt about its order: one with a month's name, with
 * its year first, or with fewer than three numbers. */
static void set_plain_day(percl_date *date, int order, const date_pieces *found) {
    const written_number *n = found->numbers, month = {found->month, 2}, first = {1, 1};
    const size_t year = found->count == 2 && n[0].digits < 4;
    if (found->month && found->count == 2) {
        set_day(date, order, n[year], month, n[1 - year], found->time);
    } else if (found->month && found->count == 1 && n[0].digits == 4) {
        set_day(date, order, n[0], month, first, found->time);
    } else if (!found->month && found->count == 3) {
        set_day(date, order, n[0], n[1], n[2], found->time);
    } else if (!found->month && found->count == 2 && n[year].digits == 4) {
        set_day(date, order, n[year], n[1 - year], first, found->time);
    } else if (!found->month && found->count == 0 && found->zone) {
        date->seconds[order] = found->time;
    }
}

bool percl_parse_date(const char *text, percl_date *date) {
    date_pieces found = {{{0, 0}, {0, 0}, {0, 0}}, 0, 0, PERCL_ZONE_OPEN, 0};
    const bool whole = split_date(text, &found);
    const written_number *n = found.numbers;
    *date = percl_date_at((double)NAN, found.zone ? found.zone : PERCL_ZONE_NONE);
    if (!whole) {
        return false;
    }
    if (found.month || found.count < 3 || n[0].digits == 4) {
        for (int order = 0; order < PERCL_DATE_ORDERS; order++) {
            set_plain_day(date, order, &found);
        }
        return !isnan(date->seconds[PERCL_DATE_ORDER_AUTO]);
    }
    set_day(date, PERCL_DATE_ORDER_DMY, n[2], n[1], n[0], found.time);
    set_day(date, PERCL_DATE_ORDER_MDY, n[2], n[0], n[1], found.time);
    set_day(date, PERCL_DATE_ORDER_YMD, n[0], n[1], n[2], found.time);
    int any = PERCL_DATE_ORDER_AUTO;
    bool agree = true;
    for (int order = PERCL_DATE_ORDER_DMY; order < PERCL_DATE_ORDERS; order++) {
        if (!isnan(date->seconds[order])) {
            agree = agree && (!any || date->seconds[order] == date->seconds[any]);
            any = order;
        }
    }
    if (agree) {
        date->seconds[PERCL_DATE_ORDER_AUTO] = date->seconds[any];
        date->guessed_years[PERCL_DATE_ORDER_AUTO] = date->guessed_years[any];
    }
    return any != PERCL_DATE_ORDER_AUTO;
}

double percl_date_seconds(const percl_date *date, percl_date_order order, int last_year) {
    const int year = date->guessed_years[order];
    const int centuries = year > last_year ? -1 : year && year <= last_year - 100;
    return date->seconds[order] + centuries * 36525.0 * 86400;
}

static bool names_month(const char *text) {
    for (size_t length = 0; *text; text += length ? length : 1) {
        length = count_letters(text);
        if (find_word(text, length, month_names)) {
            return true;
        }
    }
    return false;
}

bool percl_cell_is_date(const char *text) {
    const size_t first = count_digits(text);
    const char mark = text[first];
    if (first >= 1 && first <= 4 && mark && strchr("-/.:", mark)) {
        const char *rest = text + first + 1;
        const size_t second = count_digits(rest);
        if ((second == 1 || second == 2) && rest[second] == mark &&
            count_digits(rest + second + 1)) {
            return true;
        }
        if (second == 2 && (mark == ':' || (first == 4 && mark != '.'))) {
            return true; /* 09:30, 2024-05 */
        }
    }
    return strlen(text) < 48 && strpbrk(text, "0123456789") && names_month(text);
}

static double within_years_1_to_9999(double seconds) {
    return fmin(fmax(seconds, -62135596800.0), 253402300799.0);
}

int percl_year_of(double seconds) {
    const int days = (int)floor(within_years_1_to_9999(seconds) / 86400);
    int year = 1972 + (int)floor(days / 365.2425);
    while (days_before(year, 1) > days) {
        year--;
    }
    return year;
}

percl_date_name percl_name_date(double seconds) {
    const double held = within_years_1_to_9999(seconds);
    const int days = (int)floor(held / 86400), time = (int)(held - 86400.0 * days);
    const int year = percl_year_of(held);
    int month = 12;
    while (days_before(year, month) > days) {
        month--;
    }
    percl_date_name name;
    percl_format(name.text, sizeof name.text, "%04d-%02d-%02d %02d:%02d:%02d", year, month,
                 days - (int)days_before(year, month) + 1, time / 3600, time / 60 % 60, time % 60);
    name.text[time ? 19 : 10] = '\0';
    return name;
}
