/* The weights that training starts from: random ones, or an earlier model's. */
#ifndef PERCL_TRAIN_INIT_H
#define PERCL_TRAIN_INIT_H

#include "backend/graph/engine.h"
#include "train/model_list.h"

/* Checks the model to start from against the options, and decides whether the data's targets need
 * a new last layer. It may raise setup->outputs. The caller frees the encoder to keep, which is
 * NULL if there is none. */
percl_status percl_adopt_init(const percl_training_request *request, const percl_facts *facts,
                              const percl_data *data, percl_training_setup *setup, bool *new_head,
                              percl_encoder **encoder, percl_error *error);

/* Checks that model against the encoded rows and the candidates' networks. */
percl_status percl_check_init(const percl_facts *facts, const percl_training_setup *setup,
                              bool new_head, const percl_encoded_rows *rows,
                              const percl_candidates *candidates, percl_error *error);

/* `init` may be NULL. `members` counts the networks of an ensemble among the engine's models. */
percl_status percl_write_first_state(percl_engine *engine, const percl_model *init, bool new_head,
                                     const percl_settings *settings, percl_error *error);

/* A copy of the model that has inputs for what only `data` has, such as new categories. Until it is
 * trained, it predicts the old rows as the model does. The caller frees it, also after a failure.
 */
percl_status percl_extend_init(const percl_model *init, const percl_data *data, bool blurred,
                               percl_model **extended, percl_error *error);

#endif
