/* What a user should know before trusting a job's results. */
#ifndef PERCL_TRAIN_NOTICES_H
#define PERCL_TRAIN_NOTICES_H

#include "train/prepare.h"
#include "train/results.h"

percl_status percl_find_notices(const percl_job_inputs *inputs, const percl_run *run,
                                const percl_ranking *ranking, percl_names *notices,
                                percl_error *error);

/* Says which columns lose digits that matter, because the encoder gives them no origin. */
percl_status percl_note_merged(const percl_data *data, const percl_encoder *encoder,
                               percl_names *notices, percl_error *error);

#endif
