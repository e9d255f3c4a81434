/* A regression's trend: a linear function of those numbers along which the rows show that the
 * target goes on rising or falling. Networks level off beyond their training rows, and follow a
 * long tail only roughly. So they learn what the trend leaves, and the model adds it back.
 *
 * A trend is [targets, numbers + 1]: a slope for each input of the LINEAR section, most of which
 * are 0, and then a constant. It is in the units of the encoded targets. */
#ifndef PERCL_TRAIN_TREND_H
#define PERCL_TRAIN_TREND_H

#include "serve/model/model.h"

/* `*trend` becomes NULL if the rows support none. Otherwise the encoder changes: the trend's inputs
 * are no longer held within their training range, and each target gets the scale of what is left of
 * it. */
percl_status percl_fit_trend(percl_arena *arena, const percl_data *data, percl_rows rows,
                             percl_encoder *encoder, float **trend, percl_error *error);

/* For rows that an earlier model's trend misses by far, as one that did not go on would, this
 * replaces it by a copy that runs through their middle. Otherwise the networks would have to cancel
 * it. */
percl_status percl_recentre_trend(percl_arena *arena, const percl_data *data, percl_rows rows,
                                  percl_encoder *encoder, float **trend, percl_error *error);

/* `inputs` are whole encoded rows, and `targets` is [count, targets]. */
void percl_subtract_trend(const percl_encoder *encoder, const float *trend, const float *inputs,
                          size_t count, float *targets);

/* The member that holds a trend, in a model whose networks have the outputs of `network`. */
percl_member_design percl_trend_design(const percl_encoder *encoder,
                                       const percl_architecture *network);
void percl_write_trend(const percl_encoder *encoder, const float *trend, percl_member *member);

/* `*trend` becomes NULL if the model has none. */
percl_status percl_trend_of_model(percl_arena *arena, const percl_model *model, float **trend,
                                  percl_error *error);

#endif
