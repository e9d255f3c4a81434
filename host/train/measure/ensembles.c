#include "train/measure/ensembles.h"

#include "base/error.h"
#include "base/sizes.h"

/* One call of the engine returns at most this many z, unless a single row has more. */
enum { MAX_VALUES = 1 << 22 };

/* A place in the list of ensembles. */
typedef struct {
    const percl_ensemble *ensemble;
    size_t rows_done;
} cursor;

typedef struct {
    percl_engine *engine;
    size_t outputs;
    float *z; /* for each ensemble in a call, [members, rows, outputs] */
    size_t capacity;
    percl_query *queries; /* one for each member of those ensembles */
} workspace;

/* Writes queries for as many of the next rows as fit, and returns how many it wrote. */
static size_t write_queries(const workspace *work, cursor *at, const percl_ensemble *end) {
    size_t count = 0;
    for (size_t used = 0; at->ensemble < end; *at = (cursor){at->ensemble + 1, 0}) {
        const percl_range members = at->ensemble->members, all = at->ensemble->rows;
        const size_t room = (work->capacity - used) / work->outputs / members.count;
        const percl_range rows = {all.first + at->rows_done,
                                  percl_min(all.count - at->rows_done, room)};
        for (size_t m = members.first; rows.count > 0 && m < members.first + members.count; m++) {
            const size_t layers = work->engine->plan->models[m].network->layer_count;
            work->queries[count++] = (percl_query){m, rows, layers, work->z + used};
            used += rows.count * work->outputs;
        }
        at->rows_done += rows.count;
        if (at->rows_done < all.count) {
            break;
        }
    }
    return count;
}

percl_status percl_visit_outputs(percl_head head, size_t members, percl_range rows, const float *z,
                                 percl_visitor visit, void *context, percl_error *error) {
    double *mean = percl_allocate(head.outputs + percl_max(head.outputs, members), sizeof *mean);
    if (!mean) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_prediction prediction = {
        head, members, z, rows.count * head.outputs, mean, mean + head.outputs};
    percl_status status = PERCL_OK;
    for (size_t i = 0; status == PERCL_OK && i < rows.count; i++) {
        prediction.z = z + i * head.outputs;
        percl_prediction_average(&prediction);
        status = visit(context, rows.first + i, &prediction, error);
    }
    free(mean);
    return status;
}

/* `ensemble` is where write_queries started. */
static percl_status visit_answers(const workspace *work, const percl_ensemble *ensemble,
                                  size_t count, percl_visitor visit, percl_error *error) {
    for (const percl_query *query = work->queries; query < work->queries + count; ensemble++) {
        if (ensemble->rows.count == 0) {
            continue;
        }
        const percl_network *network = work->engine->plan->models[query->model].network;
        PERCL_TRY(percl_visit_outputs(percl_head_of(network, ensemble->task),
                                      ensemble->members.count, query->rows, query->values, visit,
                                      ensemble->context, error));
        query += ensemble->members.count;
    }
    return PERCL_OK;
}

percl_status percl_visit_predictions(percl_engine *engine, const percl_ensemble *ensembles,
                                     size_t count, percl_visitor visit, percl_error *error) {
    workspace work = {engine, .outputs = engine->plan->models->network->outputs};
    size_t queries = 0, most_members = 0, values = 0;
    for (const percl_ensemble *e = ensembles; e < ensembles + count; e++) {
        queries += e->members.count;
        most_members = percl_max(most_members, e->members.count);
        values = percl_plus(values, percl_times(e->members.count * work.outputs, e->rows.count));
    }
    work.capacity = percl_max(percl_min(values, MAX_VALUES), most_members * work.outputs);
    work.z = percl_allocate(work.capacity, sizeof *work.z);
    work.queries = percl_allocate(queries, sizeof *work.queries);
    percl_status status = work.z && work.queries ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    for (cursor at = {ensembles, 0}; status == PERCL_OK && at.ensemble < ensembles + count;) {
        const percl_ensemble *first = at.ensemble;
        const size_t asked = write_queries(&work, &at, ensembles + count);
        status = asked ? engine->ops->outputs(engine, work.queries, asked, error) : PERCL_OK;
        if (status == PERCL_OK) {
            status = visit_answers(&work, first, asked, visit, error);
        }
    }
    free(work.z);
    free(work.queries);
    return status;
}
