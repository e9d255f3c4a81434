/* Validation scores that the choice of the epoch does not flatter.
 *
 * A network keeps the epoch with the lowest loss on its validation rows. With few rows that epoch
 * is partly a lucky one for just those rows, so they would show skill even on noise. Each row is
 * therefore scored with the outputs that it had in the epoch that was best for the network's other
 * validation rows. A group's rows are left out together. Training itself is not affected. */
#include "train/job.h"
#include "train/measure/meter.h"

#include <math.h>
#include <string.h>

/* Choosing an epoch on n rows of noise raises R² by about 1 / n. Beyond MANY_ROWS that does not
 * repay a second pass over them in every epoch. */
enum { MANY_ROWS = 1000, MOST_VALUES = 1 << 26 };

/* The first member's validation rows are worth this many independent rows of equal weight (Kish's
 * effective sample size), and fewer still if nearly all are of one class. */
static percl_status count_effective_rows(const percl_encoded_rows *rows,
                                         const size_t *first_of_group, double *effective,
                                         percl_error *error) {
    const percl_range own = percl_validation_of(rows->parts, 0);
    const size_t classes = rows->parts->encoder->schema.classes.count;
    PERCL_SCRATCH(scratch);
    double *group_weights = NULL, *class_rows = NULL;
    PERCL_TRY_ALLOCATE(&scratch, group_weights, own.count, error);
    PERCL_TRY_ALLOCATE(&scratch, class_rows, classes, error);
    double majority = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < own.count; i++) {
        const size_t row = own.first + i;
        group_weights[first_of_group[i]] += percl_own_weight(&rows->known, row);
        majority = classes ? fmax(majority, ++class_rows[(size_t)rows->known.targets[row]]) : 0;
    }
    for (size_t i = 0; i < own.count; i++) {
        sum += group_weights[i];
        squares += group_weights[i] * group_weights[i];
    }
    *effective = sum * sum / squares * fmin(2 * (1 - majority / (double)own.count), 1);
    return PERCL_OK;
}

percl_status percl_leave_one_out_create(percl_job *job, percl_error *error) {
    percl_leave_one_out *self = &job->leave_one_out;
    const percl_encoded_rows *rows = &job->rows;
    percl_arena *arena = &job->round.arena;
    *self = (percl_leave_one_out){0};
    if (!job->data || !job->round.plan.keeps_best) {
        return PERCL_OK;
    }
    const percl_range validation = rows->parts->validation;
    PERCL_TRY_ALLOCATE(arena, self->first_of_group, validation.count, error);
    PERCL_TRY(percl_find_groups(job->data, rows->known.list + validation.first, validation.count,
                                self->first_of_group, error));
    double effective = 0;
    PERCL_TRY(count_effective_rows(rows, self->first_of_group, &effective, error));
    self->needed = effective <= MANY_ROWS;
    const size_t models = job->round.plan.model_count;
    PERCL_TRY_ALLOCATE(arena, self->first_slots, models + 1, error);
    for (size_t m = 0; m < models; m++) {
        const size_t own = percl_learner_at(job, m)->part ? 0 : job->round.validation[m].count;
        self->first_slots[m + 1] = percl_plus(self->first_slots[m], own);
    }
    const size_t slots = self->first_slots[models];
    if (!self->needed || percl_times(slots, job->setup.outputs + 2) > MOST_VALUES) {
        return PERCL_OK;
    }
    self->slots = slots;
    PERCL_TRY_ALLOCATE(arena, self->z, slots * job->setup.outputs, error);
    PERCL_TRY_ALLOCATE(arena, self->others_loss, slots, error);
    PERCL_TRY_ALLOCATE(arena, self->pieces, models, error);
    PERCL_TRY_ALLOCATE(arena, self->epoch_z, validation.count * job->setup.outputs, error);
    PERCL_TRY_ALLOCATE(arena, self->group_losses, validation.count, error);
    for (size_t slot = 0; slot < slots; slot++) {
        self->others_loss[slot] = INFINITY;
    }
    return PERCL_OK;
}

/* Where a piece's rows begin among all the validation rows. */
static size_t first_place(const percl_job *job, const percl_piece *piece) {
    return percl_validation_rows(job, percl_learner_at(job, piece->members.first)).first -
           job->rows.parts->validation.first;
}

/* After a network's pass, each of its rows keeps this epoch's outputs if the epoch was the best so
 * far for the rows outside its group. */
static void keep_better(const percl_job *job, const percl_piece *piece) {
    const percl_leave_one_out *self = &job->leave_one_out;
    const size_t outputs = job->setup.outputs, first = first_place(job, piece);
    size_t slot = self->first_slots[piece->members.first];
    double total = 0;
    for (size_t place = first; place < first + piece->rows.count; place++) {
        total += self->group_losses[place];
    }
    for (size_t place = first; place < first + piece->rows.count; place++, slot++) {
        const double others = total - self->group_losses[self->first_of_group[place]];
        /* A group that has no others ties in every epoch, and so gets the last. */
        if (others <= self->others_loss[slot]) {
            self->others_loss[slot] = others;
            memcpy(self->z + slot * outputs, self->epoch_z + place * outputs,
                   outputs * sizeof *self->z);
        }
    }
}

static percl_status add_row(void *context, size_t index, percl_prediction *prediction,
                            percl_error *error) {
    (void)error;
    const percl_piece *piece = context;
    const percl_job *job = piece->receiver;
    const percl_leave_one_out *self = &job->leave_one_out;
    const size_t row = piece->rows.first + index, outputs = job->setup.outputs;
    const size_t place = first_place(job, piece) + index;
    const float *targets = piece->known->targets + row * job->rows.matrix.target_width;
    memcpy(self->epoch_z + place * outputs, prediction->z, outputs * sizeof *self->epoch_z);
    self->group_losses[place] = 0;
    self->group_losses[self->first_of_group[place]] +=
        percl_loss_weight(piece->known, row) * percl_prediction_loss(prediction, targets);
    if (index + 1 == piece->rows.count) {
        keep_better(job, piece);
    }
    return PERCL_OK;
}

percl_status percl_leave_one_out_record(percl_job *job, uint64_t epoch, percl_error *error) {
    /* Earlier epochs are missing if the run resumed from a checkpoint that lacks them. */
    if (job->leave_one_out.slots == 0 || epoch != job->leave_one_out.epochs + 1) {
        return PERCL_OK;
    }
    job->leave_one_out.epochs = epoch;
    percl_piece *pieces = job->leave_one_out.pieces;
    size_t count = 0;
    for (size_t m = 0; m < job->round.plan.model_count; m++) {
        if (job->history.active[m] && percl_owns_model(job, m) &&
            percl_learner_at(job, m)->part == 0) {
            pieces[count++] =
                (percl_piece){&job->round.known, job->round.validation[m], job->rows.parts->encoder,
                              .members = percl_one(m), .receiver = job};
        }
    }
    return percl_predict_pieces(job->engine, pieces, count, add_row, error);
}

const float *percl_leave_one_out_z(const percl_job *job, size_t model) {
    const percl_leave_one_out *self = &job->leave_one_out;
    return self->epochs > 0 && percl_learner_at(job, model)->part == 0
               ? self->z + self->first_slots[model] * job->setup.outputs
               : NULL;
}
