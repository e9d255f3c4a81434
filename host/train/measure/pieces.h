/* Predicting rows whose targets are known. The rows come in pieces, each with its own networks and
 * encoder, so that one list can cover every fold of a cross-validation or every model of a sweep.
 */
#ifndef PERCL_MEASURE_PIECES_H
#define PERCL_MEASURE_PIECES_H

#include "backend/graph/engine.h"
#include "base/arena.h"
#include "serve/model/prediction.h"
#include "serve/predict/predictor.h"

/* Some rows of a data set, with what their predictions are compared against. */
typedef struct {
    const percl_data *data;
    size_t *list;   /* [rows]: each one's place in the data set */
    float *targets; /* [rows, targets], encoded as a network learns them */
    double *truths; /* [rows, targets]: a regression's values as the data has them; or NULL */
    float *weights; /* [rows] in the loss, which may include the classes'; NULL for the rows' own */
} percl_known_rows;

/* Makes room for all but the weights. */
percl_status percl_known_rows_create(percl_arena *arena, const percl_data *data, size_t rows,
                                     percl_known_rows *known, percl_error *error);

/* Fills in the targets of some rows that have been listed. */
percl_status percl_known_rows_encode(const percl_known_rows *known, percl_range rows,
                                     const percl_encoder *encoder, percl_error *error);

static inline float percl_own_weight(const percl_known_rows *known, size_t row) {
    return known->data->weights ? known->data->weights[known->list[row]] : 1;
}

static inline float percl_loss_weight(const percl_known_rows *known, size_t row) {
    return known->weights ? known->weights[row] : percl_own_weight(known, row);
}

/* Rows that one ensemble predicts. A lone network is an ensemble of one. */
typedef struct {
    const percl_known_rows *known;
    percl_range rows; /* of those; may be empty */
    const percl_encoder *encoder;
    /* The ensemble is a model, if there is one here. Otherwise it is these models of an engine, at
     * their WEIGHTS, and the engine's matrix holds the known rows. */
    percl_predictor predictor;
    percl_range members;
    const float *z; /* NULL, or [members, rows, outputs] to take in place of the ensemble's */
    /* Unless this is 0, `z` has so many members whatever the ensemble has, and they have these
     * weights, or with NULL equal ones. */
    size_t z_members;
    const double *z_weights;
    void *receiver; /* for the visitor */
} percl_piece;

/* How many members the piece's outputs have. */
static inline size_t percl_piece_members(const percl_piece *piece) {
    const percl_model *model = piece->predictor.model;
    return piece->z_members ? piece->z_members : model ? model->member_count : piece->members.count;
}

/* Visits the pieces in order, and the rows of each in order, and stops at the first failure. The
 * visitor gets the piece as its context, and counts rows from the piece's first. Either all the
 * pieces need the engine's outputs, or none does. A piece with a model needs no engine. */
percl_status percl_predict_pieces(percl_engine *engine, percl_piece *pieces, size_t count,
                                  percl_visitor visit, percl_error *error);

#endif
