#include "options/settings.h"

#include "base/error.h"
#include "base/text.h"
#include "options/options.h"

#include <string.h>

/* A WORD is an enum that follows the order of its option's words. */
typedef enum { REAL, WHOLE, SWITCH, LAYERS, QUANTILES, ACTIVATION, WORD } value_type;

#define TYPE_OF(field)                                                                             \
    _Generic(((percl_settings *)0)->field, double                                                  \
             : REAL, uint64_t                                                                      \
             : WHOLE, bool                                                                         \
             : SWITCH, percl_hidden                                                                \
             : LAYERS, percl_quantiles                                                             \
             : QUANTILES, percl_activation                                                         \
             : ACTIVATION, default                                                                 \
             : WORD)
#define DESCRIBE(type, field, name)                                                                \
    {name, TYPE_OF(field), offsetof(percl_settings, field), sizeof(type)},

static const struct {
    const char *name;
    value_type type;
    size_t offset, size;
} rows[PERCL_SETTING_COUNT] = {PERCL_SETTINGS(DESCRIBE)};

#define WORD_OF(constant, name, formula) name "|"
static const char activation_words[] = PERCL_ACTIVATIONS(WORD_OF) "step";

static const char *words_of(size_t setting) {
    return rows[setting].type == ACTIVATION ? activation_words
                                            : percl_find_option(rows[setting].name)->words;
}

const char *percl_setting_name(size_t setting) {
    return rows[setting].name;
}

static void parse(size_t setting, const char *text, percl_settings *settings) {
    void *field = (char *)settings + rows[setting].offset;
    double number = 0;
    const bool numeric = percl_parse_double(text, &number);
    switch (rows[setting].type) {
    case REAL:
        *(double *)field = number;
        break;
    case WHOLE:
        *(uint64_t *)field =
            numeric && number >= 0 && number < 0x1p64 ? (uint64_t)number : UINT64_MAX;
        break;
    case SWITCH:
        *(bool *)field = strcmp(text, "true") == 0;
        break;
    case LAYERS:
        percl_hidden_at(text, 0, field);
        break;
    case QUANTILES:
        (void)percl_quantiles_parse(text, field);
        break;
    case ACTIVATION:
    case WORD: {
        /* The one word that is not in its list is the activation "none". */
        const int position = percl_word_position(words_of(setting), text);
        *(unsigned *)field = position < 0 ? PERCL_LINEAR : (unsigned)position;
    }
    }
}

percl_status percl_setting_parse(size_t setting, const char *text, percl_settings *settings,
                                 percl_error *error) {
    const percl_option *option = percl_find_option(rows[setting].name);
    PERCL_TRY(option ? percl_check_value(option, text, error) : PERCL_OK);
    parse(setting, text, settings);
    return PERCL_OK;
}

static void spell(size_t setting, const percl_settings *settings, char *text) {
    const void *field = (const char *)settings + rows[setting].offset;
    switch (rows[setting].type) {
    case REAL:
        percl_spell_number(*(const double *)field, text, PERCL_SETTING_TEXT);
        break;
    case WHOLE:
        percl_format(text, PERCL_SETTING_TEXT, "%.0f", (double)*(const uint64_t *)field);
        break;
    case SWITCH:
        percl_format(text, PERCL_SETTING_TEXT, "%s", *(const bool *)field ? "true" : "false");
        break;
    case LAYERS:
        percl_hidden_spell(field, text, PERCL_SETTING_TEXT);
        break;
    case QUANTILES:
        percl_quantiles_spell(field, text);
        break;
    case ACTIVATION:
    case WORD: {
        const char *word = words_of(setting);
        for (unsigned before = *(const unsigned *)field; before > 0; before--) {
            word = strchr(word, '|') + 1;
        }
        percl_format(text, PERCL_SETTING_TEXT, "%.*s", (int)strcspn(word, "|"), word);
    }
    }
}

static const char *default_text(size_t setting) {
    return percl_options_text(NULL, rows[setting].name, 0);
}

static void set_default(size_t setting, percl_settings *settings) {
    const char *text = default_text(setting);
    if (text) {
        parse(setting, text, settings);
    }
}

percl_settings percl_default_settings(void) {
    percl_settings settings = {0};
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        set_default(s, &settings);
    }
    return settings;
}

bool percl_setting_spell(size_t setting, const percl_settings *settings,
                         char text[PERCL_SETTING_TEXT]) {
    percl_settings defaults = {0};
    set_default(setting, &defaults);
    char usual[PERCL_SETTING_TEXT];
    spell(setting, &defaults, usual);
    spell(setting, settings, text);
    /* An enum's 0 is no default, because the enum may be renumbered. */
    return strcmp(text, usual) != 0 || (rows[setting].type == WORD && !default_text(setting));
}

void percl_settings_copy(const percl_settings *from, const percl_setting_flags *which,
                         percl_settings *to) {
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        if (which->at[s]) {
            memcpy((char *)to + rows[s].offset, (const char *)from + rows[s].offset, rows[s].size);
        }
    }
}
