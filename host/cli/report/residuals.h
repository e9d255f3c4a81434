/* Predicted numbers against the actual ones. */
#ifndef PERCL_REPORT_RESIDUALS_H
#define PERCL_REPORT_RESIDUALS_H

#include "cli/report/report.h"

percl_status percl_report_residuals(const percl_report *report);

#endif
