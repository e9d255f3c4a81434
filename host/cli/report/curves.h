/* The loss and the accuracy over the epochs. */
#ifndef PERCL_REPORT_CURVES_H
#define PERCL_REPORT_CURVES_H

#include "cli/report/report.h"

percl_status percl_report_curves(const percl_report *report);

#endif
