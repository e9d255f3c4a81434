#ifndef PERCL_BASE_JSON_H
#define PERCL_BASE_JSON_H

#include <jansson.h>
#include <percl/status.h>

/* Parses JSON that has no repeated keys. Text that is not JSON gives PERCL_ERROR_DATA, with only
 * the parser's own words as the message. So does text whose values would take far more memory than
 * those of any file that percl writes. */
percl_status percl_parse_json(const char *text, size_t size, json_t **value, percl_error *error);

/* As json_dumps, under any locale. It gives NULL if there is no memory, or if `value` is NULL. */
char *percl_json_text(const json_t *value, size_t flags);

#endif
