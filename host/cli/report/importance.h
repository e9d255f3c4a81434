/* The columns that the model depends on. */
#ifndef PERCL_REPORT_IMPORTANCE_H
#define PERCL_REPORT_IMPORTANCE_H

#include "cli/report/report.h"

percl_status percl_report_importance(const percl_report *report);

#endif
