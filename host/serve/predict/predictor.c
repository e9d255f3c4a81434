/* The predictor. A call takes its rows a chunk at a time, so that memory stays bounded: it encodes
 * the chunk, runs each member of the ensemble on the host or on a device, and takes their
 * weighted mean row by row. */
#include "serve/predict/predictor.h"

#include "backend/engines/engines.h"
#include "base/os/process.h"
#include "options/options.h"
#include "serve/predict/packed.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

/* From this many multiply-adds on, a call repays the time that a device takes to start. One core
 * needs about a tenth of a second for them. */
static const double DEVICE_WORK = 5e9;

/* About how many values a chunk holds, and the limits on its rows. A data set's chunks are large
 * because its columns are matched with the model's again for each. A device's are larger still, to
 * hide the wait for each. */
enum { RAW_VALUES = 1 << 16 };
enum { DATA_VALUES = 1 << 20, DATA_MOST_ROWS = 4800 };
enum { DEVICE_VALUES = 1 << 22, DEVICE_LEAST_ROWS = 256, DEVICE_MOST_ROWS = 1 << 16 };

/* This many calls at once find their memory allocated already. */
enum { CALLERS = 32 };

/* What a call asks for: a visit to each row's prediction, or else a hidden layer's outputs. */
typedef struct {
    const percl_model *model;
    percl_row_source source; /* for raw rows it has only their count */
    const percl_raw_rows *raw;
    percl_visitor visit;
    void *context;
    size_t operations; /* without a visitor: how many of the first member's to run */
    float *outputs;    /* and [rows, the outputs of the last of those] */
} request;

/* The memory for one chunk of rows. */
typedef struct {
    size_t rows;
    float *inputs;        /* the encoded rows */
    float *viewed;        /* on the host: what one member takes of them, unless it takes all */
    percl_query *queries; /* [members] */
    float *z;             /* [members, rows, outputs] */
    double *mean;         /* [outputs], and then the scratch of a percl_prediction */
    float *scratch;       /* for the forward pass on the host */
    atomic_bool taken;    /* by one of the CALLERS */
    char padding[64];     /* so that no two flags share a cache line */
} workspace;

/* A model, laid out for the host. */
typedef struct {
    percl_packed *members;
    size_t scratch_size, block_rows; /* the largest of theirs */
} packed_model;

/* An engine that holds the weights of all the members that have one view. */
typedef struct {
    percl_view view;
    size_t *members; /* [plan.model_count]: each one's place in the model */
    float *inputs;   /* the rows of the plan: the workspace's, or the view of those */
    percl_plan plan;
    percl_engine *engine;
} view_engine;

typedef struct {
    percl_device *device;
    workspace work;
    percl_arena memory;   /* for the workspace and the engines */
    view_engine *engines; /* the first has the first member */
    size_t engine_count;
} device_runner;

struct percl_prepared {
    /* Calls on the host never wait for each other, so a forked process can go on making them,
     * whatever the other threads were doing. */
    bool named; /* an option names a device, so these two stay empty */
    packed_model packed;
    workspace workspaces[CALLERS];
    percl_arena memory;

    /* Calls on the device take turns, and work only in the process that opened the predictor. */
    long process;
    percl_lock *lock;
    device_runner runner;
    bool no_device; /* the default device would not start, so the host takes all calls */
};

/* Running a request, chunk by chunk */

static size_t rows_for_values(const percl_model *model, size_t values) {
    const size_t outputs = model->member_count * model->members->network->outputs;
    return percl_divide_up(values, model->encoder->inputs + outputs);
}

static percl_status create_workspace(const percl_model *model, size_t rows, percl_arena *arena,
                                     workspace *work, percl_error *error) {
    const size_t members = model->member_count, outputs = model->members->network->outputs;
    work->rows = rows;
    work->inputs = percl_allocate_lines(arena, percl_times(rows, model->encoder->inputs));
    work->queries = percl_arena_allocate(arena, members, sizeof *work->queries);
    work->z = percl_allocate_lines(arena, percl_times(rows, members * outputs));
    work->mean = percl_arena_allocate(arena, outputs + percl_max(outputs, members), sizeof(double));
    return work->inputs && work->queries && work->z && work->mean ? PERCL_OK
                                                                  : PERCL_OUT_OF_MEMORY(error);
}

/* The data set's entries if its rows stay sparse on their way into the network, and else NULL. */
static const percl_entry *sparse_entries(const request *asked) {
    const percl_row_source *source = &asked->source;
    return source->data && !source->inputs &&
                   percl_stays_sparse(asked->model->encoder, source->data) &&
                   percl_widest_view(asked->model) == 0
               ? source->data->sparse.entries
               : NULL;
}

static percl_status encode_chunk(const request *asked, percl_range rows, float *inputs,
                                 percl_error *error) {
    if (asked->raw) {
        return percl_encode_raw_rows(asked->raw, rows, inputs, error);
    }
    const percl_encoder *encoder = asked->model->encoder;
    const percl_row_source *source = &asked->source;
    const percl_rows chunk = {source->list, rows.first, rows.count};
    if (sparse_entries(asked)) {
        percl_encode_spans(source->data, chunk, inputs);
        return PERCL_OK;
    }
    const float *ready = source->inputs || source->list
                             ? source->inputs
                             : percl_encode_in_place(encoder, source->data);
    if (!ready) {
        return percl_encode_features(encoder, source->data, chunk, inputs, error);
    }
    const size_t width = encoder->inputs;
    memcpy(inputs, ready + rows.first * width, rows.count * width * sizeof *inputs);
    return PERCL_OK;
}

/* The hidden units of two members do not correspond, so only the first gives those. */
static size_t members_to_run(const request *asked) {
    return asked->visit ? asked->model->member_count : 1;
}

/* Says which of a member's outputs a chunk needs, and where they go. `place` is the member's number
 * in its engine. */
static percl_query query_for(const request *asked, size_t member, size_t place, percl_range rows,
                             const workspace *work) {
    const percl_network *network = asked->model->members[member].network;
    const percl_range all = {0, rows.count};
    if (!asked->visit) {
        const size_t width = percl_buffer_width(network, asked->operations);
        return (percl_query){place, all, asked->operations, asked->outputs + rows.first * width};
    }
    return (percl_query){place, all, network->operation_count,
                         work->z + member * rows.count * network->outputs};
}

static void forward_on_host(const request *asked, percl_range rows, const workspace *work,
                            const packed_model *packed) {
    const percl_model *model = asked->model;
    const percl_entry *entries = sparse_entries(asked);
    percl_view copied = 0;
    for (size_t m = 0; m < members_to_run(asked); m++) {
        const percl_member *member = &model->members[m];
        const bool whole = percl_takes_whole_rows(model, member);
        if (!whole && member->view != copied) {
            percl_copy_view(model->encoder, member->view, work->inputs, rows.count, work->viewed,
                            member->network->inputs);
            copied = member->view;
        }
        const percl_query query = query_for(asked, m, 0, rows, work);
        percl_packed_forward(&packed->members[m], query.operations,
                             whole ? work->inputs : work->viewed, entries, rows.count, query.values,
                             work->scratch);
    }
}

static percl_status forward_on_device(const request *asked, percl_range rows,
                                      const device_runner *runner, percl_error *error) {
    const workspace *work = &runner->work;
    const size_t members = members_to_run(asked);
    for (size_t e = 0; e < percl_min(runner->engine_count, members); e++) {
        const view_engine *own = &runner->engines[e];
        if (own->inputs != work->inputs) {
            percl_copy_view(asked->model->encoder, own->view, work->inputs, rows.count, own->inputs,
                            own->plan.data.inputs);
        }
        const size_t count = percl_min(own->plan.model_count, members);
        for (size_t i = 0; i < count; i++) {
            work->queries[i] = query_for(asked, own->members[i], i, rows, work);
        }
        PERCL_TRY(percl_engine_reread(runner->device, own->engine, rows.count, error));
        PERCL_TRY(own->engine->ops->outputs(own->engine, work->queries, count, error));
    }
    return PERCL_OK;
}

percl_status percl_visit_outputs(const percl_model *model, const float *z, percl_range rows,
                                 double *scratch, percl_visitor visit, void *context,
                                 percl_error *error) {
    const size_t outputs = model->members->network->outputs;
    percl_prediction prediction = {.head = percl_model_head(model),
                                   .members = model->member_count,
                                   .stride = rows.count * outputs,
                                   .scratch = scratch + outputs,
                                   .weights = model->weights};
    prediction.mean = scratch;
    for (size_t i = 0; i < rows.count; i++) {
        prediction.z = z + i * outputs;
        percl_prediction_average(&prediction);
        PERCL_TRY(visit(context, rows.first + i, &prediction, error));
    }
    return PERCL_OK;
}

/* Runs on the device if `runner` is given, and else on the host with `packed`. */
static percl_status run_chunks(const request *asked, const workspace *work,
                               const packed_model *packed, const device_runner *runner,
                               percl_error *error) {
    for (percl_range rows = {0}; rows.first < asked->source.rows; rows.first += rows.count) {
        rows.count = percl_min(work->rows, asked->source.rows - rows.first);
        PERCL_TRY(encode_chunk(asked, rows, work->inputs, error));
        if (runner) {
            PERCL_TRY(forward_on_device(asked, rows, runner, error));
        } else {
            forward_on_host(asked, rows, work, packed);
        }
        PERCL_TRY(asked->visit ? percl_visit_outputs(asked->model, work->z, rows, work->mean,
                                                     asked->visit, asked->context, error)
                               : PERCL_OK);
    }
    return PERCL_OK;
}

/* On the host */

static percl_status pack_model(const percl_model *model, percl_arena *arena, packed_model *packed,
                               percl_error *error) {
    PERCL_TRY_ALLOCATE(arena, packed->members, model->member_count, error);
    for (size_t m = 0; m < model->member_count; m++) {
        percl_packed *own = &packed->members[m];
        PERCL_TRY(percl_pack(model->members[m].network, model->members[m].parameters,
                             percl_instructions_at(0), arena, own, error));
        packed->scratch_size = percl_max(packed->scratch_size, own->scratch_size);
        packed->block_rows = percl_max(packed->block_rows, own->block_rows);
    }
    return PERCL_OK;
}

static percl_status create_host_workspace(const percl_model *model, const packed_model *packed,
                                          size_t rows, percl_arena *arena, workspace *work,
                                          percl_error *error) {
    PERCL_TRY(create_workspace(model, rows, arena, work, error));
    work->viewed = percl_allocate_lines(arena, percl_times(rows, percl_widest_view(model)));
    work->scratch = percl_allocate_lines(arena, packed->scratch_size);
    return work->viewed && work->scratch ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

/* NULL if all are taken. */
static workspace *take_workspace(struct percl_prepared *prepared) {
    for (workspace *work = prepared->workspaces; work < prepared->workspaces + CALLERS; work++) {
        if (!atomic_load_explicit(&work->taken, memory_order_relaxed) &&
            !atomic_exchange_explicit(&work->taken, true, memory_order_acquire)) {
            return work;
        }
    }
    return NULL;
}

/* Uses what is prepared, and makes the rest for this call. */
static percl_status run_on_host(struct percl_prepared *prepared, const request *asked,
                                percl_error *error) {
    const bool ready = prepared && !prepared->named;
    workspace *kept = ready && asked->raw ? take_workspace(prepared) : NULL;
    if (kept) {
        const percl_status status = run_chunks(asked, kept, &prepared->packed, NULL, error);
        atomic_store_explicit(&kept->taken, false, memory_order_release);
        return status;
    }
    const percl_model *model = asked->model;
    const size_t rows = percl_min(percl_min(rows_for_values(model, DATA_VALUES), DATA_MOST_ROWS),
                                  asked->source.rows);
    PERCL_SCRATCH(memory);
    packed_model packed = ready ? prepared->packed : (packed_model){0};
    workspace work = {0};
    PERCL_TRY(ready ? PERCL_OK : pack_model(model, &memory, &packed, error));
    PERCL_TRY(create_host_workspace(model, &packed, rows, &memory, &work, error));
    return run_chunks(asked, &work, &packed, NULL, error);
}

/* On a device */

/* Adds an engine for this member, and for all the others that have its view. */
static percl_status add_engine(device_runner *runner, const percl_model *model,
                               const percl_member *first, percl_error *error) {
    const size_t rows = runner->work.rows, width = first->network->inputs;
    view_engine *own = &runner->engines[runner->engine_count++];
    own->view = first->view;
    own->inputs = runner->work.inputs;
    if (!percl_takes_whole_rows(model, first)) {
        PERCL_TRY_ALLOCATE(&runner->memory, own->inputs, percl_times(rows, width), error);
    }
    percl_recipe *recipes = NULL;
    PERCL_TRY_ALLOCATE(&runner->memory, recipes, model->member_count, error);
    PERCL_TRY_ALLOCATE(&runner->memory, own->members, model->member_count, error);
    own->plan = (percl_plan){
        .data = {rows, width, .features = own->inputs}, .models = recipes, .batch = rows};
    for (size_t m = 0; m < model->member_count; m++) {
        if (model->members[m].view == own->view) {
            recipes[own->plan.model_count].network = model->members[m].network;
            own->members[own->plan.model_count++] = m;
        }
    }
    PERCL_TRY(percl_engine_open(runner->device, &own->plan, &own->engine, error));
    PERCL_TRY(percl_arena_keep(&runner->memory, own->engine, percl_release_engine, error));
    for (size_t i = 0; i < own->plan.model_count; i++) {
        PERCL_TRY(own->engine->ops->write(own->engine, percl_one(i), PERCL_STATE_WEIGHTS,
                                          model->members[own->members[i]].parameters, error));
    }
    return PERCL_OK;
}

/* Starts a runner that has only its device. It needs stopping also after a failure. */
static percl_status start_runner(device_runner *runner, const percl_model *model, size_t most_rows,
                                 percl_error *error) {
    const size_t usual = percl_max(rows_for_values(model, DEVICE_VALUES), DEVICE_LEAST_ROWS);
    const size_t rows = percl_min(percl_min(usual, DEVICE_MOST_ROWS), percl_max(most_rows, 1));
    PERCL_TRY(create_workspace(model, rows, &runner->memory, &runner->work, error));
    memset(runner->work.inputs, 0, rows * model->encoder->inputs * sizeof(float));
    PERCL_TRY_ALLOCATE(&runner->memory, runner->engines, model->member_count, error);
    for (size_t m = 0; m < model->member_count; m++) {
        if (percl_is_first_of_view(model, m)) {
            PERCL_TRY(add_engine(runner, model, &model->members[m], error));
        }
    }
    return PERCL_OK;
}

static void stop_runner(device_runner *runner) {
    percl_arena_clear(&runner->memory);
}

static percl_status open_own_device(const percl_predictor *predictor, const percl_options *options,
                                    percl_error *error) {
    device_runner *runner = &predictor->prepared->runner;
    PERCL_TRY(percl_device_open(options, &runner->device, error));
    return start_runner(runner, predictor->model, SIZE_MAX, error);
}

/* The default device is opened by the first call that is large enough to need it. */
static percl_status run_on_own_device(const percl_predictor *predictor, const request *asked,
                                      percl_error *error) {
    struct percl_prepared *prepared = predictor->prepared;
    const device_runner *runner = &prepared->runner;
    percl_lock_take(prepared->lock);
    if (!runner->engines && !prepared->no_device) {
        prepared->no_device = open_own_device(predictor, NULL, NULL) != PERCL_OK;
    }
    const bool no_device = prepared->no_device;
    const percl_status status =
        no_device ? PERCL_OK : run_chunks(asked, &runner->work, NULL, runner, error);
    percl_lock_release(prepared->lock);
    return no_device ? run_on_host(prepared, asked, error) : status;
}

static percl_status run_on_callers_device(percl_device *device, const request *asked,
                                          percl_error *error) {
    PERCL_CLEARED_BY(stop_runner) device_runner runner = {.device = device};
    PERCL_TRY(start_runner(&runner, asked->model, asked->source.rows, error));
    return run_chunks(asked, &runner.work, NULL, &runner, error);
}

bool percl_predictor_names_device(const percl_predictor *predictor) {
    return predictor->prepared ? predictor->prepared->named : predictor->device->named;
}

/* Chooses between the host and a device, as "Where rows run" in docs/serving.md describes. */
static percl_status run(const percl_predictor *predictor, const request *asked,
                        percl_error *error) {
    struct percl_prepared *prepared = predictor->prepared;
    const size_t work_per_row = asked->visit ? percl_model_parameters(asked->model)
                                             : asked->model->members->network->parameters;
    const bool large = (double)asked->source.rows * (double)work_per_row >= DEVICE_WORK;
    const bool named = percl_predictor_names_device(predictor);
    /* Sparse rows read few of the weights, so sending all of them to a device would cost more. */
    if (!(large || named) || sparse_entries(asked)) {
        return run_on_host(prepared, asked, error);
    }
    const bool forked =
        prepared ? prepared->process != percl_process_id() : percl_forked_from_opencl();
    if (forked && !named) {
        return run_on_host(prepared, asked, error);
    }
    if (forked && prepared) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "a device does not survive a fork; name no device, and the predictor "
                          "works in a forked process too");
    }
    return prepared ? run_on_own_device(predictor, asked, error)
                    : run_on_callers_device(predictor->device, asked, error);
}

percl_status percl_predictor_visit(const percl_predictor *predictor, percl_row_source source,
                                   percl_visitor visit, void *context, percl_error *error) {
    const request asked = {predictor->model, source, .visit = visit, .context = context};
    return run(predictor, &asked, error);
}

/* The public calls */

static percl_status prepare(const percl_predictor *predictor, const percl_options *options,
                            percl_error *error) {
    struct percl_prepared *prepared = predictor->prepared;
    const percl_model *model = predictor->model;
    prepared->process = percl_process_id();
    prepared->lock = percl_lock_create();
    if (!prepared->lock) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    prepared->named = percl_options_name_device(options);
    if (prepared->named) {
        return open_own_device(predictor, options, error);
    }
    PERCL_TRY(pack_model(model, &prepared->memory, &prepared->packed, error));
    const size_t rows = percl_min(prepared->packed.block_rows, rows_for_values(model, RAW_VALUES));
    for (workspace *work = prepared->workspaces; work < prepared->workspaces + CALLERS; work++) {
        atomic_init(&work->taken, false);
        PERCL_TRY(
            create_host_workspace(model, &prepared->packed, rows, &prepared->memory, work, error));
    }
    return PERCL_OK;
}

percl_status percl_predictor_open(const percl_model *model, const percl_options *options,
                                  percl_predictor **predictor, percl_error *error) {
    if (!model || !predictor) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_predictor_open was given NULL");
    }
    percl_predictor *made = *predictor = percl_allocate(1, sizeof *made);
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *made = (percl_predictor){model, .prepared = percl_allocate(1, sizeof *made->prepared)};
    const percl_status status =
        made->prepared ? prepare(made, options, error) : PERCL_OUT_OF_MEMORY(error);
    if (status != PERCL_OK) {
        percl_predictor_close(made);
        *predictor = NULL;
    }
    return status;
}

void percl_predictor_close(percl_predictor *predictor) {
    struct percl_prepared *prepared = predictor ? predictor->prepared : NULL;
    if (prepared) {
        /* In a forked process the driver's threads are gone, so a call to it might never return. */
        if (prepared->process == percl_process_id()) {
            stop_runner(&prepared->runner);
            percl_device_close(prepared->runner.device);
            percl_lock_free(prepared->lock);
        }
        percl_arena_clear(&prepared->memory);
    }
    free(prepared);
    free(predictor);
}

percl_status percl_check_finite(const percl_prediction *prediction, size_t row,
                                percl_error *error) {
    for (size_t m = 0; m < prediction->members; m++) {
        if (!percl_all_finite(prediction->z + m * prediction->stride, prediction->head.outputs) ||
            !isfinite((float)prediction->mean[0])) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "the network's output overflows on row %zu; look there for a value "
                              "far outside the range of the training rows",
                              row + 1);
        }
    }
    return PERCL_OK;
}

/* The caller's arrays, either of which may be NULL. They hold doubles or floats. */
typedef struct {
    void *predictions, *probabilities;
    bool doubles;
    const percl_model *model;
    const percl_data *data;
    const percl_raw_rows *raw;
} results;

static void store(void *array, bool doubles, size_t index, double value) {
    if (doubles) {
        ((double *)array)[index] = value;
    } else {
        ((float *)array)[index] = (float)value;
    }
}

static percl_status write_row(void *context, size_t row, percl_prediction *prediction,
                              percl_error *error) {
    const results *to = context;
    const percl_target *scaling = to->model->encoder->targets;
    const size_t targets = to->predictions ? to->model->info.targets : 0;
    const size_t scores = to->probabilities ? percl_head_scores(&prediction->head) : 0;
    PERCL_TRY(percl_check_finite(prediction, row, error));
    double exposure = 1;
    if (to->model->info.exposure && to->raw) {
        PERCL_TRY(percl_raw_exposure(to->raw, row, &exposure, error));
    } else if (to->model->info.exposure) {
        exposure = percl_exposure_of(to->data, row);
    }
    for (size_t j = 0; j < targets; j++) {
        store(to->predictions, to->doubles, row * targets + j,
              percl_expose(percl_prediction_answer(prediction, scaling, j), exposure));
    }
    for (size_t j = 0; j < scores; j++) {
        store(to->probabilities, to->doubles, row * scores + j,
              percl_prediction_score(prediction, scaling, j));
    }
    return PERCL_OK;
}

/* Predicts either a data set or raw rows. `call` names the public function, for a message. */
static percl_status predict(const percl_predictor *predictor, const percl_data *data,
                            const percl_raw_rows *raw, results to, const char *call,
                            percl_error *error) {
    if (!percl_predictor_is_usable(predictor) || !(data || raw)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "%s was given NULL", call);
    }
    const percl_model *model = to.model = predictor->model;
    to.data = data;
    to.raw = raw;
    if (to.probabilities && model->info.task == PERCL_TASK_REGRESSION && !model->info.quantiles) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a regression model has no probabilities; ask only for predictions");
    }
    const percl_row_source source = {raw ? raw->rows : data->info.rows, .data = data};
    return run(predictor, &(request){model, source, raw, write_row, .context = &to}, error);
}

percl_status percl_predictor_predict(const percl_predictor *predictor, const double *numbers,
                                     const char *const *texts, size_t rows, double *predictions,
                                     double *probabilities, percl_error *error) {
    if (!predictor || !(numbers || texts)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_predictor_predict was given NULL");
    }
    const percl_raw_rows raw = percl_raw_rows_of(predictor->model, numbers, texts, rows);
    return predict(predictor, NULL, &raw, (results){predictions, probabilities, .doubles = true},
                   __func__, error);
}

percl_status percl_predictor_predict_data(const percl_predictor *predictor, const percl_data *data,
                                          double *predictions, double *probabilities,
                                          percl_error *error) {
    return predict(predictor, data, NULL, (results){predictions, probabilities, .doubles = true},
                   __func__, error);
}

percl_status percl_predict(percl_device *device, const percl_model *model, const percl_data *data,
                           float *predictions, float *probabilities, percl_error *error) {
    return predict(&(percl_predictor){model, .device = device}, data, NULL,
                   (results){predictions, probabilities, .doubles = false}, __func__, error);
}

percl_status percl_predict_f64(percl_device *device, const percl_model *model,
                               const percl_data *data, double *predictions, double *probabilities,
                               percl_error *error) {
    return predict(&(percl_predictor){model, .device = device}, data, NULL,
                   (results){predictions, probabilities, .doubles = true}, __func__, error);
}

static percl_status embed(const percl_predictor *predictor, const percl_data *data, size_t layer,
                          float *outputs, const char *call, percl_error *error) {
    if (!percl_predictor_is_usable(predictor) || !data || !outputs) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "%s was given NULL", call);
    }
    const percl_model *model = predictor->model;
    const size_t hidden = model->info.layers - 1;
    if (hidden == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model has no hidden layer to embed with; train one that has");
    }
    if (layer < 1 || layer > hidden) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model has no hidden layer %zu; choose from 1 to %zu", layer, hidden);
    }
    request asked = {model,
                     {data->info.rows, .data = data},
                     .operations = percl_layer_output(model->members->network, layer - 1)};
    asked.outputs = outputs;
    return run(predictor, &asked, error);
}

percl_status percl_predictor_embed(const percl_predictor *predictor, const percl_data *data,
                                   size_t layer, float *outputs, percl_error *error) {
    return embed(predictor, data, layer, outputs, __func__, error);
}

percl_status percl_embed(percl_device *device, const percl_model *model, const percl_data *data,
                         size_t layer, float *outputs, percl_error *error) {
    return embed(&(percl_predictor){model, .device = device}, data, layer, outputs, __func__,
                 error);
}
