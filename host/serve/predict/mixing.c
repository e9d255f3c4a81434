#include "serve/predict/mixing.h"

#include "serve/predict/packed.h"

#include <string.h>

/* A device takes this many rows at a time, to hide the wait for each pass. */
enum { DEVICE_ROWS = 4096 };

/* For each column, the places in some row that depend on it alone. */
typedef struct {
    size_t *starts; /* [columns + 1] */
    uint32_t *places;
} place_lists;

/* One member, cut in two after the sum of its first layer. */
typedef struct {
    percl_packed packed;
    /* The first layer, or NULL if it cannot be cut there. It reads the member's view of a row, or
     * that view's periodic embedding. Either is called the layer's inputs below. */
    const percl_packed_operation *layer;
    place_lists inputs;
    bool reads_pairs; /* it takes statistics, which can depend on two columns of categories */
    /* The operations after the sum. The first only copies it, and applies the layer's activation.
     */
    percl_packed_operation *rest;
    size_t rest_count;
} cut_member;

struct percl_mixer {
    percl_predictor predictor;
    place_lists encoded;
    cut_member *members; /* NULL on a device */
    size_t block_rows, scratch_size, widest_sum, most_places;
};

/* ---- Preparing ---- */

percl_status percl_check_mixing(const percl_model *model, const percl_data *data,
                                percl_error *error) {
    const bool sparse = data->sparse.entries || model->encoder->schema.unlisted;
    return sparse && model->info.features > PERCL_MANY_FEATURES
               ? PERCL_FAIL(error, PERCL_ERROR_DATA,
                            "trying each of %zu sparse columns would take too long; read the first "
                            "layer's weights instead",
                            model->info.features)
               : PERCL_OK;
}

size_t percl_list_encoded_columns(const percl_model *model, size_t *columns) {
    size_t count = 0;
    for (size_t column = 0; column < model->info.columns; column++) {
        columns[count] = column;
        count += percl_is_encoded(percl_input_column(model, column));
    }
    return count;
}

/* Lists the places of each column. `owners` has 1 plus each place's column, or 0 if it has none. */
static percl_status list_places(percl_arena *arena, const float *owners, size_t count,
                                size_t columns, place_lists *lists, percl_error *error) {
    PERCL_TRY_ALLOCATE(arena, lists->starts, columns + 2, error);
    PERCL_TRY_ALLOCATE(arena, lists->places, count, error);
    size_t *ends = lists->starts + 1;
    for (size_t i = 0; i < count; i++) {
        ends[(size_t)owners[i]] += owners[i] > 0;
    }
    for (size_t column = 1; column <= columns; column++) {
        ends[column] += ends[column - 1];
    }
    for (size_t i = 0; i < count; i++) {
        if (owners[i] > 0) {
            lists->places[ends[(size_t)owners[i] - 1]++] = (uint32_t)i;
        }
    }
    return PERCL_OK;
}

/* The statistics get no owner, since they are looked up again from the categories. */
static void find_owners(const percl_model *model, float *owners) {
    for (size_t column = 0; column < model->info.columns; column++) {
        const percl_range features = percl_input_features(model, column);
        for (size_t f = features.first; f < features.first + features.count; f++) {
            const percl_feature *feature = &model->encoder->features[f];
            const float owner = (float)(column + 1);
            for (size_t i = feature->first; i < feature->first + feature->width; i++) {
                owners[i] = owner;
            }
            if (!feature->is_category || feature->looked_up) {
                owners[feature->number] = owner;
            }
            if (feature->linear.place) {
                owners[feature->linear.place] = owner;
            }
        }
    }
}

/* The input of a periodic embedding that one of its outputs comes from; see forward.h. */
static size_t source_of(const percl_packed_operation *embedding, size_t output) {
    const size_t waves = embedding->numbers * EMBEDDING_VALUES;
    const size_t passed_on = embedding->outputs - embedding->inputs;
    return output < waves       ? output / EMBEDDING_VALUES
           : output < passed_on ? embedding->numbers + (output - waves) / LOOKUP_VALUES
                                : output - passed_on;
}

/* A network can be cut unless a later operation reads around its first layer. */
static bool can_cut(const percl_network *network, size_t layer) {
    bool can = network->operations[layer].product;
    for (size_t o = layer + 1; o < network->operation_count; o++) {
        const percl_operation *op = &network->operations[o];
        can &= op->input[0] > layer && op->input[op->input_count - 1] > layer;
    }
    return can;
}

static percl_status cut(percl_arena *arena, const percl_model *model, const percl_member *member,
                        const float *owners, cut_member *to, percl_error *error) {
    const percl_network *network = member->network;
    const percl_instructions *instructions = percl_instructions_at(0);
    PERCL_TRY(percl_pack(network, member->parameters, instructions, arena, &to->packed, error));
    const size_t index = network->architecture.embedding == PERCL_PERIODIC;
    if (!can_cut(network, index)) {
        return PERCL_OK;
    }
    const percl_packed_operation *operations = to->packed.operations;
    const percl_packed_operation *layer = to->layer = operations + index;
    to->reads_pairs =
        percl_view_has(member->view, PERCL_SECTION_STATISTICS) && model->encoder->statistics.count;
    to->rest_count = network->operation_count - index;
    PERCL_TRY_ALLOCATE(arena, to->rest, to->rest_count, error);
    *to->rest = (percl_packed_operation){.forward = instructions->forward[PERCL_ADD],
                                         .activation = layer->activation,
                                         .outputs = layer->outputs,
                                         .column = layer->column};
    for (size_t o = 1; o < to->rest_count; o++) {
        to->rest[o] = layer[o];
        for (size_t k = 0; k < 2; k++) {
            to->rest[o].input[k] -= percl_min(layer[o].input[k], index);
        }
    }
    PERCL_SCRATCH(scratch);
    float *of_view = NULL, *of_inputs = NULL;
    PERCL_TRY_ALLOCATE(&scratch, of_view, network->inputs, error);
    PERCL_TRY_ALLOCATE(&scratch, of_inputs, layer->inputs, error);
    percl_copy_view(model->encoder, member->view, owners, 1, of_view, network->inputs);
    for (size_t i = 0; i < layer->inputs; i++) {
        of_inputs[i] = of_view[index ? source_of(operations, i) : i];
    }
    return list_places(arena, of_inputs, layer->inputs, model->info.columns, &to->inputs, error);
}

static size_t pitch_of(const percl_packed_operation *layer) {
    return percl_round_up(layer->outputs, PERCL_CACHE_LINE);
}

percl_status percl_mixer_create(percl_arena *arena, const percl_predictor *predictor,
                                percl_mixer **mixer, percl_error *error) {
    const percl_model *model = predictor->model;
    float *owners = NULL;
    PERCL_TRY_ALLOCATE(arena, *mixer, 1, error);
    PERCL_TRY_ALLOCATE(arena, owners, model->encoder->inputs, error);
    percl_mixer *self = *mixer;
    *self = (percl_mixer){*predictor, .block_rows = DEVICE_ROWS};
    find_owners(model, owners);
    PERCL_TRY(list_places(arena, owners, model->encoder->inputs, model->info.columns,
                          &self->encoded, error));
    if (percl_predictor_names_device(predictor)) {
        return PERCL_OK;
    }
    PERCL_TRY_ALLOCATE(arena, self->members, model->member_count, error);
    for (size_t m = 0; m < model->member_count; m++) {
        cut_member *own = &self->members[m];
        PERCL_TRY(cut(arena, model, &model->members[m], owners, own, error));
        self->block_rows = percl_min(self->block_rows, own->packed.block_rows);
        self->scratch_size = percl_max(self->scratch_size, own->packed.scratch_size);
        self->widest_sum = percl_max(self->widest_sum, own->layer ? pitch_of(own->layer) : 0);
        for (size_t c = 0; own->layer && c < model->info.columns; c++) {
            self->most_places =
                percl_max(self->most_places, own->inputs.starts[c + 1] - own->inputs.starts[c]);
        }
    }
    return PERCL_OK;
}

size_t percl_mixer_threads(const percl_mixer *mixer) {
    return mixer->members ? SIZE_MAX : 1;
}

/* ---- Mixing a block of rows ---- */

/* What a member that is cut keeps of the block. */
typedef struct {
    float *own, *donated; /* [rows, the layer's inputs], of the rows and of their donors */
    float *own_sums;      /* [rows, pitch] */
    float *sums;          /* the same after the latest step of a cumulative walk */
} member_state;

typedef struct {
    const percl_mixer *mixer;
    const percl_model *model;
    percl_mixed_visitor visit;
    void *context;

    /* Where the call has got to. */
    percl_range rows;
    size_t walk, step;

    float *mixed; /* [rows, the encoder's inputs] */
    /* The rest is for the host. */
    member_state *states;
    float *viewed, *layer_inputs, *change, *zeros, *spans, *scratch;
    percl_entry *entries;
    float *z; /* [members, rows, outputs] */
    double *mean;
} block;

static percl_status allocate_zeros(percl_arena *arena, size_t count, float **lines,
                                   percl_error *error) {
    *lines = percl_allocate_lines(arena, count);
    if (!*lines) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    memset(*lines, 0, count * sizeof **lines);
    return PERCL_OK;
}

static percl_status allocate_for_host(percl_arena *arena, size_t rows, block *self,
                                      percl_error *error) {
    const percl_mixer *mixer = self->mixer;
    const size_t members = self->model->member_count;
    const size_t outputs = self->model->members->network->outputs;
    size_t widest = 0;
    PERCL_TRY_ALLOCATE(arena, self->states, members, error);
    for (size_t m = 0; m < members; m++) {
        const percl_packed_operation *layer = mixer->members[m].layer;
        member_state *state = &self->states[m];
        if (layer) {
            widest = percl_max(widest, layer->inputs);
            PERCL_TRY_ALLOCATE(arena, state->own, rows * layer->inputs, error);
            PERCL_TRY_ALLOCATE(arena, state->donated, rows * layer->inputs, error);
            PERCL_TRY(allocate_zeros(arena, rows * pitch_of(layer), &state->own_sums, error));
            PERCL_TRY(allocate_zeros(arena, rows * pitch_of(layer), &state->sums, error));
        }
    }
    PERCL_TRY_ALLOCATE(arena, self->viewed, rows * self->model->encoder->inputs, error);
    PERCL_TRY_ALLOCATE(arena, self->layer_inputs, rows * widest, error);
    PERCL_TRY_ALLOCATE(arena, self->spans, 2 * rows, error);
    PERCL_TRY_ALLOCATE(arena, self->entries, rows * mixer->most_places, error);
    PERCL_TRY_ALLOCATE(arena, self->z, members * rows * outputs, error);
    PERCL_TRY_ALLOCATE(arena, self->mean, outputs + percl_max(outputs, members), error);
    PERCL_TRY(allocate_zeros(arena, rows * mixer->widest_sum, &self->change, error));
    PERCL_TRY(allocate_zeros(arena, mixer->widest_sum, &self->zeros, error));
    return allocate_zeros(arena, mixer->scratch_size, &self->scratch, error);
}

/* Runs a member's first `operations` on encoded rows. With none, it gives the member's view. */
static void run_member(const block *self, size_t member, size_t operations, const float *inputs,
                       size_t rows, float *outputs) {
    const percl_member *own = &self->model->members[member];
    percl_copy_view(self->model->encoder, own->view, inputs, rows,
                    operations ? self->viewed : outputs, own->network->inputs);
    if (operations) {
        percl_packed_forward(&self->mixer->members[member].packed, operations, self->viewed, NULL,
                             rows, outputs, self->scratch);
    }
}

static void find_layer_inputs(const block *self, size_t member, const float *inputs, size_t rows,
                              float *to) {
    const cut_member *own = &self->mixer->members[member];
    run_member(self, member, (size_t)(own->layer - own->packed.operations), inputs, rows, to);
}

static percl_host_operands layer_operands(const cut_member *member, size_t rows, const float *x,
                                          float *y) {
    const percl_packed_operation *layer = member->layer;
    percl_host_operands op = {rows,
                              layer->inputs,
                              .outputs = layer->outputs,
                              .x = {x},
                              .x_pitch = {layer->inputs},
                              .y_pitch = pitch_of(layer)};
    op.y = y;
    op.tensors[DENSE_WEIGHT] = member->packed.parameters + layer->tensors[DENSE_WEIGHT];
    op.tensors[DENSE_BIAS] = member->packed.parameters + layer->tensors[DENSE_BIAS];
    return op;
}

static void sum_in_full(const block *self, size_t member, const float *inputs, float *layer_inputs,
                        float *sums) {
    const cut_member *own = &self->mixer->members[member];
    find_layer_inputs(self, member, inputs, self->rows.count, layer_inputs);
    const percl_host_operands op = layer_operands(own, self->rows.count, layer_inputs, sums);
    own->layer->forward(&op);
}

/* The differences in a column's inputs are a sparse row, which the layer multiplies without its
 * bias. */
static void add_change(const block *self, size_t member, const percl_walk *walk, float *sums) {
    const cut_member *own = &self->mixer->members[member];
    const member_state *state = &self->states[member];
    const size_t *starts = own->inputs.starts + walk->columns[self->step];
    const size_t width = own->layer->inputs, pitch = pitch_of(own->layer);
    uint32_t count = 0;
    for (size_t row = 0; row < self->rows.count; row++) {
        const float *donated = state->donated + (walk->one_donor ? 0 : row * width);
        const uint32_t first = count;
        for (size_t i = starts[0]; i < starts[1]; i++) {
            const uint32_t place = own->inputs.places[i];
            self->entries[count] =
                (percl_entry){place, donated[place] - state->own[row * width + place]};
            count += self->entries[count].value != 0;
        }
        percl_set_span(self->spans, row, (percl_span){first, count - first});
    }
    const percl_instructions *instructions = own->packed.instructions;
    percl_host_operands op = layer_operands(own, self->rows.count, self->spans, self->change);
    op.tensors[DENSE_BIAS] = self->zeros;
    op.sparse_entries = self->entries;
    instructions->sparse_forward[PERCL_DENSE](&op);
    /* The padding is added too, so that the block is one long row. */
    const size_t all = self->rows.count * pitch;
    const float *before = walk->cumulative && self->step > 0 ? state->sums : state->own_sums;
    op = (percl_host_operands){1, all, all, all, .x = {before, self->change}};
    op.y = sums;
    instructions->forward[PERCL_ADD](&op);
}

static void run_rest(const block *self, size_t member, const float *sums, float *z) {
    const cut_member *own = &self->mixer->members[member];
    percl_host_pass pass = {
        own->rest, own->rest_count,      own->packed.parameters,  self->rows.count,
        sums,      pitch_of(own->layer), .scratch = self->scratch};
    pass.outputs = z;
    own->packed.instructions->run(&pass);
}

static percl_status visit_mixed(void *context, size_t row, percl_prediction *prediction,
                                percl_error *error) {
    const block *self = context;
    return self->visit(self->context, self->walk, self->step, self->rows.first + row, prediction,
                       error);
}

static bool is_category(const block *self, size_t column) {
    return percl_input_column(self->model, column)->role == PERCL_ROLE_CATEGORY;
}

static percl_status step_on_host(block *self, const percl_walk *walk, percl_error *error) {
    const percl_model *model = self->model;
    const size_t rows = self->rows.count, outputs = model->members->network->outputs;
    const unsigned mode = percl_flush_denormals();
    for (size_t m = 0; m < model->member_count; m++) {
        const cut_member *own = &self->mixer->members[m];
        float *z = self->z + m * rows * outputs;
        if (!own->layer) {
            run_member(self, m, own->packed.network->operation_count, self->mixed, rows, z);
            continue;
        }
        /* Sums that no later step needs go where the cache has room for them already. */
        float *sums = walk->cumulative ? self->states[m].sums : self->change;
        if (own->reads_pairs && is_category(self, walk->columns[self->step])) {
            sum_in_full(self, m, self->mixed, self->layer_inputs, sums);
        } else {
            add_change(self, m, walk, sums);
        }
        run_rest(self, m, sums, z);
    }
    percl_restore_denormals(mode);
    return percl_visit_outputs(model, self->z, (percl_range){0, rows}, self->mean, visit_mixed,
                               self, error);
}

/* Gives the mixed rows one column of other rows, which lie `pitch` values apart. */
static void take_column(const block *self, size_t column, const float *from, size_t pitch) {
    const percl_encoder *encoder = self->model->encoder;
    const place_lists *lists = &self->mixer->encoded;
    for (size_t row = 0; row < self->rows.count; row++, from += pitch) {
        float *mixed = self->mixed + row * encoder->inputs;
        for (size_t i = lists->starts[column]; i < lists->starts[column + 1]; i++) {
            mixed[lists->places[i]] = from[lists->places[i]];
        }
        if (is_category(self, column)) {
            percl_encode_statistics(encoder, mixed);
        }
    }
}

/* `inputs` are the block's own. */
static percl_status take_walk(block *self, const float *inputs, const percl_walk *walk,
                              percl_error *error) {
    const size_t width = self->model->encoder->inputs, pitch = walk->one_donor ? 0 : width;
    const float *donors = walk->donors + self->rows.first * pitch;
    for (size_t m = 0; self->states && m < self->model->member_count; m++) {
        if (self->mixer->members[m].layer) {
            find_layer_inputs(self, m, donors, pitch ? self->rows.count : 1,
                              self->states[m].donated);
        }
    }
    memcpy(self->mixed, inputs, self->rows.count * width * sizeof *inputs);
    for (self->step = 0; self->step < walk->steps; self->step++) {
        take_column(self, walk->columns[self->step], donors, pitch);
        const percl_row_source mixed = {self->rows.count, .inputs = self->mixed};
        PERCL_TRY(self->states ? step_on_host(self, walk, error)
                               : percl_predictor_visit(&self->mixer->predictor, mixed, visit_mixed,
                                                       self, error));
        if (!walk->cumulative) {
            take_column(self, walk->columns[self->step], inputs, width);
        }
    }
    return PERCL_OK;
}

percl_status percl_mix(const percl_mixer *mixer, const float *inputs, size_t rows,
                       const percl_walk *walks, size_t walk_count, percl_mixed_visitor visit,
                       void *context, percl_error *error) {
    const percl_model *model = mixer->predictor.model;
    const size_t most = percl_min(rows, mixer->block_rows), width = model->encoder->inputs;
    PERCL_SCRATCH(scratch);
    block self = {mixer, model, visit, .context = context};
    PERCL_TRY_ALLOCATE(&scratch, self.mixed, percl_times(most, width), error);
    PERCL_TRY(mixer->members ? allocate_for_host(&scratch, most, &self, error) : PERCL_OK);
    for (; self.rows.first < rows; self.rows.first += most) {
        self.rows.count = percl_min(most, rows - self.rows.first);
        const float *own = inputs + self.rows.first * width;
        for (size_t m = 0; self.states && m < model->member_count; m++) {
            if (mixer->members[m].layer) {
                sum_in_full(&self, m, own, self.states[m].own, self.states[m].own_sums);
            }
        }
        for (self.walk = 0; self.walk < walk_count; self.walk++) {
            PERCL_TRY(take_walk(&self, own, &walks[self.walk], error));
        }
    }
    return PERCL_OK;
}
