/* Writing the text of a C header. In all texts, @ stands for the header's name and $ for that name
 * in capitals. A writer remembers a failure, so the calls need no checks. */
#ifndef PERCL_FORMATS_C_WRITER_H
#define PERCL_FORMATS_C_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { PERCL_C_NAME_SIZE = 64 };

typedef struct {
    FILE *file;       /* while NULL, nothing is written and `helpers` is gathered */
    uint64_t helpers; /* a bit for each of serve/export/c_helpers.h that the code needs */
    char name[PERCL_C_NAME_SIZE], capitals[PERCL_C_NAME_SIZE];
    bool failed;
} percl_c_writer;

/* Makes an identifier from the name of the path's file. */
void percl_c_choose_name(percl_c_writer *out, const char *path);

void percl_c_put(percl_c_writer *out, const char *text);
/* For a short result. */
__attribute__((format(printf, 2, 3))) void percl_c_say(percl_c_writer *out, const char *format,
                                                       ...);

/* A user's text as an element of an array of strings. */
void percl_c_string(percl_c_writer *out, const char *text);

/* Define the array @_`name`. */
void percl_c_strings(percl_c_writer *out, const char *name, char *const *texts, size_t count);
void percl_c_floats(percl_c_writer *out, const char *name, const float *values, size_t count);
void percl_c_doubles(percl_c_writer *out, const char *name, const double *values, size_t count);

/* A number as the element `index` of an array. */
void percl_c_integer(percl_c_writer *out, size_t index, long value);

#endif
