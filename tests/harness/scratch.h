/* A test's own folder and environment, on every system. Each test is a process of its own. */
#ifndef PERCL_TESTS_SCRATCH_H
#define PERCL_TESTS_SCRATCH_H

#include "base/os/path.h"

/* Makes a new, empty folder the current one. It is removed, with all in it, when the test ends. A
 * second call does nothing. */
void enter_folder(void);
/* The full path of that folder. */
const char *scratch_folder(void);

/* Counts the entries of a folder, which need not exist. */
size_t count_entries(const char *folder);
/* The path of one of them. They are in no particular order. */
percl_path entry_in(const char *folder, size_t index);

void set_variable(const char *name, const char *value);

#endif
