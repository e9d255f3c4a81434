#include "serve/export/c_helpers.h"

#include "shared/kinds.h"

#include <string.h>

_Static_assert(EMBEDDING_TERMS == 16 && EMBEDDING_VALUES == 3, "@_periodic spells these out");
_Static_assert(LOOKUP_VALUES == 16, "@_entries spells it out");

/* clang-format off */
const percl_c_helper percl_c_helpers[] = {
  {"@_exp(",
   "/* exp(x) - less, where less is 0 or 1 and x is at most 0. */\n"
   "static inline float @_exp(float x, float less) {\n"
   "    if (!(x > -87.0f)) return x < 0 ? -less : x;\n"
   "    const int halvings = (int)(0.5f - x * 1.44269504f);\n"
   "    const float r = x + (float)halvings * 0.693359375f - (float)halvings * 2.12194440e-4f;\n"
   "    float series = 0, power = 1, factor = 0.5f;\n"
   "    for (int n = 7; n > 0; n--) series = (1 + series) * r / (float)n;\n"
   "    for (int n = halvings; n > 0; n /= 2, factor *= factor) power *= n % 2 ? factor : 1;\n"
   "    return power * series + (power - less);\n"
   "}\n"},
  {"@_tanh(",
   "static inline float @_tanh(float z) {\n"
   "    const float e = @_exp(z < 0 ? 2 * z : -2 * z, 1);\n"
   "    return (z < 0 ? e : -e) / (e + 2);\n"
   "}\n"},
  {"@_sigmoid(",
   "static inline float @_sigmoid(float z) {\n"
   "    const float e = @_exp(z < 0 ? z : -z, 0);\n"
   "    return (z < 0 ? e : 1) / (1 + e);\n"
   "}\n"},
  {"@_relu(",
   "static inline float @_relu(float z) { return z < 0 ? 0 : z; }\n"},
  {"@_erf(",
   "/* Abramowitz and Stegun's formula 7.1.26. */\n"
   "static inline float @_erf(float x) {\n"
   "    const float t = 1 / (1 + 0.3275911f * (x < 0 ? -x : x));\n"
   "    const float high = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);\n"
   "    const float tail = t * (0.254829592f + t * (-0.284496736f + t * high)) * @_exp(-x * x, 0);\n"
   "    return x < 0 ? tail - 1 : 1 - tail;\n"
   "}\n"},
  {"@_softplus(",
   "/* max(z, 0) + log(1 + e), where the logarithm is the series of 2 atanh(s). */\n"
   "static inline float @_softplus(float z) {\n"
   "    const float e = @_exp(z < 0 ? z : -z, 0), s = e / (2 + e);\n"
   "    float series = 0;\n"
   "    for (int n = 13; n > 0; n -= 2) series = 1 / (float)n + s * s * series;\n"
   "    return @_relu(z) + 2 * s * series;\n"
   "}\n"},
  {"@_fraction(",
   "/* What follows the point. From 2^23 on, every float is whole. */\n"
   "static inline float @_fraction(float x) {\n"
   "    return x - (x > -8388608.0f && x < 8388608.0f ? (float)(long)x : x);\n"
   "}\n"},
  {"@_cos(",
   "/* The cosine of an angle in turns, as the sine of one within a quarter turn of 0. */\n"
   "static inline float @_cos(float turns) {\n"
   "    const float t = @_fraction(turns < 0 ? -turns : turns);\n"
   "    const float angle = 6.28318531f * (t > 0.5f ? t - 0.75f : 0.25f - t);\n"
   "    float series = 1;\n"
   "    for (int n = 10; n > 0; n -= 2) series = 1 - series * angle * angle / (float)(n * (n + 1));\n"
   "    return angle * series;\n"
   "}\n"},
  {"@_clamp(",
   "static inline float @_clamp(float x, float low, float high) {\n"
   "    return x < low ? low : x > high ? high : x;\n"
   "}\n"},
  {"@_bend(",
   "/* z / sqrt(1 + (z * bend)^2), arranged so that the root is of a number from 1 to 2. */\n"
   "static inline float @_bend(float z, float bend) {\n"
   "    const float u = (z < 0 ? -z : z) * bend, square = 1 + (u > 1 ? 1 / u / u : u * u);\n"
   "    float root = 1;\n"
   "    for (int n = 0; n < 4; n++) root = (root + square / root) / 2;\n"
   "    return (u > 1 ? z / u : z) / root;\n"
   "}\n"},
  {"@_dense(",
   "/* weight is [out][in], and bias [out]. */\n"
   "static inline void @_dense(long in, long out, const float *x, float *y,\n"
   "        const float *weight, const float *bias) {\n"
   "    for (long j = 0; j < out; j++) {\n"
   "        float sum = 0;\n"
   "        for (long i = 0; i < in; i++) sum += x[i] * *weight++;\n"
   "        y[j] = sum + bias[j];\n"
   "    }\n"
   "}\n"},
  {"@_periodic(",
   "/* Each number gives 3 mixes of 16 cosines. */\n"
   "static inline void @_periodic(long numbers, const float *x, float *y,\n"
   "        const float *frequency, const float *phase, const float *weight, const float *bias) {\n"
   "    for (long n = 0; n < numbers; n++) {\n"
   "        float waves[16];\n"
   "        for (long j = 0; j < 16; j++) {\n"
   "            waves[j] = @_cos(@_fraction(*frequency++ * x[n]) + *phase++ * 0.159154943f);\n"
   "        }\n"
   "        @_dense(16, 3, waves, y + 3 * n, weight + 3 * 16 * n, bias + 3 * n);\n"
   "    }\n"
   "}\n"},
  {"@_entries(",
   "/* Each index gives its entry of the table, and then becomes 0. */\n"
   "static inline void @_entries(long indices, float *x, float *y, const float *table) {\n"
   "    for (long k = 0; k < indices; x[k++] = 0) {\n"
   "        for (long j = 0; j < 16; j++) *y++ = table[16 * (long)x[k] + j];\n"
   "    }\n"
   "}\n"},
  {"@_nan(",
   "static inline float @_nan(void) {\n"
   "    const volatile float zero = 0;\n"
   "    return zero / zero;\n"
   "}\n"},
  {"@_skip_spaces(",
   "static inline const char *@_skip_spaces(const char *text) {\n"
   "    while (*text == ' ') text++;\n"
   "    return text;\n"
   "}\n"},
  {"@_look_up(",
   "/* The value of a text among sorted ones, or `other`. A value below 0 is a missing one. Spaces\n"
   " * around the text do not count. */\n"
   "static inline float @_look_up(const char *text, const char *const *texts, const long *values,\n"
   "        long count, long other) {\n"
   "    for (long low = 0, high = count; text && low < high;) {\n"
   "        const long middle = (low + high) / 2;\n"
   "        const char *a = @_skip_spaces(text), *b = texts[middle];\n"
   "        for (; *a && *a == *b; a++) b++;\n"
   "        const unsigned char next = *@_skip_spaces(a) ? (unsigned char)*a : 0;\n"
   "        if (!next && !*b) return values[middle] < 0 ? @_nan() : (float)values[middle];\n"
   "        if (next < (unsigned char)*b) high = middle; else low = middle + 1;\n"
   "    }\n"
   "    return text ? (float)other : @_nan();\n"
   "}\n"},
  {"@_floor(",
   "static inline double @_floor(double x) {\n"
   "    const double whole = x > -1e15 && x < 1e15 ? (double)(long long)x : x;\n"
   "    return whole > x ? whole - 1 : whole;\n"
   "}\n"},
  {"@_digits(",
   "/* Takes up to `most` digits, and gives their value, or -1 if there are none. */\n"
   "static inline long @_digits(const char **at, int most) {\n"
   "    long value = -1;\n"
   "    for (; most > 0 && **at >= '0' && **at <= '9'; most--) {\n"
   "        value = (value < 0 ? 0 : 10 * value) + (*(*at)++ - '0');\n"
   "    }\n"
   "    return value;\n"
   "}\n"},
  {"@_take(",
   "static inline int @_take(const char **at, const char *word) {\n"
   "    int length = 0;\n"
   "    while (word[length] && (*at)[length] == word[length]) length++;\n"
   "    if (!word[length]) *at += length;\n"
   "    return !word[length];\n"
   "}\n"},
  {"@_clock(",
   "/* Takes a time such as 9:30, 09:30:15.25 or 093015, and gives its seconds, or NaN. */\n"
   "static inline double @_clock(const char **at) {\n"
   "    const long hour = @_digits(at, 2);\n"
   "    double seconds = 3600 * (double)hour, worth = 1;\n"
   "    for (long unit = 60; unit > 0; unit /= 60) {\n"
   "        const int colon = @_take(at, \":\");\n"
   "        const char *start = *at;\n"
   "        const long part = @_digits(at, 2);\n"
   "        if (part < 0 && !colon && unit == 1) return seconds <= 86400 && hour >= 0 ? seconds : (double)@_nan();\n"
   "        if (*at - start != 2 || part > 60 - unit / 60) return (double)@_nan();\n"
   "        seconds += (double)(unit * part);\n"
   "    }\n"
   "    if (**at == '.' && (*at)[1] >= '0' && (*at)[1] <= '9' && @_take(at, \".\")) {\n"
   "        for (long digit = 0; (digit = @_digits(at, 1)) >= 0;) seconds += (worth /= 10) * (double)digit;\n"
   "    }\n"
   "    return hour >= 0 && (hour < 24 || seconds == 86400) ? seconds : (double)@_nan();\n"
   "}\n"},
  {"@_offset(",
   "/* Takes what follows the sign of a zone such as +01, +01:00 or -0800, and gives its seconds, or NaN. */\n"
   "static inline double @_offset(const char **at) {\n"
   "    const char *start = *at;\n"
   "    const long hours = @_digits(at, 2);\n"
   "    const long colon = @_take(at, \":\"), minutes = @_digits(at, 2), length = *at - start - colon;\n"
   "    if ((length != 4 && (length != 2 || colon)) || start[1] == ':' || hours < 0 || hours > 14 || minutes > 59) {\n"
   "        return (double)@_nan();\n"
   "    }\n"
   "    return (double)(3600 * hours + (minutes < 0 ? 0 : 60 * minutes));\n"
   "}\n"},
  {"@_time(",
   "/* The seconds from midnight in UTC of what follows a date, or NaN. With a `zone` of 1 a time must\n"
   " * not name its zone, and with 2 it must. */\n"
   "static inline double @_time(const char *at, int zone) {\n"
   "    if (!*@_skip_spaces(at)) return zone == 2 ? (double)@_nan() : 0;\n"
   "    const int spaced = @_take(&at, \" \");\n"
   "    /* After a space, a time without a colon could be a year. */\n"
   "    if (spaced ? !at[0] || (at[1] != ':' && (!at[1] || at[2] != ':')) : !@_take(&at, \"T\")) return (double)@_nan();\n"
   "    double time = @_clock(&at);\n"
   "    int own_zone = 1;\n"
   "    if (@_take(&at, \" AM\")) time = time >= 46800 ? (double)@_nan() : time >= 43200 ? time - 43200 : time;\n"
   "    else if (@_take(&at, \" PM\")) time = time >= 46800 ? (double)@_nan() : time < 43200 ? time + 43200 : time;\n"
   "    else if (@_take(&at, \"+\")) time -= @_offset(&at), own_zone = 2;\n"
   "    else if (@_take(&at, \"-\")) time += @_offset(&at), own_zone = 2;\n"
   "    else if (@_take(&at, \"Z\") || @_take(&at, \" UTC\")) own_zone = 2;\n"
   "    return *@_skip_spaces(at) || (zone && zone != own_zone) ? (double)@_nan() : time;\n"
   "}\n"},
  {"@_days_before(",
   "/* Days from 1970 to the first of a month, which may be the 13th. */\n"
   "static inline long @_days_before(long year, long month) {\n"
   "    /* Years that start in March end with the leap day. */\n"
   "    const long y = year - (month < 3);\n"
   "    return 365 * y + y / 4 - y / 100 + y / 400 + (153 * ((month + 9) % 12) + 2) / 5 - 719468;\n"
   "}\n"},
  {"@_seconds(",
   "/* A date's seconds since 1970, or NaN. Unless it starts with a year of four digits, `order` has\n"
   " * the places of its year, month and day, or is \"\" if they are not known. A year of two digits is\n"
   " * the latest that is not after `last_year`. */\n"
   "static inline double @_seconds(const char *at, const char *order, long last_year, int zone) {\n"
   "    long n[3], digits[3], parted = 0;\n"
   "    at = @_skip_spaces(at);\n"
   "    for (int i = 0; i < 3; i++) {\n"
   "        parted += i && (@_take(&at, \"-\") || @_take(&at, \"/\") || @_take(&at, \".\"));\n"
   "        const char *start = at;\n"
   "        n[i] = @_digits(&at, parted || !i ? 4 : 2);\n"
   "        digits[i] = at - start;\n"
   "    }\n"
   "    order = digits[0] == 4 ? \"012\" : order;\n"
   "    if (!*order || (parted != 2 && (parted || digits[2] != 2))) return (double)@_nan();\n"
   "    const int y = order[0] - '0', m = order[1] - '0', d = order[2] - '0';\n"
   "    const long year = digits[y] == 4 ? n[y] : digits[y] == 2 ? last_year - (last_year - n[y]) % 100 : 0;\n"
   "    if (year < 1 || digits[m] > 2 || digits[d] > 2 || n[m] < 1 || n[m] > 12 || n[d] < 1) return (double)@_nan();\n"
   "    const long days = @_days_before(year, n[m]) + n[d] - 1;\n"
   "    return days < @_days_before(year, n[m] + 1) ? 86400 * (double)days + @_time(at, zone) : (double)@_nan();\n"
   "}\n"},
  {"@_has_digit(",
   "static inline int @_has_digit(const char *text) {\n"
   "    while (*text && (*text < '0' || *text > '9')) text++;\n"
   "    return *text != 0;\n"
   "}\n"},
  {"@_date_part(",
   "/* Part 0 is the time since `first`, 1 the hour, 2 the weekday and 3 the day of the year. */\n"
   "static inline float @_date_part(double seconds, int part, double first, double last) {\n"
   "    const double days = @_floor(seconds / 86400);\n"
   "    const double of_four_years = days + 365 - 1461 * @_floor((days + 365) / 1461);\n"
   "    const double years = @_floor(of_four_years / 365);\n"
   "    if (part == 0) return (float)((seconds < first ? first : seconds > last ? last : seconds) - first);\n"
   "    if (part == 1) return (float)((seconds - 86400 * days) / 3600);\n"
   "    if (part == 2) return (float)(days + 3 - 7 * @_floor((days + 3) / 7));\n"
   "    return (float)(of_four_years - 365 * (years > 3 ? 3 : years));\n"
   "}\n"},
  {NULL, NULL},
};
/* clang-format on */

enum { HELPERS = sizeof percl_c_helpers / sizeof *percl_c_helpers - 1 };
_Static_assert(HELPERS <= 64, "a helper is a bit of a uint64_t");

static uint64_t called_in(const char *code) {
    uint64_t called = 0;
    for (size_t i = 0; i < HELPERS; i++) {
        called |= (uint64_t)(strstr(code, percl_c_helpers[i].call) != NULL) << i;
    }
    return called;
}

uint64_t percl_c_helpers_needed(const char *code) {
    uint64_t needed = called_in(code);
    for (size_t i = HELPERS; i-- > 0;) {
        needed |= needed >> i & 1 ? called_in(percl_c_helpers[i].source) : 0;
    }
    return needed;
}
