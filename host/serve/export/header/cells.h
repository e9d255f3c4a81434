/* How an exported C header reads a cell of text. The library matches a category by its case, its
 * accents or its value, which takes Unicode tables. A header instead gets a list of spellings, each
 * with the meaning that the library gives it. Dates go through the library's own parser. */

typedef struct {
    const char *text;
    long category; /* or -1 if the text means a missing value */
} percl_spelling;

typedef struct percl_column_rules {
    /* Gives a text's value for each of the column's features, or false if it has none. A column of
     * numbers has no such function. */
    bool (*read_text)(const struct percl_column_rules *column, const char *text, double *values);
    size_t first_feature, feature_count;
    const percl_spelling *spellings; /* sorted by their bytes */
    size_t spelling_count;
    long other; /* the category of any other text */
    int date_order, last_year, zone;
    bool stray_text;     /* a text that is no date means a missing value */
    const void *lexicon; /* of a column of text */
} percl_column_rules;

/* Spaces around the text do not count. */
static inline long percl_look_up(const percl_column_rules *column, const char *text) {
    text += strspn(text, " ");
    for (size_t low = 0, high = column->spelling_count; low < high;) {
        const size_t middle = (low + high) / 2;
        const char *a = text, *b = column->spellings[middle].text;
        while (*a && *a == *b) {
            a++;
            b++;
        }
        const int next = a[strspn(a, " ")] ? (unsigned char)*a : 0;
        if (!next && !*b) {
            return column->spellings[middle].category;
        }
        if (next < (unsigned char)*b) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return column->other;
}

static bool percl_read_category(const percl_column_rules *column, const char *text, double *value) {
    const long category = text ? percl_look_up(column, text) : -1;
    *value = category < 0 ? (double)NAN : (double)category;
    return true;
}

/* Without a text, `value` keeps the seconds that it came with. */
static bool percl_read_seconds(const percl_column_rules *column, const char *text, double *value) {
    if (!text) {
        return true;
    }
    percl_date date;
    const bool missing = percl_look_up(column, text) < 0;
    if (missing || !percl_parse_date(text, &date)) {
        *value = (double)NAN;
        return missing || column->stray_text;
    }
    *value = percl_date_seconds(&date, (percl_date_order)column->date_order, column->last_year);
    return !isnan(*value) && percl_zones_agree((percl_zone)column->zone, date.zone);
}

/* Each part of a date takes its seconds. */
static bool percl_read_date(const percl_column_rules *column, const char *text, double *values) {
    const bool readable = percl_read_seconds(column, text, values);
    for (size_t i = 1; i < column->feature_count; i++) {
        values[i] = *values;
    }
    return readable;
}

static bool percl_read_text(const percl_column_rules *column, const char *text, double *values) {
    const bool missing = !text || percl_look_up(column, text) < 0;
    percl_score_text((const percl_lexicon *)column->lexicon, missing ? NULL : text, values);
    return true;
}
