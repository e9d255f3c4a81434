/* Converting text to UTF-8, from any encoding that the system knows. */
#ifndef PERCL_OS_DECODER_H
#define PERCL_OS_DECODER_H

#include <percl/status.h>

typedef struct percl_decoder percl_decoder;

percl_status percl_decoder_open(const char *encoding, percl_decoder **decoder, percl_error *error);
/* Takes NULL. */
void percl_decoder_close(percl_decoder *decoder);

/* Converts until the bytes end, are invalid or do not fit. Advances `from` and `to`, and counts
 * `left` and `room` down. */
void percl_decoder_convert(percl_decoder *decoder, char **from, size_t *left, char **to,
                           size_t *room);

#endif
