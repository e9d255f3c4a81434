/* Named options. The names and values are those of the command's flags, without the dashes:
 * percl_options_set(options, "hidden", "256,128", &error). Each call reads the options that
 * concern it, so one set can serve a whole program. */
#ifndef PERCL_OPTIONS_H
#define PERCL_OPTIONS_H

#include <percl/status.h>

typedef struct percl_options percl_options;

typedef struct percl_option_info {
    size_t size;
    const char *name;
    const char *group;         /* "device", "data", "network" or "training" */
    const char *argument;      /* as help shows it; NULL for a switch, set with "true" or "false" */
    const char *default_value; /* NULL if there is none; the auto preset may choose another */
    const char *help;
    int repeatable; /* whether percl_options_add takes it */
} percl_option_info;

PERCL_API percl_status percl_options_create(percl_options **options, percl_error *error);
PERCL_API void percl_options_free(percl_options *options);

/* Replaces an option's value; NULL unsets it. An unknown name or a value out of range gives
 * PERCL_ERROR_ARGUMENT and changes nothing. */
PERCL_API percl_status percl_options_set(percl_options *options, const char *name,
                                         const char *value, percl_error *error);
PERCL_API percl_status percl_options_set_number(percl_options *options, const char *name,
                                                double value, percl_error *error);

/* Gives a repeatable option one more value: a further column, or a further point of a sweep. */
PERCL_API percl_status percl_options_add(percl_options *options, const char *name,
                                         const char *value, percl_error *error);

/* Lists the options, from 0; NULL past the last. The library owns the result. */
PERCL_API const percl_option_info *percl_option_at(size_t index);

/* An option that a message names. The positions count bytes from the start of the message. */
typedef struct percl_mention {
    size_t size;
    size_t start, end; /* of the whole mention, such as `--loss poisson` */
    size_t value;      /* where its value starts; `end` if it has none */
    char option[64];   /* its name, without the dashes */
} percl_mention;

/* Finds the options that an error's message or a notice names, so that a language binding can put
 * its own names in their place. Start with `end` at 0. Each call moves `mention` on to the next one
 * and returns 1, or returns 0 after the last. Quoted text is the user's, and holds no mentions. */
PERCL_API int percl_next_mention(const char *message, percl_mention *mention);

#endif
