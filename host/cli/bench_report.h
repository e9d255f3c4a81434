/* The report of percl bench. */
#ifndef PERCL_CLI_BENCH_REPORT_H
#define PERCL_CLI_BENCH_REPORT_H

#include "command.h"

percl_status percl_report_bench(percl_invocation *call, const json_t *record, const char *path);

#endif
