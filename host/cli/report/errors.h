/* Where the best model is wrong: on the test rows if there are any, else on the whole data. The
 * figure is a confusion matrix, or predicted against actual. */
#ifndef PERCL_CLI_REPORT_ERRORS_H
#define PERCL_CLI_REPORT_ERRORS_H

#include "training.h"

/* Writes nothing where the figure does not apply. */
percl_status percl_report_errors(FILE *out, const percl_training *training);

#endif
