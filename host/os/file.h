/* Reading whole files, and replacing files atomically. */
#ifndef PERCL_OS_FILE_H
#define PERCL_OS_FILE_H

#include <percl/file.h>

/* The caller frees the bytes. A zero byte follows them. */
percl_status percl_file_read(const char *path, unsigned char **bytes, size_t *size,
                             percl_error *error);

#endif
