/* The decision boundaries of classifiers with two numeric features. */
#ifndef PERCL_REPORT_BOUNDARIES_H
#define PERCL_REPORT_BOUNDARIES_H

#include "cli/report/report.h"

percl_status percl_report_boundaries(const percl_report *report);

#endif
