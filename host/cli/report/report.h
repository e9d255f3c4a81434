/* --report: one self-contained page, with inline SVG and no script. */
#ifndef PERCL_CLI_REPORT_REPORT_H
#define PERCL_CLI_REPORT_REPORT_H

#include "training.h"

percl_status percl_report_training(const percl_training *training, const char *path);

#endif
