/* Accuracy or RMSE against hidden size. */
#ifndef PERCL_CLI_REPORT_SIZES_H
#define PERCL_CLI_REPORT_SIZES_H

#include "training.h"

/* Writes nothing where the figure does not apply. */
percl_status percl_report_sizes(FILE *out, const percl_training *training);

#endif
