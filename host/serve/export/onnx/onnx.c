/* A model as an ONNX graph: its preprocessing, each member's operations, and their weighted mean.
 * To add a kind of operation, write its function `STEM_nodes`, where STEM is from its row of
 * PERCL_OPERATIONS. */
#include "base/json.h"
#include "base/text.h"
#include "serve/export/onnx/inputs.h"

#include <math.h>
#include <string.h>

#define FORMULA_OF(constant, name, formula) [constant] = (formula),
static const char *const formulas[PERCL_ACTIVATION_KINDS] = {[PERCL_STEP] = "z 0 GreaterOrEqual",
                                                             PERCL_ACTIVATIONS(FORMULA_OF)};

/* Works through the activation's formula, which is in postfix, with a stack of values. */
static const char *activate(percl_graph *graph, percl_activation activation, const char *z) {
    const char *stack[8] = {NULL};
    size_t depth = 0;
    for (const char *at = formulas[activation]; *at; at += strspn(at, " ")) {
        char word[24];
        at += percl_format(word, sizeof word, "%.*s", (int)strcspn(at, " "), at);
        const bool compares = strcmp(word, "GreaterOrEqual") == 0;
        double number = 0;
        if (strcmp(word, "z") == 0) {
            stack[depth++] = z;
        } else if (percl_parse_double(word, &number)) {
            stack[depth++] = scalar(graph, (float)number);
        } else if (depth >= 2 && (compares || strstr("Add Sub Mul Div", word))) {
            const char *result = binary(graph, word, stack[depth - 2], stack[depth - 1]);
            stack[--depth - 1] = compares ? cast(graph, result, PERCL_ONNX_FLOAT) : result;
        } else if (depth >= 1) {
            stack[depth - 1] = unary(graph, word, stack[depth - 1]);
        }
    }
    return stack[0];
}

/* Adds the nodes of one operation, and gives its result before the activation. `x` has the names of
 * its inputs, and `parameters` are one member's. */
typedef const char *node_writer(percl_graph *graph, const percl_operation *op,
                                const float *parameters, const char *const *x);

static const char *tensor_of(percl_graph *graph, const float *parameters,
                             const percl_tensor *tensor) {
    return percl_graph_tensor(graph, parameters + tensor->offset, tensor->rank, tensor->shape);
}

static const char *dense_nodes(percl_graph *graph, const percl_operation *op,
                               const float *parameters, const char *const *x) {
    const char *weight = tensor_of(graph, parameters, &op->tensors[DENSE_WEIGHT]);
    const char *bias = tensor_of(graph, parameters, &op->tensors[DENSE_BIAS]);
    const char *z = percl_graph_node(graph, "Gemm", x[0], weight, bias);
    percl_graph_attribute(graph, "transB", 1);
    return z;
}

static const char *columns_of(percl_graph *graph, const char *x, size_t first, size_t count) {
    const char *starts =
        percl_graph_vector(graph, PERCL_ONNX_INT64, (int64_t[]){0, (int64_t)first}, 2);
    const char *ends = percl_graph_vector(graph, PERCL_ONNX_INT64,
                                          (int64_t[]){INT64_MAX, (int64_t)(first + count)}, 2);
    return percl_graph_node(graph, "Slice", x, starts, ends);
}

/* The rows lie along the last axis, so that each number needs one matrix product for all of them.
 * Whole turns are dropped before the angle is formed, which would round them into an error. */
static const char *periodic(percl_graph *graph, const percl_operation *op, const float *parameters,
                            const char *x) {
    const percl_tensor *tensors = op->tensors, *bias = &tensors[PERIODIC_BIAS];
    const size_t numbers = bias->shape[0], by_wave[] = {numbers, EMBEDDING_TERMS, 1};
    const char *frequency =
        percl_graph_tensor(graph, parameters + tensors[PERIODIC_FREQUENCY].offset, 3, by_wave);
    const char *phase =
        percl_graph_tensor(graph, parameters + tensors[PERIODIC_PHASE].offset, 3, by_wave);
    const char *weight = tensor_of(graph, parameters, &tensors[PERIODIC_WEIGHT]);

    const char *u = unary(graph, "Transpose", columns_of(graph, x, 0, numbers));
    u = binary(graph, "Unsqueeze", u, integer(graph, 1));
    const char *turns = binary(graph, "Mul", u, frequency); /* [numbers, waves, rows] */
    turns = binary(graph, "Sub", turns, unary(graph, "Round", turns));
    const char *angle = with_number(graph, "Mul", turns, (float)(2 * M_PI));
    const char *waves = unary(graph, "Cos", binary(graph, "Add", angle, phase));
    const char *values = unary(graph, "Flatten", binary(graph, "MatMul", weight, waves));
    percl_graph_attribute(graph, "axis", 2); /* [numbers * values, rows] */
    return with(graph, "Add", unary(graph, "Transpose", values), parameters + bias->offset,
                bias->count);
}

static const char *embedding_nodes(percl_graph *graph, const percl_operation *op,
                                   const float *parameters, const char *const *x) {
    const char *parts[3], *passed_on = x[0];
    size_t count = 0;
    if (op->numbers > 0) {
        parts[count++] = periodic(graph, op, parameters, x[0]);
    }
    if (op->lookups > 0) {
        const char *table = tensor_of(graph, parameters, &op->tensors[op->tensor_count - 1]);
        const char *indices =
            cast(graph, columns_of(graph, x[0], op->numbers, op->lookups), PERCL_ONNX_INT64);
        parts[count++] = unary(graph, "Flatten", binary(graph, "Gather", table, indices));
        float *kept = percl_graph_allocate(graph, op->inputs, sizeof *kept);
        for (size_t i = 0; kept && i < op->inputs; i++) {
            kept[i] = i < op->numbers || i >= op->numbers + op->lookups ? 1.0F : 0.0F;
        }
        passed_on = with(graph, "Mul", x[0], kept, op->inputs);
    }
    parts[count++] = passed_on;
    const char *all = percl_graph_node_of(graph, "Concat", parts, count);
    percl_graph_attribute(graph, "axis", 1);
    return all;
}

/* A corner of the cells around the points, as far as the inputs so far decide it. Each value is
 * [rows, levels]. */
typedef struct {
    const char *weight, *sum, *hash;
} grid_corner;

static const char *join(percl_graph *graph, const char *operation, const char *so_far,
                        const char *next) {
    return so_far ? binary(graph, operation, so_far, next) : next;
}

/* Splits each of the first 2^d corners into one below the points along input d, and one above. A
 * level's entry is `sum` plus `hash`, so its stride is 0 in the one that it does not use. */
static void split_corners(percl_graph *graph, const percl_operation *op, const char *x, size_t d,
                          grid_corner *corners) {
    const size_t levels = op->level_count;
    float cells[GRID_MOST_LEVELS], last[GRID_MOST_LEVELS];
    int64_t strides[2][GRID_MOST_LEVELS] = {{0}};
    for (size_t l = 0; l < levels; l++) {
        cells[l] = (float)op->levels[l].cells;
        last[l] = cells[l] - 1;
        strides[op->levels[l].hashed][l] = op->levels[l].stride[d];
    }
    const char *inside = column_of(graph, x, d);
    inside = with_number(graph, "Min", with_number(graph, "Max", inside, 0), 1);
    const char *position = with(graph, "Mul", inside, cells, levels);
    const char *cell = with(graph, "Min", unary(graph, "Floor", position), last, levels);
    const char *share = binary(graph, "Sub", position, cell);
    for (size_t above = 2; above-- > 0;) {
        const char *weight = above ? share : binary(graph, "Sub", scalar(graph, 1), share);
        const char *side =
            cast(graph, above ? with_number(graph, "Add", cell, 1) : cell, PERCL_ONNX_INT64);
        const char *terms[2] = {NULL};
        /* The finest level is the last, so it is hashed if any is. */
        for (size_t hashed = 0; hashed <= op->levels[levels - 1].hashed; hashed++) {
            terms[hashed] =
                binary(graph, "Mul", side,
                       percl_graph_vector(graph, PERCL_ONNX_INT64, strides[hashed], levels));
        }
        for (size_t c = 0; c < (size_t)1 << d; c++) {
            corners[c | above << d] =
                (grid_corner){join(graph, "Mul", corners[c].weight, weight),
                              join(graph, "Add", corners[c].sum, terms[0]),
                              join(graph, "BitwiseXor", corners[c].hash, terms[1])};
        }
    }
}

static const char *grid_nodes(percl_graph *graph, const percl_operation *op,
                              const float *parameters, const char *const *x) {
    grid_corner corners[1 << GRID_MOST_INPUTS] = {0};
    for (size_t d = 0; d < op->numbers; d++) {
        split_corners(graph, op, x[0], d, corners);
    }
    int64_t starts[GRID_MOST_LEVELS];
    for (size_t l = 0; l < op->level_count; l++) {
        starts[l] = op->levels[l].first;
    }
    const char *first = percl_graph_vector(graph, PERCL_ONNX_INT64, starts, op->level_count);
    const char *table = percl_graph_tensor(graph, parameters + op->tensors->offset, 2,
                                           (size_t[]){op->entries, GRID_VALUES});
    const char *values = NULL; /* [rows, levels, GRID_VALUES] */
    for (size_t c = 0; c < (size_t)1 << op->numbers; c++) {
        const char *entry = binary(graph, "Add", corners[c].sum, first);
        if (corners[c].hash) {
            const char *size = integer(graph, op->levels[op->level_count - 1].entries);
            entry = binary(graph, "Add", entry, binary(graph, "Mod", corners[c].hash, size));
        }
        const char *weight = binary(graph, "Unsqueeze", corners[c].weight, integer(graph, 2));
        values = join(graph, "Add", values,
                      binary(graph, "Mul", binary(graph, "Gather", table, entry), weight));
    }
    values = unary(graph, "Flatten", values);
    const size_t others = op->inputs - op->numbers;
    return others
               ? along_rows(graph, "Concat", values, columns_of(graph, x[0], op->numbers, others))
               : values;
}

static const char *add_nodes(percl_graph *graph, const percl_operation *op, const float *parameters,
                             const char *const *x) {
    (void)op, (void)parameters;
    return binary(graph, "Add", x[0], x[1]);
}

/* LayerNormalization itself would need operator set 17. */
static const char *layer_norm_nodes(percl_graph *graph, const percl_operation *op,
                                    const float *parameters, const char *const *x) {
    const char *sum = binary(graph, "ReduceSum", x[0], integer(graph, 1));
    const char *centred =
        binary(graph, "Sub", x[0], with_number(graph, "Div", sum, (float)op->outputs));
    const char *squares =
        binary(graph, "ReduceSum", binary(graph, "Mul", centred, centred), integer(graph, 1));
    const char *variance = with_number(graph, "Div", squares, (float)op->outputs);
    const char *deviation = unary(graph, "Sqrt", with_number(graph, "Add", variance, NORM_EPSILON));
    const char *scaled = binary(graph, "Mul", binary(graph, "Div", centred, deviation),
                                tensor_of(graph, parameters, &op->tensors[NORM_WEIGHT]));
    return binary(graph, "Add", scaled, tensor_of(graph, parameters, &op->tensors[NORM_BIAS]));
}

/* The table of operations. */
#define NODES_OF(constant, stem) [constant] = stem##_nodes,
static node_writer *const nodes_of_kind[] = {PERCL_OPERATIONS(NODES_OF)};

static const char *shares_of_positive(percl_graph *graph, percl_activation link, const char *z) {
    const char *largest = along_rows(graph, "Hardmax", z, NULL);
    const char *shares = unary(graph, "Relu", activate(graph, link, z));
    const char *total = binary(graph, "ReduceSum", shares, integer(graph, 1));
    const char *any = with_number(graph, "Greater", total, 0);
    return percl_graph_node(graph, "Where", any, binary(graph, "Div", shares, total), largest);
}

static const char *apply_head(percl_graph *graph, const percl_head *head, const char *z) {
    switch (head->distribution) {
    case PERCL_SHARES_OF_EXP:
        return along_rows(graph, "Softmax", z, NULL);
    case PERCL_SHARES_OF_SIGMOID:
        /* The softmax of the sigmoids' logarithms scales them to a sum of 1, however small. */
        z = unary(graph, "Neg", unary(graph, "Softplus", unary(graph, "Neg", z)));
        return along_rows(graph, "Softmax", z, NULL);
    case PERCL_SHARES_OF_POSITIVE:
        return shares_of_positive(graph, head->link, z);
    case PERCL_ALL_TO_LARGEST:
        return along_rows(graph, "Hardmax", z, NULL);
    case PERCL_NO_DISTRIBUTION:
        break;
    }
    return head->exponential ? unary(graph, "Exp", z) : activate(graph, head->link, z);
}

/* What a member takes of the encoded rows. */
static const char *view_of(percl_graph *graph, const percl_model *model, const percl_member *member,
                           const char *rows) {
    if (percl_takes_whole_rows(model, member)) {
        return rows;
    }
    const char *parts[PERCL_SECTIONS];
    size_t count = 0, first = 0;
    for (percl_section section = 0; section < PERCL_SECTIONS; section++) {
        const size_t width = model->encoder->sections[section];
        if (width > 0 && percl_view_has(member->view, section)) {
            parts[count++] = columns_of(graph, rows, first, width);
        }
        first += width;
    }
    const char *view = percl_graph_node_of(graph, "Concat", parts, count);
    percl_graph_attribute(graph, "axis", 1);
    return view;
}

static const char *run_member(percl_graph *graph, const percl_export *from, size_t member,
                              const char *rows) {
    const percl_network *network = from->model->members[member].network;
    const float *parameters = from->model->members[member].parameters;
    const char *buffers[PERCL_MAX_OPERATIONS + 1] = {
        view_of(graph, from->model, &from->model->members[member], rows)};
    for (size_t o = 0; o < network->operation_count; o++) {
        const percl_operation *op = &network->operations[o];
        const char *const x[] = {buffers[op->input[0]], buffers[op->input[1]]};
        const char *z = nodes_of_kind[op->kind](graph, op, parameters, x);
        buffers[o + 1] = activate(graph, op->activation, z);
    }
    return apply_head(graph, &from->head, buffers[network->operation_count]);
}

/* From the network's scale to the targets' units. Quantiles all belong to the one target. */
static const char *rescale(percl_graph *graph, const percl_export *from, const char *y) {
    const size_t count = from->model->info.targets;
    float *spreads = percl_graph_allocate(graph, count, sizeof *spreads);
    float *centers = percl_graph_allocate(graph, count, sizeof *centers);
    double *origins = percl_graph_allocate(graph, count, sizeof *origins);
    for (size_t t = 0; spreads && centers && origins && t < count; t++) {
        spreads[t] = from->model->encoder->targets[t].spread;
        centers[t] = from->model->encoder->targets[t].center;
        origins[t] = from->model->encoder->targets[t].origin;
    }
    y = with(graph, "Add", with(graph, "Mul", y, spreads, count), centers, count);
    return from->double_outputs
               ? binary(graph, "Add", cast(graph, y, PERCL_ONNX_DOUBLE),
                        percl_graph_vector(graph, PERCL_ONNX_DOUBLE, origins, count))
               : y;
}

/* The members' weighted mean, clipped or sorted as the head says: [rows, the export's outputs]. */
static const char *predict(percl_graph *graph, const percl_export *from, const char *x) {
    const size_t members = from->model->member_count;
    const double *weights = from->model->weights;
    const char *y = NULL;
    for (size_t member = 0; member < members; member++) {
        const char *own = run_member(graph, from, member, x);
        y = join(graph, "Add", y,
                 weights ? with_number(graph, "Mul", own, (float)weights[member]) : own);
    }
    if (members > 1 && !weights) {
        y = with_number(graph, "Div", y, (float)members);
    }
    if (from->head.clipped) {
        y = with_number(graph, "Min", with_number(graph, "Max", y, 0), 1);
    }
    if (from->head.sorted) {
        y = binary(graph, "TopK", y, integer(graph, (int64_t)from->outputs));
        percl_graph_attribute(graph, "largest", 0);
        percl_graph_spare_output(graph);
    }
    if (from->head.second_class) {
        y = along_rows(graph, "Concat", binary(graph, "Sub", scalar(graph, 1), y), y);
    }
    return y;
}

static void add_outputs(percl_graph *graph, const percl_export *from, const char *y) {
    const percl_head *head = &from->head;
    const percl_onnx_type type = from->double_outputs ? PERCL_ONNX_DOUBLE : PERCL_ONNX_FLOAT;
    y = head->rescaled ? rescale(graph, from, y) : y;
    if (head->sorted) {
        const char *median = column_of(graph, y, head->median);
        percl_graph_output(graph, "predictions", median, type, 1);
    }
    const char *name = head->sorted     ? "quantiles"
                       : head->rescaled ? "predictions"
                                        : "probabilities";
    percl_graph_output(graph, name, y, type, from->outputs);
    if (head->threshold > 0) {
        const char *second = with_number(graph, head->positive ? "GreaterOrEqual" : "Less",
                                         column_of(graph, y, head->positive), head->threshold);
        /* A row that could not be read has no class. */
        const char *index = choose(graph, unary(graph, "IsNaN", column_of(graph, y, 0)),
                                   integer(graph, -1), cast(graph, second, PERCL_ONNX_INT64));
        percl_graph_output(graph, "classes", index, PERCL_ONNX_INT64, 1);
    }
}

/* Adds a JSON list to the metadata. */
static void note_names(percl_graph *graph, const char *key, const char *const *names,
                       size_t count) {
    json_t *list = json_array();
    bool failed = false;
    for (size_t i = 0; !failed && i < count; i++) {
        failed = json_array_append_new(list, names[i] ? json_string(names[i]) : json_null()) != 0;
    }
    char *text = failed ? NULL : percl_json_text(list, JSON_COMPACT);
    percl_graph_note(graph, key, text);
    free(text);
    json_decref(list);
}

percl_status percl_write_onnx(const percl_export *from, const char *path, percl_error *error) {
    percl_graph *graph = percl_graph_create(from->memory);
    if (!graph) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    note_names(graph, "features", from->input_names, from->model->info.columns);
    note_names(graph, "outputs", (const char *const *)from->output_names.items, from->outputs);
    percl_row_terms terms = {0};
    const char *y = predict(graph, from, percl_onnx_inputs(graph, from, &terms));
    /* A rate has no centre, so it may be multiplied before it is rescaled. */
    y = terms.exposure ? binary(graph, "Mul", y, terms.exposure) : y;
    add_outputs(graph, from, terms.faults ? binary(graph, "Add", y, terms.faults) : y);
    return percl_graph_finish(graph, path, error);
}
