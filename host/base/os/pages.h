/* Hints to the system about how memory will be used. */
#ifndef PERCL_OS_PAGES_H
#define PERCL_OS_PAGES_H

#include <stddef.h>

/* Asks for huge pages under memory that the CPU will read in shuffled order, where each row would
 * otherwise miss the TLB. It is only a hint. */
void percl_expect_random_reads(const void *values, size_t bytes);

#endif
