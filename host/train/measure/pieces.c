#include "train/measure/pieces.h"

/* One call of the engine returns at most this many z, unless a single row has more. */
enum { MAX_VALUES = 1 << 22 };

percl_status percl_known_rows_create(percl_arena *arena, const percl_data *data, size_t rows,
                                     percl_known_rows *known, percl_error *error) {
    const size_t values = percl_times(rows, data->info.targets);
    *known = (percl_known_rows){.data = data};
    PERCL_TRY_ALLOCATE(arena, known->list, rows, error);
    PERCL_TRY_ALLOCATE(arena, known->targets, values, error);
    if (data->info.task == PERCL_TASK_REGRESSION) {
        PERCL_TRY_ALLOCATE(arena, known->truths, values, error);
    }
    return PERCL_OK;
}

percl_status percl_known_rows_encode(const percl_known_rows *known, percl_range rows,
                                     const percl_encoder *encoder, percl_error *error) {
    const size_t at = rows.first * known->data->info.targets;
    return percl_encode_targets(
        encoder, known->data, (percl_rows){known->list, rows.first, rows.count},
        known->targets + at, known->truths ? known->truths + at : NULL, error);
}

/* Visits some of a piece's rows, whose last z are at hand as [members, rows.count, outputs]. */
static percl_status visit_outputs(const percl_engine *engine, percl_piece *piece, percl_range rows,
                                  const float *z, percl_visitor visit, percl_error *error) {
    const percl_model *model = piece->predictor.model;
    const percl_head head = model
                                ? percl_model_head(model)
                                : percl_head_of(engine->plan->models[piece->members.first].network,
                                                piece->encoder->schema.task);
    const size_t members = percl_piece_members(piece);
    const double *weights = piece->z_members ? piece->z_weights : model ? model->weights : NULL;
    PERCL_SCRATCH(scratch);
    double *mean = NULL;
    PERCL_TRY_ALLOCATE(&scratch, mean, head.outputs + percl_max(head.outputs, members), error);
    percl_prediction prediction = {
        head, members, z, rows.count * head.outputs, mean, mean + head.outputs, weights};
    for (size_t i = 0; i < rows.count; i++) {
        prediction.z = z + i * head.outputs;
        percl_prediction_average(&prediction);
        PERCL_TRY(visit(piece, rows.first + i, &prediction, error));
    }
    return PERCL_OK;
}

/* Each call of an engine has a cost, so one call answers for as many pieces as fit into `z`. */
typedef struct {
    percl_engine *engine;
    percl_piece *next, *end;
    size_t rows_done; /* of the next piece */
    size_t outputs, capacity;
    float *z;             /* [capacity]: for each piece in a call, [members, rows, outputs] */
    percl_query *queries; /* one for each member of those pieces */
} batcher;

/* Writes queries for as many of the next rows as fit, and returns how many it wrote. */
static size_t write_queries(batcher *self) {
    size_t count = 0;
    for (size_t used = 0; self->next < self->end; self->next++, self->rows_done = 0) {
        const percl_range members = self->next->members, all = self->next->rows;
        const size_t room = (self->capacity - used) / self->outputs / members.count;
        const percl_range rows = {all.first + self->rows_done,
                                  percl_min(all.count - self->rows_done, room)};
        for (size_t m = members.first; rows.count > 0 && m < members.first + members.count; m++) {
            const size_t layers = self->engine->plan->models[m].network->operation_count;
            self->queries[count++] = (percl_query){m, rows, layers, self->z + used};
            used += rows.count * self->outputs;
        }
        self->rows_done += rows.count;
        if (self->rows_done < all.count) {
            break;
        }
    }
    return count;
}

static percl_status visit_next_batch(batcher *self, percl_visitor visit, percl_error *error) {
    percl_piece *piece = self->next;
    const size_t count = write_queries(self);
    PERCL_TRY(count ? self->engine->ops->outputs(self->engine, self->queries, count, error)
                    : PERCL_OK);
    for (const percl_query *query = self->queries; query < self->queries + count; piece++) {
        if (piece->rows.count > 0) {
            const percl_range rows = {query->rows.first - piece->rows.first, query->rows.count};
            PERCL_TRY(visit_outputs(self->engine, piece, rows, query->values, visit, error));
            query += piece->members.count;
        }
    }
    return PERCL_OK;
}

static percl_status ask_engine(percl_engine *engine, percl_piece *pieces, size_t count,
                               percl_visitor visit, percl_error *error) {
    batcher self = {engine, pieces, pieces + count,
                    .outputs = engine->plan->models->network->outputs};
    size_t queries = 0, most_members = 0, values = 0;
    for (const percl_piece *piece = pieces; piece < self.end; piece++) {
        const size_t members = piece->members.count;
        queries += members;
        most_members = percl_max(most_members, members);
        values = percl_plus(values, percl_times(members * self.outputs, piece->rows.count));
    }
    self.capacity = percl_max(percl_min(values, MAX_VALUES), most_members * self.outputs);
    PERCL_SCRATCH(scratch);
    PERCL_TRY_ALLOCATE(&scratch, self.z, self.capacity, error);
    PERCL_TRY_ALLOCATE(&scratch, self.queries, queries, error);
    while (self.next < self.end) {
        PERCL_TRY(visit_next_batch(&self, visit, error));
    }
    return PERCL_OK;
}

percl_status percl_predict_pieces(percl_engine *engine, percl_piece *pieces, size_t count,
                                  percl_visitor visit, percl_error *error) {
    for (percl_piece *piece = pieces; piece < pieces + count; piece++) {
        const percl_range rows = piece->rows;
        if (piece->z) {
            PERCL_TRY(
                visit_outputs(engine, piece, (percl_range){0, rows.count}, piece->z, visit, error));
        } else if (!piece->predictor.model) {
            return ask_engine(engine, pieces, count, visit, error);
        } else if (rows.count > 0) {
            const percl_row_source source = {rows.count, piece->known->data,
                                             .list = piece->known->list + rows.first};
            PERCL_TRY(percl_predictor_visit(&piece->predictor, source, visit, piece, error));
        }
    }
    return PERCL_OK;
}
