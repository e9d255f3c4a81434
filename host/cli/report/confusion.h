/* Which classes or labels are taken for which. */
#ifndef PERCL_REPORT_CONFUSION_H
#define PERCL_REPORT_CONFUSION_H

#include "cli/report/report.h"

percl_status percl_report_confusion(const percl_report *report);

#endif
