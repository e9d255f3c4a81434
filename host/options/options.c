#include "options/options.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

typedef struct {
    const percl_option *option;
    char *value;
} setting;

struct percl_options {
    setting *settings; /* in the order given */
    size_t count;
};

enum { LONGEST_NAME = 64 };

static const percl_option *option_at(size_t index) {
    const percl_option *const tables[] = {percl_device_options, percl_data_options,
                                          percl_training_options};
    for (size_t table = 0; table < sizeof tables / sizeof tables[0]; table++) {
        for (const percl_option *option = tables[table]; option->info.name; option++) {
            if (index-- == 0) {
                return option;
            }
        }
    }
    return NULL;
}

const percl_option_info *percl_option_at(size_t index) {
    const percl_option *option = option_at(index);
    return option ? &option->info : NULL;
}

const percl_option *percl_find_option(const char *name) {
    const percl_option *option = NULL;
    for (size_t index = 0; (option = option_at(index)); index++) {
        if (strcmp(option->info.name, name) == 0) {
            break;
        }
    }
    return option;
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
    const percl_option *option = NULL;
    for (size_t index = 0; (option = option_at(index)); index++) {
        const size_t distance = edit_distance(name, option->info.name);
        if (distance < least) {
            least = distance;
            nearest = option->info.name;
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

static percl_status append(percl_options *options, const percl_option *option, const char *value,
                           percl_error *error) {
    setting *settings = realloc(options->settings, (options->count + 1) * sizeof *settings);
    if (!settings) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    options->settings = settings;
    char *copy = strdup(value);
    if (!copy) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    settings[options->count++] = (setting){option, copy};
    return PERCL_OK;
}

/* Removes an option's values from among the first `older` settings. */
static void forget(percl_options *options, const percl_option *option, size_t older) {
    size_t kept = 0;
    for (size_t i = 0; i < options->count; i++) {
        if (i < older && options->settings[i].option == option) {
            free(options->settings[i].value);
        } else {
            options->settings[kept++] = options->settings[i];
        }
    }
    options->count = kept;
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
    *options = percl_allocate(1, sizeof **options);
    return *options ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

void percl_options_free(percl_options *options) {
    if (!options) {
        return;
    }
    for (size_t i = 0; i < options->count; i++) {
        free(options->settings[i].value);
    }
    free(options->settings);
    free(options);
}

percl_status percl_options_set(percl_options *options, const char *name, const char *value,
                               percl_error *error) {
    const percl_option *option = NULL;
    PERCL_TRY(look_up(options, name, &option, error));
    const size_t older = options->count;
    if (value) {
        PERCL_TRY(percl_check_value(option, value, error));
        PERCL_TRY(append(options, option, value, error));
    }
    forget(options, option, older);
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
    return append(options, option, value, error);
}

percl_status percl_options_copy(const percl_options *options, percl_options **copy,
                                percl_error *error) {
    PERCL_TRY(percl_options_create(copy, error));
    percl_status status = PERCL_OK;
    for (size_t i = 0; options && i < options->count && status == PERCL_OK; i++) {
        status = append(*copy, options->settings[i].option, options->settings[i].value, error);
    }
    if (status != PERCL_OK) {
        percl_options_free(*copy);
        *copy = NULL;
    }
    return status;
}

size_t percl_options_count(const percl_options *options, const char *name) {
    size_t count = 0;
    for (size_t i = 0; options && i < options->count; i++) {
        count += strcmp(options->settings[i].option->info.name, name) == 0;
    }
    return count;
}

const char *percl_options_text(const percl_options *options, const char *name, size_t index) {
    size_t seen = 0;
    for (size_t i = 0; options && i < options->count; i++) {
        if (strcmp(options->settings[i].option->info.name, name) == 0 && seen++ == index) {
            return options->settings[i].value;
        }
    }
    const percl_option *option = seen ? NULL : percl_find_option(name);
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
    for (const percl_option *option = percl_device_options; option->info.name; option++) {
        const char *text = percl_options_text(options, option->info.name, 0);
        const char *usual = option->info.default_value;
        if (text && (!usual || strcmp(text, usual) != 0)) {
            return true;
        }
    }
    return false;
}
