/* Reading options inside the library. Each option is one row of table.c, which gives its flag,
 * help, default and range. */
#ifndef PERCL_OPTIONS_OPTIONS_H
#define PERCL_OPTIONS_OPTIONS_H

#include <percl/options.h>
#include <stdbool.h>

typedef enum {
    PERCL_OPTION_TEXT,
    PERCL_OPTION_SWITCH,
    PERCL_OPTION_CHOICE,  /* one of `words` */
    PERCL_OPTION_INTEGER, /* from `least` to `most`, or one of `words` */
    PERCL_OPTION_NUMBER   /* likewise */
} percl_option_kind;

typedef struct {
    percl_option_info info;
    const char *words; /* separated by | */
    double least, most;
    percl_option_kind kind;
    bool above_least, below_most; /* the bound itself is refused */
    /* It cannot change the weights, so a run may resume with another value. */
    bool may_change;
    /* Checks a text option's own syntax; may be NULL. */
    percl_status (*check)(const char *value, percl_error *error);
} percl_option;

extern const percl_option percl_option_table[];
extern const size_t percl_option_count;

/* Whether its group is "network" or "training". */
bool percl_is_training_option(const percl_option *option);

/* NULL if there is none. */
const percl_option *percl_find_option(const char *name);

percl_status percl_check_value(const percl_option *option, const char *value, percl_error *error);

/* The position of a value among words separated by |, or -1. */
int percl_word_position(const char *words, const char *value);

/* All of these take NULL for `options`. Free a copy also after a failure. */
percl_status percl_options_copy(const percl_options *options, percl_options **copy,
                                percl_error *error);

/* The values that the user gave one option, in their order. They belong to the options. */
typedef struct {
    const char *option; /* its name, for messages */
    char **values;
    size_t count;
} percl_option_values;

percl_option_values percl_options_values(const percl_options *options, const char *name);

/* How many values the user gave. */
size_t percl_options_count(const percl_options *options, const char *name);

/* The value at `index`; the default, or NULL, when the user gave none. */
const char *percl_options_text(const percl_options *options, const char *name, size_t index);

/* The same as a number; NaN for a word or no value. */
double percl_options_number(const percl_options *options, const char *name, size_t index);

/* The position of the first value among the row's `words`, or -1. A switch gives 0 or 1. */
int percl_options_choice(const percl_options *options, const char *name);

/* Whether any option of the group "device" has another value than its default. */
bool percl_options_name_device(const percl_options *options);

#endif
