/* A sweep's accuracy or RMSE against the hidden size. */
#ifndef PERCL_REPORT_SIZES_H
#define PERCL_REPORT_SIZES_H

#include "cli/report/report.h"

percl_status percl_report_sizes(const percl_report *report);

#endif
