/* What a user should know before trusting a job's results. */
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/encode/encoder.h"
#include "data/table/cell.h"
#include "data/table/numbers.h"
#include "train/job.h"
#include "train/measure/metrics.h"

#include <math.h>
#include <string.h>

enum { SAMPLED_ROWS = 2000, LEAST_TWINS = 3, MANY_PERCENT = 10 };

static percl_status notice(percl_job *job, const char *text, percl_error *error) {
    return percl_names_add(&job->notices, text) == PERCL_NOWHERE ? PERCL_OUT_OF_MEMORY(error)
                                                                 : PERCL_OK;
}

/* `values` has the size of `count` floats. */
static uint64_t hash_values(uint64_t hash, const void *values, size_t count) {
    for (size_t i = 0; i < count; i += 2) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)values + i * sizeof(float),
               i + 1 < count ? sizeof bits : sizeof(float));
        hash = (hash ^ hash >> 32 ^ bits) * 0x9E3779B97F4A7C15U;
    }
    return hash;
}

/* Hashes the first `inputs` inputs of a row, and its targets. */
static uint64_t hash_row(const percl_matrix *matrix, size_t inputs, size_t row) {
    const percl_span span =
        matrix->entries ? percl_span_at(matrix->features, row) : (percl_span){0};
    const uint64_t hash = matrix->entries
                              ? hash_values(1, matrix->entries + span.first, 2 * (size_t)span.count)
                              : hash_values(1, matrix->features + row * matrix->inputs, inputs);
    return hash_values(hash, matrix->targets + row * matrix->target_width, matrix->target_width);
}

typedef struct {
    uint64_t hash;
    size_t rows; /* of the sample, that have this hash and no twin so far */
} tally;

static int by_hash(const void *left, const void *right) {
    const uint64_t a = ((const tally *)left)->hash, b = ((const tally *)right)->hash;
    return (a > b) - (a < b);
}

/* Held-out rows, and the part of the job's matrix whose training rows they are compared with. */
typedef struct {
    const percl_matrix *matrix;
    percl_range rows;
    const percl_part *part;
} held_out;

/* The percentage of a sample of the rows that has a twin in training; 0 for a very few rows. */
static size_t twin_percentage(const percl_matrix *training, held_out some) {
    const size_t inputs = percl_main_width(some.part->encoder);
    const size_t sampled = percl_min(some.rows.count, SAMPLED_ROWS);
    tally sample[SAMPLED_ROWS];
    for (size_t i = 0; i < sampled; i++) {
        const size_t row = some.rows.first + percl_sampled_row(i, sampled, some.rows.count);
        sample[i] = (tally){hash_row(some.matrix, inputs, row), 1};
    }
    qsort(sample, sampled, sizeof *sample, by_hash);
    size_t distinct = 0, twins = 0;
    for (size_t i = 0; i < sampled; i++) {
        if (distinct > 0 && sample[distinct - 1].hash == sample[i].hash) {
            sample[distinct - 1].rows++;
        } else {
            sample[distinct++] = sample[i];
        }
    }
    const percl_range train = some.part->train;
    for (size_t row = train.first; distinct > 0 && row < train.first + train.count; row++) {
        /* A bag lies among the training rows. */
        if (some.matrix == training && row - some.rows.first < some.rows.count) {
            continue;
        }
        const tally key = {hash_row(training, inputs, row), 0};
        tally *found = bsearch(&key, sample, distinct, sizeof *sample, by_hash);
        if (found) {
            twins += found->rows;
            found->rows = 0;
        }
    }
    return twins < LEAST_TWINS ? 0 : (100 * twins + sampled / 2) / sampled;
}

static percl_status note_twins(percl_job *job, held_out some, const char *name, const char *remedy,
                               percl_error *error) {
    const size_t percentage = twin_percentage(&job->rows.matrix, some);
    char text[320];
    percl_format(text, sizeof text,
                 "about %zu%% of the %s rows have an exact twin among the training rows. If twins "
                 "are one case repeated, the score flatters the model; %s",
                 percentage, name, remedy);
    return percentage >= MANY_PERCENT ? notice(job, text, error) : PERCL_OK;
}

/* A twin is a training row with the same inputs and targets. The first fold or bag stands for all.
 */
static percl_status find_twins(percl_job *job, percl_error *error) {
    const percl_matrix *matrix = &job->rows.matrix, *test = &job->test_rows.matrix;
    const percl_part *kept = job->rows.parts;
    if (!job->data->keys.groups) {
        const held_out some = job->rows.part_count > 1
                                  ? (held_out){matrix, kept[1].held_out, &kept[1]}
                                  : (held_out){matrix, percl_validation_of(kept, 0), kept};
        PERCL_TRY(note_twins(job, some, "held-out", "remove them, or give --group COLUMN", error));
    }
    return job->test ? note_twins(job, (held_out){test, {0, test->rows}, kept}, "test",
                                  "test on other cases", error)
                     : PERCL_OK;
}

/* The model must fail on two measures, since class weights or a loss may rightly trade one for the
 * other. A deviance is enough, as it is the loss. Measures that do not apply to the task are NaN,
 * so their comparisons are false. */
static bool is_no_better(const percl_metrics *own) {
    const percl_metrics *guess = own->constant_guess;
    return (own->log_loss >= guess->log_loss && own->auc < 0.6) ||
           (isnan(own->deviance) ? own->rmse >= guess->rmse && own->mae >= guess->mae
                                 : own->deviance >= guess->deviance);
}

static bool is_in_printed_order(const percl_job *job) {
    const percl_measure by = job->request.rank_by;
    for (size_t i = 1; strcmp(job->info.ranked_on, "validation") == 0 && i < job->info.results;
         i++) {
        const percl_result *before = percl_job_result(job, i - 1), *next = percl_job_result(job, i);
        if (!next->diverged_epoch &&
            percl_cost(before->validation, by) > percl_cost(next->validation, by)) {
            return false;
        }
    }
    return true;
}

/* Looks among the first rows for two values that differ, but are equal in float32. */
static bool find_merged(const double *values, size_t rows) {
    double sorted[SAMPLED_ROWS];
    size_t count = 0;
    for (size_t row = 0; row < rows && count < SAMPLED_ROWS; row++) {
        sorted[count] = values[row];
        count += isnan(values[row]) ? 0U : 1U;
    }
    percl_sort_doubles(sorted, count);
    for (size_t i = 1; i < count; i++) {
        if (sorted[i - 1] != sorted[i] && (float)sorted[i - 1] == (float)sorted[i]) {
            return true;
        }
    }
    return false;
}

percl_status percl_note_merged_values(percl_job *job, percl_error *error) {
    const percl_data *data = job->data;
    const percl_encoder *encoder = job->rows.parts[0].encoder;
    const percl_schema *fitted = &encoder->schema;
    const bool unscaled = encoder->encoding.scale == PERCL_SCALE_NONE;
    for (size_t c = 0; c < data->schema.names.count; c++) {
        const percl_column *column = &data->schema.columns[c];
        const char *name = data->schema.names.items[c];
        const size_t own = column->wide ? percl_names_match(&fitted->names, name) : PERCL_NOWHERE;
        const bool used =
            column->role == PERCL_ROLE_NUMBER ||
            (column->role == PERCL_ROLE_TARGET && fitted->task == PERCL_TASK_REGRESSION);
        if (own == PERCL_NOWHERE || !used || fitted->columns[own].wide) {
            continue;
        }
        if ((unscaled ||
             percl_find_origin(data->exact[c], data->weights, data->info.rows, false) != 0) &&
            find_merged(data->exact[c], data->info.rows)) {
            char text[400];
            percl_format(text, sizeof text,
                         "distinct values of \"%s\" merged in float32, since "
                         "nothing centres them; subtract a constant from the column%s",
                         percl_quote(name).text, unscaled ? ", or give --scale standard" : "");
            PERCL_TRY(notice(job, text, error));
        }
    }
    return PERCL_OK;
}

static bool has_residual_connection(const percl_job *job) {
    bool found = false;
    for (size_t c = 0; c < job->candidates.count; c++) {
        found |= job->candidates.recipes[c].network->architecture.residual;
    }
    return found;
}

static bool normalises_too_few(const percl_job *job, const percl_result *result) {
    bool found = false;
    for (size_t layer = 0; layer < result->hidden_layers; layer++) {
        found |= result->hidden[layer] < 3;
    }
    return found && job->setup.settings.layer_norm;
}

/* Whether a grid had to clamp a training row. Scaling may round a value to just outside. */
static bool leaves_grid(const percl_job *job) {
    const percl_matrix *matrix = &job->rows.matrix;
    const percl_range train = job->rows.parts->train;
    const size_t numbers =
        job->setup.settings.embedding == PERCL_HASH_GRID ? job->setup.numbers : 0;
    bool found = false;
    for (size_t d = 0; d < numbers; d++) {
        for (size_t row = train.first; row < train.first + train.count; row++) {
            found |= fabsf(matrix->features[row * matrix->inputs + d] - 0.5F) > 0.5001F;
        }
    }
    return found;
}

/* A dense layer rounds its inputs to the precision, and a sine then magnifies their error. */
static bool rounds_coordinates(const percl_job *job) {
    const percl_operation *first = job->candidates.recipes->network->operations;
    return job->used_device && job->used_device->precision != PERCL_FLOAT32 && first->product &&
           (first->activation == PERCL_SINE || job->setup.settings.activation == PERCL_SINE);
}

/* A narrow precision gains nothing from the portable twin, so the user must learn that it ran. */
static percl_status note_portable(percl_job *job, percl_error *error) {
    const percl_device *device = job->used_device;
    if (!device || !device->id || device->precision == PERCL_FLOAT32 ||
        device->matrix_unit != PERCL_PORTABLE) {
        return PERCL_OK;
    }
    char cause[96] = "percl knows no instructions for it on this device", text[256];
    if (device->failed_unit != PERCL_PORTABLE) {
        percl_format(cause, sizeof cause, "the device's %s instructions failed their proof",
                     percl_matrix_forms[device->failed_unit].name);
    }
    percl_format(text, sizeof text,
                 "--precision %s ran in portable code, which is slower than float32, since %s",
                 device->info.precision, cause);
    return notice(job, text, error);
}

static percl_status note_gpu_failure(percl_job *job, percl_error *error) {
    char text[sizeof job->gpu_failure.message + 64];
    percl_format(text, sizeof text, "the job ran on the CPU, because the GPU failed a test: %s",
                 job->gpu_failure.message);
    return *job->gpu_failure.message ? notice(job, text, error) : PERCL_OK;
}

percl_status percl_note_doubts(percl_job *job, percl_error *error) {
    const percl_result *best = percl_job_result(job, 0);
    const percl_metrics *own = best->test               ? best->test
                               : best->cross_validation ? best->cross_validation
                                                        : best->validation;
    const percl_row_keys *keys = &job->data->keys;
    const bool sweep = job->info.results > 1,
               held_none_out = !best->validation && !best->cross_validation;
    const struct {
        bool applies;
        const char *text;
    } doubts[] = {
        {own && is_no_better(own), "on held-out rows the model is no better than a constant guess"},
        {job->flattered,
         "the validation rows also chose the epoch, so their score flatters the model; --folds and "
         "--test do not"},
        {!is_in_printed_order(job),
         "the models rank by their best epoch on all the validation rows. The scores shown leave "
         "each row out of that choice, so their order differs"},
        {sweep && strcmp(job->info.ranked_on, "training") == 0,
         "no rows were held out, so the ranking favours models that memorise; --validation or "
         "--folds holds some out"},
        {sweep && strcmp(job->info.ranked_on, "test") == 0,
         "the test rows chose the best model, so they flatter it; --validation or --folds keeps "
         "them out of the choice"},
        {job->shortened && job->request.preset != PERCL_PRESET_BEST,
         "--time-limit shortened the training; more time may give a better model"},
        {job->setup.settings.residual && !has_residual_connection(job),
         "--residual had no effect, since no hidden layer is as wide as its input; repeat a width, "
         "as in --hidden 64,64"},
        {normalises_too_few(job, best),
         "--layer-norm leaves little of a hidden layer that has under 3 units; widen the layer"},
        {leaves_grid(job),
         job->init ? "some rows lie beyond the grid of the model to start from, which takes them "
                     "to be at its edge; train without --init to cover them"
                   : "some rows lie beyond the grid, which takes them to be at its edge; scale "
                     "the numbers to [0, 1], as --scale unit does"},
        {rounds_coordinates(job),
         "--precision rounds the inputs of sines and Fourier features to 2 or 3 digits, which "
         "blurs fine detail; use float32, or --embedding grid"},
        {held_none_out && keys->groups,
         "no rows were held out, so --group only left its column out; add --validation or --folds"},
        {held_none_out && keys->times && !keys->groups,
         "no rows were held out, so --time had no effect; add --validation or --folds"},
    };
    for (size_t i = 0; i < sizeof doubts / sizeof *doubts; i++) {
        PERCL_TRY(doubts[i].applies ? notice(job, doubts[i].text, error) : PERCL_OK);
    }
    PERCL_TRY(note_portable(job, error));
    PERCL_TRY(note_gpu_failure(job, error));
    return find_twins(job, error);
}
