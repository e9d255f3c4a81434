/* Loss and accuracy by epoch. */
#ifndef PERCL_CLI_REPORT_CURVES_H
#define PERCL_CLI_REPORT_CURVES_H

#include "training.h"

/* Writes nothing where the figure does not apply. */
percl_status percl_report_curves(FILE *out, const percl_training *training);

#endif
