#include "train/leave_one_out.h"

#include "base/error.h"
#include "base/sizes.h"
#include "train/groups.h"
#include "train/measure/meter.h"

#include <math.h>
#include <string.h>

/* Choosing an epoch on n rows of noise raises R² by about 1 / n. Beyond MANY_ROWS that does not
 * repay a second pass over them in every epoch. */
enum { MANY_ROWS = 1000, MOST_VALUES = 1 << 26 };

static size_t first_slot(const percl_part *part, size_t member) {
    return part->bags ? percl_validation_of(part, member).first - part->validation.first
                      : member * part->validation.count;
}

static percl_status find_groups(const percl_data *data, const percl_encoded_rows *rows,
                                size_t *first_of_group, percl_error *error) {
    const percl_range validation = rows->parts->validation;
    for (size_t i = 0; i < validation.count; i++) {
        first_of_group[i] = i;
    }
    if (!data->keys.groups) {
        return PERCL_OK;
    }
    double *keys = percl_allocate(validation.count, sizeof *keys);
    size_t *order = percl_allocate(validation.count, sizeof *order);
    for (size_t i = 0; keys && order && i < validation.count; i++) {
        keys[i] = data->keys.groups[rows->list[validation.first + i]];
        order[i] = i;
    }
    const bool sorted = keys && order && percl_sort_rows(keys, order, validation.count);
    for (size_t i = 1; sorted && i < validation.count; i++) {
        if (keys[order[i]] == keys[order[i - 1]]) {
            first_of_group[order[i]] = first_of_group[order[i - 1]];
        }
    }
    free(keys);
    free(order);
    return sorted ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

/* The first member's validation rows are worth this many independent rows of equal weight (Kish's
 * effective sample size), and fewer still if nearly all are of one class. */
static percl_status count_effective_rows(const percl_encoded_rows *rows,
                                         const size_t *first_of_group, double *effective,
                                         percl_error *error) {
    const percl_range own = percl_validation_of(rows->parts, 0);
    const size_t classes = percl_encoder_about(rows->parts->encoder).classes;
    double *group_weights = percl_allocate(own.count + classes, sizeof *group_weights);
    if (!group_weights) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    double *class_rows = group_weights + own.count, majority = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < own.count; i++) {
        const size_t row = own.first + i;
        group_weights[first_of_group[i]] += rows->own_weights ? rows->own_weights[row] : 1;
        majority = classes ? fmax(majority, ++class_rows[(size_t)rows->targets[row]]) : 0;
    }
    for (size_t i = 0; i < own.count; i++) {
        sum += group_weights[i];
        squares += group_weights[i] * group_weights[i];
    }
    free(group_weights);
    *effective = sum * sum / squares * fmin(2 * (1 - majority / (double)own.count), 1);
    return PERCL_OK;
}

percl_status percl_leave_one_out_create(const percl_data *data, const percl_encoded_rows *rows,
                                        const percl_training_setup *setup, size_t candidates,
                                        percl_leave_one_out *self, percl_error *error) {
    *self = (percl_leave_one_out){.candidates = candidates, .outputs = setup->outputs};
    if (!data || !percl_keeps_best(&setup->settings)) {
        return PERCL_OK;
    }
    const percl_part *part = rows->parts;
    self->first_of_group = percl_allocate(part->validation.count, sizeof *self->first_of_group);
    PERCL_TRY(self->first_of_group ? find_groups(data, rows, self->first_of_group, error)
                                   : PERCL_OUT_OF_MEMORY(error));
    double effective = 0;
    PERCL_TRY(count_effective_rows(rows, self->first_of_group, &effective, error));
    self->needed = effective <= MANY_ROWS;
    const size_t slots = part->validation.count * (part->bags ? 1 : setup->settings.ensemble);
    const size_t all = percl_times(candidates, slots);
    if (!self->needed || percl_times(all, self->outputs + 2) > MOST_VALUES) {
        return PERCL_OK;
    }
    self->slots = slots;
    self->z = percl_allocate(all * self->outputs, sizeof *self->z);
    self->others_loss = percl_allocate(all, sizeof *self->others_loss);
    if (!self->z || !self->others_loss) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t slot = 0; slot < all; slot++) {
        self->others_loss[slot] = INFINITY;
    }
    return PERCL_OK;
}

void percl_leave_one_out_free(percl_leave_one_out *self) {
    free(self->z);
    free(self->others_loss);
    free(self->first_of_group);
}

/* One network's pass over its validation rows. The passes run in turn, and share their arrays,
 * which have a place for each of the part's validation rows. */
typedef struct {
    percl_leave_one_out *self;
    const percl_matrix *matrix;
    size_t origin;      /* the matrix's row at place 0 */
    percl_range places; /* of this network's rows */
    size_t slot;        /* of the first of them */
    float *z;
    double *group_losses;
} pass;

static void keep_better(const pass *own) {
    percl_leave_one_out *self = own->self;
    double total = 0;
    for (size_t i = 0; i < own->places.count; i++) {
        total += own->group_losses[own->places.first + i];
    }
    for (size_t i = 0; i < own->places.count; i++) {
        const size_t place = own->places.first + i, slot = own->slot + i;
        const double others = total - own->group_losses[self->first_of_group[place]];
        /* A group that has no others ties in every epoch, and so gets the last. */
        if (others <= self->others_loss[slot]) {
            self->others_loss[slot] = others;
            memcpy(self->z + slot * self->outputs, own->z + place * self->outputs,
                   self->outputs * sizeof *self->z);
        }
    }
}

static percl_status add_row(void *context, size_t row, percl_prediction *prediction,
                            percl_error *error) {
    (void)error;
    const pass *own = context;
    const percl_matrix *matrix = own->matrix;
    const size_t place = row - own->origin, outputs = own->self->outputs;
    memcpy(own->z + place * outputs, prediction->z, outputs * sizeof *own->z);
    own->group_losses[place] = 0;
    own->group_losses[own->self->first_of_group[place]] +=
        (matrix->weights ? matrix->weights[row] : 1) *
        percl_prediction_loss(prediction, matrix->targets + row * matrix->target_width);
    if (place + 1 == own->places.first + own->places.count) {
        keep_better(own);
    }
    return PERCL_OK;
}

percl_status percl_leave_one_out_record(percl_leave_one_out *self, percl_engine *engine,
                                        const percl_model_list *models, const bool *active,
                                        uint64_t epoch, percl_error *error) {
    /* Earlier epochs are missing if the run resumed from a checkpoint that lacks them. */
    if (self->slots == 0 || epoch != self->epochs + 1) {
        return PERCL_OK;
    }
    self->epochs = epoch;
    const percl_part *part = models->parts;
    const percl_task task = percl_encoder_about(part->encoder).task;
    const size_t kept = models->owned_count * models->members;
    percl_ensemble *networks = percl_allocate(kept, sizeof *networks);
    pass *passes = percl_allocate(kept, sizeof *passes);
    pass shared = {self, &engine->plan->data, part->validation.first,
                   .z = percl_allocate(part->validation.count, self->outputs * sizeof(float)),
                   .group_losses = percl_allocate(part->validation.count, sizeof(double))};
    percl_status status = networks && passes && shared.z && shared.group_losses
                              ? PERCL_OK
                              : PERCL_OUT_OF_MEMORY(error);
    for (size_t i = 0; status == PERCL_OK && i < kept; i++) {
        const size_t owned = i / models->members, member = i % models->members;
        const size_t model = owned * models->each + member;
        const percl_range rows =
            active[model] ? percl_validation_of(part, member) : (percl_range){0};
        passes[i] = shared;
        passes[i].places = (percl_range){rows.first - shared.origin, rows.count};
        passes[i].slot = models->owned[owned] * self->slots + first_slot(part, member);
        networks[i] = (percl_ensemble){percl_one(model), rows, task, .context = &passes[i]};
    }
    if (status == PERCL_OK) {
        status = percl_visit_predictions(engine, networks, kept, add_row, error);
    }
    free(networks);
    free(passes);
    free(shared.z);
    free(shared.group_losses);
    return status;
}

const float *percl_leave_one_out_z(const percl_leave_one_out *self, const percl_part *part,
                                   size_t candidate, size_t member) {
    const size_t slot = candidate * self->slots + first_slot(part, member);
    return self->epochs > 0 ? self->z + slot * self->outputs : NULL;
}
