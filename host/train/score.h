/* Measuring the candidates that this rank owns, but not those that diverged. */
#ifndef PERCL_TRAIN_SCORE_H
#define PERCL_TRAIN_SCORE_H

#include "backend/engines/tuning.h"
#include "train/measure/meter.h"
#include "train/outcomes.h"

/* The rows are measured in pieces, each by the networks that it suits. Only the folds have held-out
 * rows, and only part 0's models are measured on the other kinds. */
size_t percl_count_pieces(const percl_model_list *models, percl_row_kind kind);
/* Its members count from the candidate's first model. It has no weights or meter. */
percl_measurement percl_piece_at(const percl_model_list *models, percl_row_kind kind, size_t index);

/* On their training, validation and held-out rows. The engine holds their final weights. Each gets
 * its best threshold, if the request asks for that. */
percl_status percl_score_candidates(percl_engine *engine, const percl_encoded_rows *rows,
                                    const percl_candidates *candidates,
                                    const percl_model_list *models,
                                    const percl_leave_one_out *leave_one_out,
                                    const percl_training_request *request, percl_outcomes *outcomes,
                                    percl_error *error);

/* On test rows. These get an engine of their own, so that neither data set has to be copied. */
percl_status percl_test_candidates(percl_device *device, const percl_tuning *tuning,
                                   const percl_encoded_rows *test,
                                   const percl_candidates *candidates,
                                   const percl_model_list *models, percl_outcomes *outcomes,
                                   percl_error *error);

#endif
