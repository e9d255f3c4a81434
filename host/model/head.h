/* From the last layer's z to what a model predicts. This runs on the host in float64, and averages
 * an ensemble's members. */
#ifndef PERCL_MODEL_HEAD_H
#define PERCL_MODEL_HEAD_H

#include "encode/encoder.h"
#include "model/engine.h"

typedef struct {
    const percl_network *network;
    percl_task task;
    size_t outputs, members;
    size_t capacity; /* rows that `z` holds at most */
    size_t rows;     /* that it holds now */
    float *z;        /* [members, rows, outputs] */
    double *mean;    /* [outputs]: the last row's probabilities or output values */
    double *scratch;
} percl_head;

/* Takes at most `rows` rows at a time. Close it also after a failure. */
percl_status percl_head_open(percl_head *head, const percl_network *network, percl_task task,
                             size_t members, size_t rows, percl_error *error);
void percl_head_close(percl_head *head);

/* Runs up to `capacity` rows through the engine's models from `first_member` on. */
percl_status percl_head_load(percl_head *head, percl_engine *engine, size_t first_member,
                             percl_range rows, percl_error *error);

/* Sets `mean` for one of the loaded rows. For classification with several outputs it sums to 1. */
void percl_head_average(percl_head *head, size_t row);

/* The rest are for the row last averaged. */
size_t percl_head_class(const percl_head *head, size_t row);
bool percl_head_says_yes(const percl_head *head, size_t output);

/* The loss of the mean prediction, given the row's targets as a matrix holds them. */
double percl_head_loss(percl_head *head, size_t row, const float *targets);

#endif
