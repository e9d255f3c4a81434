/* Decision boundaries, for classes and two numeric features. The device predicts a grid of points
 * for each model. */
#ifndef PERCL_CLI_REPORT_BOUNDARIES_H
#define PERCL_CLI_REPORT_BOUNDARIES_H

#include "training.h"

/* Writes nothing where the figure does not apply. */
percl_status percl_report_boundaries(FILE *out, const percl_training *training);

#endif
