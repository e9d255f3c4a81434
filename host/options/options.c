#include "options/options.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

struct percl_options {
    size_t count;
    percl_option_values given[]; /* for each row of the table */
};

enum { LONGEST_NAME = 64 };

const percl_option_info *percl_option_at(size_t index) {
    return index < percl_option_count ? &percl_option_table[index].info : NULL;
}

const percl_option *percl_find_option(const char *name) {
    for (size_t row = 0; row < percl_option_count; row++) {
        if (strcmp(percl_option_table[row].info.name, name) == 0) {
            return &percl_option_table[row];
        }
    }
    return NULL;
}

bool percl_is_training_option(const percl_option *option) {
    return percl_word_position("network|training", option->info.group) >= 0;
}

/* Levenshtein distance, over the first LONGEST_NAME bytes of `known`. */
static size_t edit_distance(const char *given, const char *known) {
    const size_t length = strnlen(known, LONGEST_NAME);
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= length; j++) {
        row[j] = j;
    }
    for (; *given; given++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + (*given != known[j - 1]);
            diagonal = row[j];
            row[j] = percl_min(replaced, percl_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static percl_status refuse_name(const char *name, percl_error *error) {
    const char *nearest = NULL;
    size_t least = percl_min(strlen(name) / 3 + 2, 4);
    for (size_t row = 0; row < percl_option_count; row++) {
        const size_t distance = edit_distance(name, percl_option_table[row].info.name);
        if (distance < least) {
            least = distance;
            nearest = percl_option_table[row].info.name;
        }
    }
    if (nearest) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "unknown option \"%s\"; did you mean \"%s\"?", name, nearest);
    }
    return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "unknown option \"%s\"", name);
}

static const char *words_of(const percl_option *option) {
    return option->kind == PERCL_OPTION_SWITCH ? "false|true" : option->words;
}

int percl_word_position(const char *words, const char *value) {
    for (int position = 0; words; position++) {
        const size_t length = strcspn(words, "|");
        if (strncmp(words, value, length) == 0 && value[length] == '\0') {
            return position;
        }
        words = words[length] ? words + length + 1 : NULL;
    }
    return -1;
}

static bool is_numeric(const percl_option *option) {
    return option->kind == PERCL_OPTION_INTEGER || option->kind == PERCL_OPTION_NUMBER;
}

static bool in_range(const percl_option *option, const char *value) {
    double number = 0;
    return percl_parse_double(value, &number) && isfinite(number) &&
           (option->kind == PERCL_OPTION_NUMBER || number == floor(number)) &&
           (option->above_least ? number > option->least : number >= option->least) &&
           (option->below_most ? number < option->most : number <= option->most);
}

/* Writes, for example: a whole number that is at least 1 and at most 64, or "full". */
static void describe_allowed(const percl_option *option, char *text, size_t size) {
    const char *words = words_of(option);
    text[0] = '\0';
    if (is_numeric(option)) {
        percl_format(text, size, "a %snumber that is %s %.16g",
                     option->kind == PERCL_OPTION_INTEGER ? "whole " : "",
                     option->above_least ? "above" : "at least", option->least);
        if (option->most < 1e30) {
            percl_format(text + strlen(text), size - strlen(text), " and %s %.16g",
                         option->below_most ? "below" : "at most", option->most);
        }
    }
    while (words) {
        const size_t length = strcspn(words, "|");
        const size_t used = strlen(text);
        const char *last = is_numeric(option) ? ", or " : " or ";
        const char *separator = words[length] ? ", " : last;
        percl_format(text + used, size - used, "%s\"%.*s\"", used ? separator : "", (int)length,
                     words);
        words = words[length] ? words + length + 1 : NULL;
    }
}

percl_status percl_check_value(const percl_option *option, const char *value, percl_error *error) {
    if (option->kind == PERCL_OPTION_TEXT) {
        return option->check ? option->check(value, error) : PERCL_OK;
    }
    if (percl_word_position(words_of(option), value) >= 0 ||
        (is_numeric(option) && in_range(option, value))) {
        return PERCL_OK;
    }
    char allowed[512];
    describe_allowed(option, allowed, sizeof allowed);
    return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "option \"%s\" cannot be \"%.200s\"; give %s",
                      option->info.name, value, allowed);
}

static percl_status append(percl_option_values *list, const char *value, percl_error *error) {
    size_t room = list->count;
    char *copy = PERCL_RESERVE(list->values, room, list->count + 1) ? strdup(value) : NULL;
    if (!copy) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    list->values[list->count++] = copy;
    return PERCL_OK;
}

/* Removes the first `older` of an option's values. */
static void forget(percl_option_values *list, size_t older) {
    for (size_t i = 0; i < list->count; i++) {
        if (i < older) {
            free(list->values[i]);
        } else {
            list->values[i - older] = list->values[i];
        }
    }
    list->count -= older;
}

static percl_status look_up(const percl_options *options, const char *name,
                            const percl_option **option, percl_error *error) {
    if (!options || !name) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the options or the option's name is NULL");
    }
    *option = percl_find_option(name);
    return *option ? PERCL_OK : refuse_name(name, error);
}

percl_status percl_options_create(percl_options **options, percl_error *error) {
    if (!options) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the place for the new options is NULL");
    }
    *options =
        percl_allocate(1, sizeof **options + percl_option_count * sizeof(percl_option_values));
    if (!*options) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    (*options)->count = percl_option_count;
    return PERCL_OK;
}

void percl_options_free(percl_options *options) {
    for (size_t row = 0; options && row < options->count; row++) {
        forget(&options->given[row], options->given[row].count);
        free(options->given[row].values);
    }
    free(options);
}

percl_status percl_options_set(percl_options *options, const char *name, const char *value,
                               percl_error *error) {
    const percl_option *option = NULL;
    PERCL_TRY(look_up(options, name, &option, error));
    percl_option_values *list = &options->given[option - percl_option_table];
    const size_t older = list->count;
    if (value) {
        PERCL_TRY(percl_check_value(option, value, error));
        PERCL_TRY(append(list, value, error));
    }
    forget(list, older);
    return PERCL_OK;
}

percl_status percl_options_set_number(percl_options *options, const char *name, double value,
                                      percl_error *error) {
    const percl_option *option = NULL;
    PERCL_TRY(look_up(options, name, &option, error));
    if (option->kind == PERCL_OPTION_SWITCH && (value == 0 || value == 1)) {
        return percl_options_set(options, name, value == 1 ? "true" : "false", error);
    }
    char text[32];
    percl_spell_number(value, text, sizeof text);
    return percl_options_set(options, name, text, error);
}

percl_status percl_options_add(percl_options *options, const char *name, const char *value,
                               percl_error *error) {
    const percl_option *option = NULL;
    PERCL_TRY(look_up(options, name, &option, error));
    if (!option->info.repeatable) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "option \"%s\" takes only one value", name);
    }
    if (!value) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "option \"%s\" needs a value to add", name);
    }
    PERCL_TRY(percl_check_value(option, value, error));
    return append(&options->given[option - percl_option_table], value, error);
}

percl_status percl_options_copy(const percl_options *options, percl_options **copy,
                                percl_error *error) {
    PERCL_TRY(percl_options_create(copy, error));
    for (size_t row = 0; options && row < options->count; row++) {
        for (size_t i = 0; i < options->given[row].count; i++) {
            PERCL_TRY(append(&(*copy)->given[row], options->given[row].values[i], error));
        }
    }
    return PERCL_OK;
}

percl_option_values percl_options_values(const percl_options *options, const char *name) {
    const percl_option *option = options ? percl_find_option(name) : NULL;
    percl_option_values given =
        option ? options->given[option - percl_option_table] : (percl_option_values){0};
    given.option = name;
    return given;
}

size_t percl_options_count(const percl_options *options, const char *name) {
    return percl_options_values(options, name).count;
}

const char *percl_options_text(const percl_options *options, const char *name, size_t index) {
    const percl_option_values given = percl_options_values(options, name);
    if (given.count > 0) {
        return index < given.count ? given.values[index] : NULL;
    }
    const percl_option *option = percl_find_option(name);
    return option ? option->info.default_value : NULL;
}

double percl_options_number(const percl_options *options, const char *name, size_t index) {
    const char *text = percl_options_text(options, name, index);
    double number = 0;
    return text && percl_parse_double(text, &number) ? number : NAN;
}

int percl_options_choice(const percl_options *options, const char *name) {
    const percl_option *option = percl_find_option(name);
    const char *text = percl_options_text(options, name, 0);
    if (!option) {
        return -1;
    }
    if (!text) {
        return option->kind == PERCL_OPTION_SWITCH ? 0 : -1;
    }
    return percl_word_position(words_of(option), text);
}

bool percl_options_name_device(const percl_options *options) {
    /* That group comes first in the table. */
    for (const percl_option *option = percl_option_table; strcmp(option->info.group, "device") == 0;
         option++) {
        const char *text = percl_options_text(options, option->info.name, 0);
        const char *usual = option->info.default_value;
        if (text && (!usual || strcmp(text, usual) != 0)) {
            return true;
        }
    }
    return false;
}
