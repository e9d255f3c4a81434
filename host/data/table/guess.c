#include "data/table/guess.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/cell.h"
#include "data/table/contacts.h"
#include "data/table/date_column.h"
#include "data/table/identifiers.h"
#include "data/table/numbers.h"
#include "data/table/spelling.h"
#include "data/table/words.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FEW = 20 /* this many different values may be categories, however few the rows */ };

static const char *remedy(const percl_field *field, bool regression) {
    return regression ? "drop the --task, --loss or --quantiles that asks for numbers"
           : field->role == PERCL_ROLE_TARGET ? "give --task classification"
                                              : "read the column as categories with --categorical";
}

/* Refuses a column of amounts in one unit with a few other cells in it. */
static percl_status check_unit(const percl_sheet *sheet, size_t column, bool regression,
                               percl_error *error) {
    const percl_field *field = &sheet->fields[column];
    const size_t others = field->others;
    const bool amounts = field->quantities > 10 || (regression && field->quantities > others);
    if (!amounts || others == 0 || others > percl_max(3, field->quantities / 20)) {
        return PERCL_OK;
    }
    return PERCL_BAD_CELL(
        sheet, field->other_line, column, error,
        "\"%s\" is not an amount in %s like the rest; correct it, declare it with --missing, or %s",
        percl_quote(field->words.items[field->other_word]).text,
        percl_quote(field->first_unit).text, remedy(field, regression));
}

/* V58 or E812.0, which stand among 250.1 and 250.10 in a column of diagnoses. */
static bool is_code(const char *word) {
    const size_t letters = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return letters > 0 && strspn(word + letters, "0123456789") > 0;
}

/* Refuses a column of numbers with a few words in it. */
static percl_status check_stray_words(const percl_sheet *sheet, size_t column, bool regression,
                                      percl_error *error) {
    PERCL_TRY(check_unit(sheet, column, regression, error));
    const percl_field *field = &sheet->fields[column];
    const percl_excerpt word = percl_quote(field->words.items[field->first_word]);
    if (field->word_cells == 0) {
        return PERCL_OK;
    }
    if (field->huge_cells == field->word_cells) {
        return PERCL_BAD_CELL(sheet, field->first_word_line, column, error,
                              "\"%s\" is beyond float32's 3.4e38; rescale the column, declare the "
                              "value with --missing, or leave the column out with --ignore",
                              word.text);
    }
    if (2 * field->other_mark_cells > field->word_cells) {
        return PERCL_BAD_CELL(sheet, field->first_word_line, column, error,
                              "\"%s\" is not a number where the decimal mark is a %s; use one mark "
                              "throughout, or give --decimal or --categorical",
                              word.text, sheet->decimal_mark == '.' ? "point" : "comma");
    }
    size_t numbers = 0, fractions = 0, codes = 0;
    for (size_t i = 0; i < field->words.count; i++) {
        double value = 0;
        if (percl_cell_number(field->words.items[i], '.', &value) && isfinite((float)value)) {
            numbers++;
            fractions += value != floor(value);
        }
        codes += is_code(field->words.items[i]);
    }
    const size_t words = field->words.count - numbers;
    const bool few_words = field->word_cells <= percl_max(2, field->number_cells / 20) &&
                           field->word_cells <= field->number_cells;
    const bool fractional =
        fractions > 2 && (words <= 3 || field->number_cells >= field->word_cells);
    const bool coded = codes == words && field->word_cells > 2;
    if (!regression && (coded || (!few_words && !fractional && !(numbers > FEW && words <= 3)))) {
        return PERCL_OK;
    }
    return PERCL_BAD_CELL(sheet, field->first_word_line, column, error,
                          "\"%s\" is not a number; correct it, declare it with --missing, or %s",
                          word.text, remedy(field, regression));
}

static bool mostly_unique(const percl_field *field) {
    const size_t cells = field->number_cells + field->word_cells, values = field->words.count;
    return field->too_many_words || (values > FEW && 2 * values > cells) ||
           (values >= 8 && values == cells);
}

/* Whether a column's words are versions such as 2.14.13, some of which would pass for dates. Where
 * the name does not settle it, dates have a year of four digits or two digits throughout; or else
 * each is a date, and they seldom recur or fall on more days than a version has major numbers. */
static bool holds_versions(const percl_sheet *sheet, size_t column) {
    const percl_field *field = &sheet->fields[column];
    const char *name = sheet->schema.names.items[column];
    size_t dotted = 0, like_dates = 0, dates = 0;
    bool year_first = false; /* and no zero pads what follows, as in the version 2024.1.2 */
    uint32_t days[2] = {0};  /* a bit for each value of the first number, and of the second */
    for (size_t i = 0; i < field->words.count; i++) {
        char parts[3][8], more = 0;
        if (sscanf(field->words.items[i], "%7[0-9].%7[0-9].%7[0-9]%c", parts[0], parts[1], parts[2],
                   &more) < 3 ||
            more == ' ' || more == 'T' || more == ',') {
            continue;
        }
        percl_date date;
        const bool is_date = percl_parse_date(field->words.items[i], &date);
        const size_t lengths[] = {strlen(parts[0]), strlen(parts[1]), strlen(parts[2])};
        dotted++;
        year_first |= lengths[0] == 4 && lengths[1] == 1;
        dates += is_date;
        like_dates += is_date && lengths[0] + lengths[1] + lengths[2] >= 6;
        for (size_t part = 0; part < 2; part++) {
            days[part] |= 1U << strtoul(parts[part], NULL, 10) % 32;
        }
    }
    const size_t firsts = (size_t)__builtin_popcount(days[0]),
                 seconds = (size_t)__builtin_popcount(days[1]);
    const bool all_like_dates = 10 * like_dates >= 8 * dotted;
    const bool named_date =
        sheet->settings->date_order ||
        percl_name_has_word(name, (const char *const[]){"date", "datum", "day", NULL});
    if (2 * dotted <= field->words.count || (named_date && 10 * dates >= 8 * dotted) ||
        (all_like_dates && !(percl_is_named_version(name) && year_first))) {
        return false;
    }
    const bool many_days = firsts > 12 || (seconds > 12 && firsts > 3);
    return dates < dotted || year_first || !(many_days || field->words.count == field->word_cells);
}

static const char *why_not_categories(const percl_field *field, bool versions) {
    size_t dates = 0, phrases = 0;
    for (size_t i = 0; i < field->words.count; i++) {
        dates += !versions && percl_cell_is_date(field->words.items[i]);
        phrases += strchr(field->words.items[i], ' ') != NULL;
    }
    if (10 * dates >= 8 * field->words.count) {
        return "it looks like dates or times";
    }
    if (mostly_unique(field)) {
        return 2 * phrases > field->words.count ? "it looks like free text"
                                                : "it looks like an identifier";
    }
    return NULL;
}

/* Gives a column of numbers a reason to be left out, if there is one. */
static percl_status guess_numbers(percl_sheet *sheet, size_t column, percl_error *error) {
    const char *name = sheet->schema.names.items[column];
    size_t row = 0;
    while (row < sheet->rows && isnan(*percl_sheet_cell(sheet, row, column))) {
        row++;
    }
    if (row == sheet->rows) {
        sheet->fields[column].reason = "it is empty";
        return PERCL_OK;
    }
    if (row == 0 && percl_ends_in(name, "date")) {
        return percl_sheet_notice(sheet, error,
                                  "\"%s\" is read as a number (--ignore leaves it out)",
                                  percl_quote(name).text);
    }
    return percl_sheet_guess_row_numbers(sheet, column, error);
}

/* Likewise for a column of words. */
static percl_status guess_words(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    const bool versions = !sheet->schema.old_guesses && holds_versions(sheet, column);
    PERCL_TRY(percl_sheet_merge_equals(sheet, column, error));
    PERCL_TRY(field->verbatim || versions ? PERCL_OK
                                          : check_stray_words(sheet, column, false, error));
    field->role = PERCL_ROLE_CATEGORY;
    field->reason = why_not_categories(field, versions);
    if (!field->reason && field->words.count == 1 &&
        field->word_cells + field->number_cells >= sheet->rows) {
        field->reason = "it has one value";
    }
    if (versions) {
        field->date_count = 0;
    }
    return PERCL_OK;
}

/* Leaves out a column that has a reason for it, unless it turns out to hold dates. */
static percl_status leave_out(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    bool explained = false;
    field->role = PERCL_ROLE_IGNORED;
    percl_sheet_narrow(sheet, column);
    PERCL_TRY(field->date_count ? percl_sheet_guess_dates(sheet, column, &explained, error)
                                : PERCL_OK);
    if (explained || field->role == PERCL_ROLE_DATE) {
        return PERCL_OK;
    }
    return percl_sheet_notice(sheet, error, "left out \"%s\": %s (--%s keeps it)",
                              percl_quote(sheet->schema.names.items[column]).text, field->reason,
                              field->text ? "categorical" : "numeric");
}

static percl_status guess_feature(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    field->reason = NULL;
    /* Long numbers that seldom recur are no codes, but quantities such as times in nanoseconds. */
    if (field->text &&
        (percl_sheet_find_unit(sheet, column) ||
         (field->word_cells == 0 && !field->too_many_words && mostly_unique(field)))) {
        PERCL_TRY(percl_sheet_to_numbers(sheet, column, error));
    }
    /* Version 1.10 is not version 1.1. */
    if (!field->text && field->spelling_count > 0 && !field->spellings_lost &&
        !sheet->schema.old_guesses &&
        percl_name_has_word(sheet->schema.names.items[column],
                            (const char *const[]){"version", NULL})) {
        PERCL_TRY(percl_sheet_to_text(sheet, column, error));
        field->verbatim = true;
        field->word_cells = field->number_cells;
        field->number_cells = 0;
    }
    PERCL_TRY(percl_sheet_guess_contacts(sheet, column, error));
    if (!field->reason) {
        PERCL_TRY((field->text ? guess_words : guess_numbers)(sheet, column, error));
    }
    if (field->reason) {
        return leave_out(sheet, column, error);
    }
    if (field->text && field->number_cells > 0 && field->word_cells > 0) {
        return percl_sheet_notice_with(
            sheet, (percl_example){field->words.items[field->first_word], NULL}, error,
            "\"%s\" is read as categories%s, since it mixes numbers with words",
            percl_quote(sheet->schema.names.items[column]).text,
            field->spellings_lost ? " (give --categorical if the spelling of its numbers matters)"
                                  : "");
    }
    return field->text ? percl_sheet_merge_cases(sheet, column, error) : PERCL_OK;
}

/* A format may declare any column to be categories, as Parquet does with one whose values recur. */
static percl_status check_declared(percl_sheet *sheet, size_t column, percl_error *error) {
    PERCL_TRY(percl_sheet_guess_contacts(sheet, column, error));
    return (sheet->fields[column].reason ? leave_out : percl_sheet_merge_equals)(sheet, column,
                                                                                 error);
}

/* Whether a target of whole numbers holds classes. It does if it has a few values that recur, or if
 * its values run from 0 or 1 without gaps and are about equally common. */
static percl_status holds_classes(const percl_sheet *sheet, size_t column, bool *classes,
                                  percl_error *error) {
    const percl_names *words = &sheet->fields[column].words;
    size_t *counts = percl_sheet_count_words(sheet, column);
    if (!counts) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    double least = INFINITY, most = -INFINITY;
    size_t rarest = SIZE_MAX, commonest = 0;
    for (size_t i = 0; i < words->count; i++) {
        double value = 0;
        percl_cell_number(words->items[i], '.', &value);
        least = fmin(least, value);
        most = fmax(most, value);
        rarest = percl_min(rarest, counts[i]);
        commonest = percl_max(commonest, counts[i]);
    }
    free(counts);
    const bool numbered = (least == 0 || least == 1) && most - least + 1 == (double)words->count;
    *classes = words->count <= FEW ? words->count <= 2 || sheet->rows >= 2 * words->count ||
                                         (numbered && words->count <= 4)
                                   : numbered && rarest >= 5 && commonest <= 2 * rarest;
    *classes &= words->count <= 2 || !sheet->fields[column].amounts;
    return PERCL_OK;
}

static percl_status guess_target(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    const bool regression = sheet->schema.task == PERCL_TASK_REGRESSION;
    bool classes = field->text;
    PERCL_TRY(field->text ? percl_sheet_merge_equals(sheet, column, error) : PERCL_OK);
    if (field->text && field->word_cells == 0) {
        PERCL_TRY(holds_classes(sheet, column, &classes, error));
        if (classes ? field->words.count > 2 : field->words.count <= 100) {
            PERCL_TRY(percl_sheet_notice(
                sheet, error,
                "the target's %zu whole numbers are taken as %s; if they are not, give --task %s",
                field->words.count, classes ? "classes" : "amounts",
                classes ? "regression" : "classification"));
        }
    } else if (field->text && (regression || field->words.count > FEW || mostly_unique(field)) &&
               percl_sheet_find_unit(sheet, column)) {
        classes = false;
    } else if (field->text) {
        PERCL_TRY(check_stray_words(sheet, column, regression, error));
        if (field->words.count > FEW && mostly_unique(field)) {
            return PERCL_BAD_CELL(sheet, 0, column, error,
                                  "nearly every row has its own text, so it is no target; choose "
                                  "one with --target, or give --task classification");
        }
        if (field->quantities > 2 && field->quantities == field->words.count) {
            PERCL_TRY(percl_sheet_notice(sheet, error,
                                         "the target's %zu amounts are taken as classes; if they "
                                         "are not, give --task regression",
                                         field->quantities));
        }
    }
    sheet->schema.task = classes ? PERCL_TASK_CLASSIFICATION : PERCL_TASK_REGRESSION;
    if (!classes) {
        return field->text ? percl_sheet_to_numbers(sheet, column, error) : PERCL_OK;
    }
    if (field->words.count == 1) {
        return PERCL_BAD_CELL(sheet, 0, column, error,
                              "the target is \"%s\" in every row; choose another with --target%s%s",
                              percl_quote(field->words.items[0]).text,
                              field->marker[0] ? ", or give --not-missing " : "", field->marker);
    }
    return percl_sheet_merge_cases(sheet, column, error);
}

/* The index of a row's output that is 1, if all the others are 0 or -1. Else PERCL_NOWHERE. */
static size_t hot_output(const percl_sheet *sheet, size_t row) {
    const float *outputs = percl_sheet_cell(sheet, row, sheet->width - sheet->outputs);
    size_t hot = PERCL_NOWHERE, cold = 0;
    for (size_t i = 0; i < sheet->outputs; i++) {
        hot = outputs[i] == 1 ? i : hot;
        cold += outputs[i] == 0 || outputs[i] == -1;
    }
    return cold + 1 == sheet->outputs ? hot : PERCL_NOWHERE;
}

percl_status percl_sheet_one_hot_to_classes(percl_sheet *sheet, percl_error *error) {
    const size_t column = sheet->width - sheet->outputs;
    for (size_t i = 0; i < sheet->outputs; i++) {
        if (percl_names_add(&sheet->fields[column].words, percl_name_number((double)i).text) ==
            PERCL_NOWHERE) {
            return PERCL_OUT_OF_MEMORY(error);
        }
    }
    for (size_t row = 0; row < sheet->rows; row++) {
        float *cell = percl_sheet_cell(sheet, row, column);
        const size_t hot = hot_output(sheet, row);
        if (hot == PERCL_NOWHERE && !isnan(*cell)) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "%s: for classification, exactly one of each row's %zu outputs must "
                              "be 1; correct them, or train for another --task",
                              sheet->path, sheet->outputs);
        }
        *cell = isnan(*cell) ? NAN : (float)hot;
    }
    return PERCL_OK;
}

static percl_status guess_task(percl_sheet *sheet, percl_error *error) {
    percl_task *task = &sheet->schema.task;
    bool one_hot = sheet->outputs > 1;
    for (size_t row = 0; one_hot && row < sheet->rows; row++) {
        one_hot = hot_output(sheet, row) != PERCL_NOWHERE;
    }
    *task = one_hot && *task == PERCL_TASK_NONE ? PERCL_TASK_CLASSIFICATION : *task;
    if (*task != PERCL_TASK_NONE && *task != PERCL_TASK_MULTILABEL) {
        return PERCL_OK;
    }
    for (size_t i = 0; i < sheet->non_number_count; i++) {
        const size_t column = sheet->non_numbers[i];
        for (size_t row = 0; sheet->fields[column].role == PERCL_ROLE_TARGET && row < sheet->rows;
             row++) {
            const float value = *percl_sheet_cell(sheet, row, column);
            if (value == 0 || value == 1 || isnan(value)) {
                continue;
            }
            if (*task == PERCL_TASK_MULTILABEL) {
                return PERCL_BAD_CELL(sheet, 0, column, error,
                                      "%g is not a label of a multi-label task; use 0 and 1",
                                      (double)value);
            }
            *task = PERCL_TASK_REGRESSION;
            return PERCL_OK;
        }
    }
    *task = PERCL_TASK_MULTILABEL;
    return PERCL_OK;
}

percl_status percl_sheet_guess_columns(percl_sheet *sheet, percl_error *error) {
    size_t features = sheet->sparse_features;
    for (size_t column = 0; column < sheet->width; column++) {
        const percl_field *field = &sheet->fields[column];
        if (!field->fixed) {
            PERCL_TRY((field->role == PERCL_ROLE_TARGET ? guess_target
                                                        : guess_feature)(sheet, column, error));
        } else if (field->trained && field->text && !sheet->expected) {
            PERCL_TRY(percl_sheet_withhold_contacts(sheet, column, error));
        } else if (field->text) {
            PERCL_TRY((field->declared ? check_declared : percl_sheet_merge_equals)(sheet, column,
                                                                                    error));
        }
        if (field->role == PERCL_ROLE_DATE) {
            PERCL_TRY(percl_sheet_settle_dates(sheet, column, error));
        }
        features += field->role <= PERCL_ROLE_CATEGORY || field->role == PERCL_ROLE_DATE;
    }
    if (features == 0 && !sheet->expected) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "%s: no column is left to learn from; %s",
                          sheet->path,
                          sheet->width == 1 ? "the file has only one, so check --separator"
                                            : "keep one with --numeric or --categorical");
    }
    return sheet->schema.task == PERCL_TASK_NONE && sheet->expected ? PERCL_OK
                                                                    : guess_task(sheet, error);
}
