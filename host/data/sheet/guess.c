/* Deciding what each column of training data is, and what the task is. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/sheet/columns.h"
#include "data/table/numbers.h"
#include "data/table/prose.h"

#include <stdio.h>
#include <string.h>

enum { FEW = 20 /* this many different values may be categories, however few the rows */ };

/* ---- Features that are numbers ---- */

/* "id", "user_id" and "PassengerId", but not "acid" or "GRID". */
static bool is_named_id(const char *name) {
    const size_t length = strlen(name);
    return percl_ends_in(name, "id") &&
           (length == 2 || strchr("_ .-", name[length - 3]) ||
            (name[length - 2] == 'I' && name[length - 3] >= 'a' && name[length - 3] <= 'z'));
}

static bool is_named_row(const char *name) {
    static const char *const names[] = {"index",      "unnamed: 0", "idx", "no",
                                        "no.",        "#",          "row", "rownames",
                                        "row_number", "rownumber",  NULL};
    return percl_is_listed(name, strlen(name), names);
}

/* What pandas calls the index of a CSV file that it has read and saved again. */
static bool is_reread_index(const char *name) {
    return percl_same_letters(name, "unnamed: 0") || percl_starts_with(name, "Unnamed: 0.");
}

/* Gives a column a reason to be left out if it only numbers the rows. A network could learn such
 * numbers by heart, or learn from them how the rows were once sorted. The values 1, 2, 3 could be a
 * real feature, so the name must agree; the clearer the name, the less is asked of the values. */
static void guess_row_numbers(percl_sheet *sheet, size_t column) {
    enum { MANY_ROWS = 20 };
    percl_field *field = &sheet->fields[column];
    const char *name = sheet->schema.names.items[column];
    const bool index = !sheet->schema.old_guesses &&
                       (field->unnamed_first || is_reread_index(name) ||
                        percl_same_letters(name, "index") || strcmp(name, "level_0") == 0);
    const bool in_any_order = is_named_id(name) || field->unnamed_first || index;
    /* "USERID" could be a word like "ACID", so its values must count up by one. */
    const bool counts = !in_any_order && percl_ends_in(name, "id") && sheet->rows > MANY_ROWS;
    if (sheet->rows < 3 || !(in_any_order || counts || is_named_row(name))) {
        return;
    }
    float *values = percl_allocate(2 * sheet->rows, sizeof *values);
    if (!percl_sheet_allocated(sheet, values)) {
        return;
    }
    bool fits = true;
    for (size_t row = 0; fits && row < sheet->rows; row++) {
        values[row] = *percl_sheet_cell(sheet, row, column);
        fits = values[row] == floorf(values[row]);
    }
    if (fits && in_any_order) {
        percl_sort_floats(values, values + sheet->rows, sheet->rows);
    }
    /* An index from 0 repeats where tables were joined end to end. */
    const bool joined = index && values[0] == 0 && values[sheet->rows - 1] >= MANY_ROWS;
    for (size_t row = 1; fits && !joined && row < sheet->rows; row++) {
        /* From 2^24 on, float32 rounds neighbouring integers to one value, so allow repeats. */
        fits = counts ? values[row] == values[row - 1] + 1
                      : values[row] > values[row - 1] || (in_any_order && values[row] >= 0x1p24F);
    }
    free(values);
    field->reason = fits ? "it looks like an identifier" : NULL;
}

/* Gives a column of numbers a reason to be left out, if there is one. */
static void guess_numbers(percl_sheet *sheet, size_t column) {
    const char *name = sheet->schema.names.items[column];
    size_t row = 0;
    while (row < sheet->rows && isnan(*percl_sheet_cell(sheet, row, column))) {
        row++;
    }
    if (row == sheet->rows) {
        sheet->fields[column].reason = "it is empty";
    } else if (row == 0 && percl_ends_in(name, "date")) {
        percl_sheet_notice(sheet, "\"%s\" is read as a number (--ignore leaves it out)",
                           percl_quote(name).text);
    } else {
        guess_row_numbers(sheet, column);
    }
}

/* Only whole words count, so "humid" and "paid" are no ids. Neither are amounts such as "lines of
 * code", nor the likes of "date_id", whose order matters. */
bool percl_is_named_code(const char *name) {
    static const char *const last_words[] = {"id",       "code",       "zip", "zipcode",
                                             "postcode", "postalcode", "sku", NULL};
    static const char *const others[] = {"of",   "per",  "n",   "num",  "count", "lines", "loc",
                                         "date", "time", "day", "week", "month", "year",  NULL};
    percl_word first = {""}, last = {""};
    const char *rest = name;
    for (percl_word word; percl_take_word(&rest, &word); last = word) {
        first = *first.text ? first : word;
    }
    return (strcmp(first.text, "id") == 0 || percl_name_has_word(last.text, last_words)) &&
           !percl_name_has_word(name, others);
}

static bool seldom_recur(size_t values, size_t cells) {
    return (values > FEW && 2 * values > cells) || (values >= 8 && values == cells);
}

/* Whether a column is named for codes, and has whole numbers that recur. Two values gain nothing
 * from being categories. */
static bool holds_codes(percl_sheet *sheet, size_t column) {
    const percl_field *field = &sheet->fields[column];
    if (!field->named_code || field->text || field->spellings_lost) {
        return false;
    }
    PERCL_CLEARED_BY(percl_texts_clear) percl_texts codes = {0};
    size_t cells = 0;
    for (size_t row = 0; row < sheet->rows; row++) {
        const double value = percl_sheet_number(sheet, row, column);
        if (isnan(value)) {
            continue;
        }
        if (value != floor(value) || fabs(value) >= 0x1p53 || percl_texts_are_full(&codes)) {
            return false;
        }
        const size_t spelling = percl_sheet_text_at(sheet, row, column);
        percl_sheet_add_name(sheet, &codes.words,
                             spelling == PERCL_NOWHERE ? percl_name_value(value).text
                                                       : field->texts.words.items[spelling]);
        cells++;
    }
    const size_t values = codes.words.count;
    return values > 2 && values < cells && !seldom_recur(values, cells);
}

/* The codes become what --categorical makes of them: 5.0 is 5, and 02134 keeps its zero. */
static percl_status codes_to_categories(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    field->text = true;
    field->meaning.role = PERCL_ROLE_CATEGORY;
    PERCL_TRY(percl_sheet_name_numbers(sheet, column));
    percl_sheet_merge_equals(sheet, column);
    percl_sheet_notice(
        sheet,
        "\"%s\" is read as categories, since it is named like an id (--numeric keeps its numbers)",
        percl_sheet_name(sheet, column).text);
    return PERCL_OK;
}

/* ---- Features that have words ---- */

static bool mostly_unique(const percl_texts *texts) {
    return texts->overflowed || seldom_recur(texts->count, texts->number_cells + texts->word_cells);
}

/* Whether a column's words are versions such as 2.14.13, some of which would pass for dates. Unless
 * its name settles it, they are taken for dates in two cases. In one, most have at least six
 * digits. In the other, all are valid dates, and they either never recur or fall on more days than
 * a version has major numbers. */
static bool holds_versions(const percl_sheet *sheet, size_t column) {
    const percl_field *field = &sheet->fields[column];
    const char *name = sheet->schema.names.items[column];
    size_t dotted = 0, like_dates = 0, dates = 0;
    bool year_first = false; /* and no zero pads what follows, as in the version 2024.1.2 */
    uint32_t days[2] = {0};  /* a bit for each value of the first number, and of the second */
    for (size_t i = 0; i < field->texts.words.count; i++) {
        char parts[3][8], more = 0;
        if (sscanf(field->texts.words.items[i], "%7[0-9].%7[0-9].%7[0-9]%c", parts[0], parts[1],
                   parts[2], &more) < 3 ||
            more == ' ' || more == 'T' || more == ',') {
            continue;
        }
        percl_date date;
        const bool is_date = percl_parse_date(field->texts.words.items[i], &date);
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
        sheet->settings.date_order ||
        percl_name_has_word(name, (const char *const[]){"date", "datum", "day", NULL});
    if (2 * dotted <= field->texts.words.count || (named_date && 10 * dates >= 8 * dotted) ||
        (all_like_dates && !(percl_is_named_version(name) && year_first))) {
        return false;
    }
    const bool many_days = firsts > 12 || (seconds > 12 && firsts > 3);
    return dates < dotted || year_first ||
           !(many_days || field->texts.words.count == field->texts.word_cells);
}

static const char free_text[] = "it looks like names or free text";

static const char *why_not_categories(const percl_field *field, bool versions) {
    size_t dates = 0, phrases = 0;
    for (size_t i = 0; i < field->texts.words.count; i++) {
        dates += !versions && percl_cell_is_date(field->texts.words.items[i]);
        phrases += strchr(field->texts.words.items[i], ' ') != NULL;
    }
    if (10 * dates >= 8 * field->texts.words.count) {
        return "it looks like dates or times";
    }
    if (mostly_unique(&field->texts)) {
        return 2 * phrases > field->texts.words.count ? free_text : "it looks like an identifier";
    }
    return NULL;
}

/* Makes a text column one of categories, and gives it a reason to be left out if there is one. */
static percl_status guess_words(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    const percl_texts *texts = &field->texts;
    const bool versions = !sheet->schema.old_guesses && holds_versions(sheet, column);
    field->verbatim |= versions;
    percl_sheet_merge_equals(sheet, column);
    PERCL_TRY(field->verbatim ? PERCL_OK : percl_sheet_check_stray_words(sheet, column, false));
    field->meaning.role = PERCL_ROLE_CATEGORY;
    field->reason = why_not_categories(field, versions);
    if (!field->reason && texts->count == 1 &&
        texts->word_cells + texts->number_cells >= sheet->rows) {
        field->reason = "it has one value";
    }
    return PERCL_OK;
}

/* Leaves out a column that has a reason for it, unless it turns out to hold dates. */
static percl_status leave_out(percl_sheet *sheet, size_t column) {
    const percl_field *field = &sheet->fields[column];
    if (field->texts.word_cells && !field->fixed && !field->verbatim) {
        PERCL_TRY(percl_sheet_read_dates(sheet, column));
    }
    if (percl_is_feature(&field->meaning)) {
        percl_sheet_leave_out(sheet, column, field->reason,
                              field->reason == free_text && !sheet->settings.plain
                                  ? "--text learns from its words"
                              : field->text ? "--categorical keeps it"
                                            : "--numeric keeps it");
    }
    return PERCL_OK;
}

/* Decides whether a feature's cells are taken as numbers or as texts. */
static percl_status choose_numbers_or_texts(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    percl_texts *texts = &field->texts;
    /* Version 1.10 is not version 1.1. */
    const bool versions = !field->text && texts->count > 0 && !field->spellings_lost &&
                          !sheet->schema.old_guesses &&
                          percl_name_has_word(sheet->schema.names.items[column],
                                              (const char *const[]){"version", NULL});
    if (!field->text && !versions) {
        percl_sheet_texts_to_values(sheet, column);
        return PERCL_OK;
    }
    PERCL_TRY(percl_sheet_name_numbers(sheet, column));
    if (versions) {
        field->text = field->verbatim = true;
        texts->word_cells = texts->number_cells;
        texts->number_cells = 0;
        return PERCL_OK;
    }
    /* Long numbers that seldom recur are not codes, but quantities such as times in nanoseconds. */
    const bool numbers = texts->word_cells == 0 ? !texts->overflowed && mostly_unique(texts)
                                                : percl_sheet_find_unit(sheet, column);
    return numbers ? percl_sheet_read_amounts(sheet, column) : PERCL_OK;
}

/* Whether a model should learn from a column's words. Phrases that recur are better off as
 * categories, unless they are long and many. */
static bool holds_text(const percl_sheet *sheet, size_t column) {
    enum { MANY_SENTENCES = 200 };
    const percl_texts *texts = &sheet->fields[column].texts;
    const percl_prose prose =
        sheet->schema.old_guesses || sheet->settings.plain || texts->forgotten
            ? PERCL_NO_PROSE
            : percl_find_prose(sheet->schema.names.items[column], &texts->words);
    return prose != PERCL_NO_PROSE &&
           (mostly_unique(texts) || (prose != PERCL_PHRASES && texts->count >= MANY_SENTENCES)) &&
           (prose == PERCL_PARAGRAPHS || !percl_sheet_holds_contacts(sheet, column));
}

static percl_status guess_feature(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    const percl_texts *texts = &field->texts;
    field->reason = NULL;
    if (holds_codes(sheet, column)) {
        percl_sheet_guess_contacts(sheet, column); /* a "caller_id" may hold phone numbers */
        if (!field->reason) {
            return codes_to_categories(sheet, column);
        }
    }
    PERCL_TRY(choose_numbers_or_texts(sheet, column));
    if (field->text && holds_text(sheet, column)) {
        field->meaning.role = PERCL_ROLE_TEXT;
        field->text = false;
        percl_sheet_notice(sheet,
                           "\"%s\" is read as text, and the model keeps the words that several "
                           "rows share (--ignore leaves it out)",
                           percl_sheet_name(sheet, column).text);
        return PERCL_OK;
    }
    percl_sheet_guess_contacts(sheet, column);
    if (!field->reason && field->text) {
        PERCL_TRY(guess_words(sheet, column));
    } else if (!field->reason) {
        guess_numbers(sheet, column);
    }
    if (field->reason) {
        return leave_out(sheet, column);
    }
    if (field->text && texts->number_cells > 0 && texts->word_cells > 0) {
        percl_sheet_notice_with(
            sheet, (percl_example){texts->words.items[percl_first_word(texts)], NULL},
            "\"%s\" is read as categories%s, since it mixes numbers with words",
            percl_sheet_name(sheet, column).text,
            field->spellings_lost ? " (give --categorical if the spelling of its numbers matters)"
                                  : "");
    } else if (field->text) {
        percl_sheet_merge_cases(sheet, column);
    }
    return PERCL_OK;
}

/* A column that an option, the format or a model has made one of categories or classes. A format
 * may do so with any column, as Parquet does if its values recur, so that one is still checked. */
static percl_status check_categories(percl_sheet *sheet, size_t column) {
    const percl_field *field = &sheet->fields[column];
    if (field->trained && !sheet->expected) {
        percl_sheet_withhold_contacts(sheet, column);
    } else if (field->declared_category) {
        percl_sheet_guess_contacts(sheet, column);
    }
    if (field->declared_category && field->reason) {
        return leave_out(sheet, column);
    }
    percl_sheet_merge_equals(sheet, column);
    return PERCL_OK;
}

/* ---- Targets and the task ---- */

/* Whether a target of whole numbers holds classes. It does if it has a few values that recur, or if
 * its values run from 0 or 1 without gaps and are about equally common. */
static bool holds_classes(const percl_sheet *sheet, const percl_field *field) {
    const percl_names *words = &field->texts.words;
    double least = INFINITY, most = -INFINITY;
    size_t rarest = SIZE_MAX, commonest = 0;
    for (size_t i = 0; i < words->count; i++) {
        least = fmin(least, field->texts.uses[i].value);
        most = fmax(most, field->texts.uses[i].value);
        rarest = percl_min(rarest, field->texts.uses[i].rows);
        commonest = percl_max(commonest, field->texts.uses[i].rows);
    }
    const bool numbered = (least == 0 || least == 1) && most - least + 1 == (double)words->count;
    if (words->count > 2 && field->declared_numeric) {
        return false;
    }
    return words->count <= FEW ? words->count <= 2 || sheet->rows >= 2 * words->count ||
                                     (numbered && words->count <= 4)
                               : numbered && rarest >= 5 && commonest <= 2 * rarest;
}

/* Whether whole numbers that could pass for classes are counts of something rare, such as claims.
 * Most are then 0, and the others thin out towards the largest. */
static bool holds_rare_counts(const percl_sheet *sheet, size_t column) {
    static const char *const class_names[] = {"class", "label", "category", "type", NULL};
    const percl_texts *texts = &sheet->fields[column].texts;
    const bool classes_asked = sheet->settings.for_classes || sheet->settings.plain ||
                               (sheet->start && sheet->start->task == PERCL_TASK_CLASSIFICATION);
    if (classes_asked || sheet->schema.old_guesses || texts->words.count < 3 ||
        percl_name_has_word(sheet->schema.names.items[column], class_names)) {
        return false;
    }
    percl_text_use commonest = {0}, largest = {0};
    size_t zeros = 0;
    for (const percl_text_use *use = texts->uses; use < texts->uses + texts->words.count; use++) {
        if (use->value < 0) {
            return false;
        }
        zeros += use->value == 0 ? use->rows : 0;
        commonest = use->value > 0 && use->rows > commonest.rows ? *use : commonest;
        largest = use->value > largest.value ? *use : largest;
    }
    return 2 * zeros > sheet->rows && 2 * commonest.value <= largest.value &&
           5 * largest.rows <= commonest.rows;
}

/* Whether the model to start from predicts this column as a number. One more month need not show
 * that, as it may have no count above 1. */
static bool was_regression(const percl_sheet *sheet, size_t column) {
    const percl_schema *start = sheet->start;
    return start && start->task == PERCL_TASK_REGRESSION && !sheet->settings.for_classes &&
           !sheet->schema.old_guesses && start->named &&
           percl_same_letters(percl_schema_target(start, 0), sheet->schema.names.items[column]);
}

static percl_status guess_target(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    const percl_texts *texts = &field->texts;
    const bool regression = sheet->schema.task == PERCL_TASK_REGRESSION;
    bool classes = field->text;
    if (field->text) {
        PERCL_TRY(percl_sheet_name_numbers(sheet, column));
        percl_sheet_merge_equals(sheet, column);
    }
    if (field->text && texts->word_cells == 0) {
        classes = holds_classes(sheet, field) && !holds_rare_counts(sheet, column) &&
                  !was_regression(sheet, column);
        if (classes ? texts->words.count > 2 : texts->words.count <= 100) {
            percl_sheet_notice(
                sheet,
                "the target's %zu whole numbers are taken as %s; if they are not, give --task %s",
                texts->words.count, classes ? "classes" : "amounts",
                classes ? "regression" : "classification");
        }
    } else if (field->text && (regression || texts->words.count > FEW || mostly_unique(texts)) &&
               percl_sheet_find_unit(sheet, column)) {
        classes = false;
    } else if (field->text) {
        PERCL_TRY(percl_sheet_check_stray_words(sheet, column, regression));
        if (texts->words.count > FEW && mostly_unique(texts)) {
            return PERCL_BAD_CELL(sheet, 0, column,
                                  "nearly every row has its own text, so it is no target; choose "
                                  "one with --target, or give --task classification");
        }
    }
    sheet->schema.task = classes ? PERCL_TASK_CLASSIFICATION : PERCL_TASK_REGRESSION;
    if (!classes) {
        return percl_sheet_read_amounts(sheet, column);
    }
    if (texts->words.count == 1) {
        return PERCL_BAD_CELL(sheet, 0, column,
                              "the target is \"%s\" in every row; choose another with --target%s%s",
                              percl_quote(texts->words.items[0]).text,
                              field->marker[0] ? ", or give --not-missing " : "", field->marker);
    }
    percl_sheet_merge_cases(sheet, column);
    return PERCL_OK;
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

/* Replaces one-hot targets with each row's class, stored in the first of their columns. */
static percl_status one_hot_to_classes(percl_sheet *sheet) {
    const size_t column = sheet->width - sheet->outputs;
    for (size_t row = 0; row < sheet->rows; row++) {
        float *cell = percl_sheet_cell(sheet, row, column);
        const size_t hot = hot_output(sheet, row);
        if (hot == PERCL_NOWHERE && !isnan(*cell)) {
            return PERCL_BAD_FILE(sheet,
                                  "for classification, exactly one of each row's %zu outputs must "
                                  "be 1; correct them, or train for another --task",
                                  sheet->outputs);
        }
        *cell = isnan(*cell) ? NAN : (float)hot;
    }
    return PERCL_OK;
}

static percl_status guess_task(percl_sheet *sheet) {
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
        for (size_t row = 0;
             sheet->fields[column].meaning.role == PERCL_ROLE_TARGET && row < sheet->rows; row++) {
            const float value = *percl_sheet_cell(sheet, row, column);
            if (value == 0 || value == 1 || isnan(value)) {
                continue;
            }
            if (*task == PERCL_TASK_MULTILABEL) {
                return PERCL_BAD_CELL(sheet, 0, column,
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

percl_status percl_sheet_guess_columns(percl_sheet *sheet) {
    size_t features = sheet->sparse_features;
    for (size_t column = 0; column < sheet->width; column++) {
        const percl_field *field = &sheet->fields[column];
        if (!field->fixed) {
            PERCL_TRY((field->meaning.role == PERCL_ROLE_TARGET ? guess_target
                                                                : guess_feature)(sheet, column));
        } else if (field->text) {
            PERCL_TRY(check_categories(sheet, column));
        } else if (field->meaning.role == PERCL_ROLE_DATE) {
            PERCL_TRY(percl_sheet_read_dates(sheet, column));
        }
        features += percl_is_encoded(&field->meaning);
    }
    if (features == 0 && !sheet->expected) {
        return PERCL_BAD_FILE(sheet, "no column is left to learn from; %s",
                              sheet->width == 1 ? "the file has only one, so check --separator"
                                                : "keep one with --numeric or --categorical");
    }
    PERCL_TRY(sheet->schema.task == PERCL_TASK_NONE && sheet->expected ? PERCL_OK
                                                                       : guess_task(sheet));
    return sheet->schema.task == PERCL_TASK_CLASSIFICATION && sheet->outputs > 1
               ? one_hot_to_classes(sheet)
               : PERCL_OK;
}
