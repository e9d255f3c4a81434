/* ROC, precision-recall and calibration curves. */
#ifndef PERCL_REPORT_PROBABILITIES_H
#define PERCL_REPORT_PROBABILITIES_H

#include "cli/report/report.h"

percl_status percl_report_probabilities(const percl_report *report);

#endif
