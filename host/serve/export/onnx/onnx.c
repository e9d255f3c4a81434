/* A model as an ONNX graph: its preprocessing, each member's layers, and their mean. */
#include "base/error.h"
#include "base/text.h"
#include "serve/export/export.h"
#include "serve/export/formula.h"
#include "serve/export/onnx/inputs.h"
#include "serve/export/onnx/shorthand.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *activate(percl_graph *graph, percl_activation activation, const char *z) {
    const percl_formula formula = percl_formula_of(activation);
    const char *values[PERCL_MAX_TERMS] = {0}, *result = z;
    for (size_t i = 0; i < formula.count; values[i++] = result) {
        const percl_term *term = &formula.terms[i];
        double number = 0;
        if (term->operands == 0) {
            const bool is_number = percl_parse_double(term->word, &number);
            result = is_number ? percl_graph_number(graph, (float)number) : z;
            continue;
        }
        result = binary(graph, term->word, values[term->left],
                        term->operands == 2 ? values[term->right] : NULL);
        if (strcmp(term->word, "GreaterOrEqual") == 0) {
            result = cast(graph, result, PERCL_ONNX_FLOAT);
        }
    }
    return result;
}

/* A layer's z, or an embedding's values of its numbers, from its inputs x and one member's
 * parameters. */
typedef const char *layer_writer(percl_graph *graph, const percl_operation *layer,
                                 const float *parameters, const char *x);

static const char *tensor_of(percl_graph *graph, const float *parameters,
                             const percl_tensor *tensor) {
    return percl_graph_tensor(graph, parameters + tensor->offset, tensor->rank, tensor->shape);
}

static const char *dense(percl_graph *graph, const percl_operation *layer, const float *parameters,
                         const char *x) {
    const char *weight = tensor_of(graph, parameters, &layer->tensors[DENSE_WEIGHT]);
    const char *bias = tensor_of(graph, parameters, &layer->tensors[DENSE_BIAS]);
    const char *z = percl_graph_node(graph, "Gemm", x, weight, bias);
    percl_graph_attribute(graph, "transB", 1);
    return z;
}

static const char *columns_of(percl_graph *graph, const char *x, size_t first, size_t count) {
    const char *starts = percl_graph_indices(graph, (int64_t[]){0, (int64_t)first}, 2);
    const char *ends =
        percl_graph_indices(graph, (int64_t[]){INT64_MAX, (int64_t)(first + count)}, 2);
    return percl_graph_node(graph, "Slice", x, starts, ends);
}

/* The rows lie along the last axis, so that each number needs one matrix product for all of them.
 * Whole turns are dropped before the angle is formed, which would round them into an error. */
static const char *periodic(percl_graph *graph, const percl_operation *layer,
                            const float *parameters, const char *x) {
    const percl_tensor *tensors = layer->tensors, *bias = &tensors[PERIODIC_BIAS];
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

#define WRITER_OF(constant, name, stem) [constant] = (stem),
static layer_writer *const number_writers[] = {PERCL_EMBEDDINGS(WRITER_OF)};

static const char *embedding(percl_graph *graph, const percl_operation *layer,
                             const float *parameters, const char *x) {
    const size_t numbers = layer->numbers;
    const char *parts[3];
    size_t count = 0;
    if (numbers > 0) {
        parts[count++] = number_writers[layer->kind](graph, layer, parameters, x);
    }
    if (layer->lookups > 0) {
        const char *table = tensor_of(graph, parameters, &layer->tensors[layer->tensor_count - 1]);
        const char *indices =
            cast(graph, columns_of(graph, x, numbers, layer->lookups), PERCL_ONNX_INT64);
        parts[count++] = unary(graph, "Flatten", binary(graph, "Gather", table, indices));
        float *kept = percl_graph_allocate(graph, layer->inputs, sizeof *kept);
        for (size_t i = 0; kept && i < layer->inputs; i++) {
            kept[i] = i < numbers || i >= numbers + layer->lookups ? 1.0F : 0.0F;
        }
        x = with(graph, "Mul", x, kept, layer->inputs);
    }
    parts[count++] = x;
    const char *all = percl_graph_node_of(graph, "Concat", parts, count);
    percl_graph_attribute(graph, "axis", 1);
    return all;
}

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

static const char *run_member(percl_graph *graph, const percl_export *from, size_t member,
                              const char *x) {
    const percl_network *network = from->model->network;
    const float *parameters = from->model->parameters + member * network->parameters;
    for (size_t l = 0; l < network->operation_count; l++) {
        const percl_operation *layer = &network->operations[l];
        const char *z =
            (layer->kind == PERCL_DENSE ? dense : embedding)(graph, layer, parameters, x);
        x = activate(graph, layer->activation, z);
    }
    return apply_head(graph, &from->head, x);
}

/* The members' mean, as the head finishes it: [rows, the export's outputs]. */
static const char *predict(percl_graph *graph, const percl_export *from, const char *x) {
    const size_t members = from->model->members;
    const char *y = run_member(graph, from, 0, x);
    for (size_t member = 1; member < members; member++) {
        y = binary(graph, "Add", y, run_member(graph, from, member, x));
    }
    if (members > 1) {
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
    if (from->head.rescaled) {
        y = with(graph, "Mul", y, from->target_spread, from->outputs);
        y = with(graph, "Add", y, from->target_center, from->outputs);
    }
    if (from->head.second_class) {
        y = along_rows(graph, "Concat", binary(graph, "Sub", percl_graph_number(graph, 1), y), y);
    }
    return y;
}

static void add_outputs(percl_graph *graph, const percl_export *from, const char *y) {
    const percl_head *head = &from->head;
    const percl_onnx_type type = from->target_origins ? PERCL_ONNX_DOUBLE : PERCL_ONNX_FLOAT;
    if (from->target_origins) {
        y = cast(graph, y, type);
        y = binary(graph, "Add", y,
                   percl_graph_doubles(graph, from->target_origins, from->outputs));
    }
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

static const char *feature_name(const percl_export *from, size_t index) {
    return from->spellings ? percl_input_name(from->model, index)
                           : percl_model_feature(from->model, index);
}

static const char *output_name(const percl_export *from, size_t index) {
    return from->output_names.items[index];
}

/* A JSON list, or NULL if there is no memory. */
static char *list_names(const percl_export *from,
                        const char *(*name_at)(const percl_export *, size_t), size_t count) {
    json_t *list = json_array();
    bool failed = false;
    for (size_t i = 0; !failed && i < count; i++) {
        const char *name = name_at(from, i);
        failed = json_array_append_new(list, name ? json_string(name) : json_null()) != 0;
    }
    char *text = failed ? NULL : json_dumps(list, JSON_COMPACT);
    json_decref(list);
    return text;
}

percl_status percl_write_onnx(const percl_export *from, void **bytes, size_t *size,
                              percl_error *error) {
    percl_graph *graph = percl_graph_create();
    if (!graph) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    char *features = list_names(from, feature_name, from->model->info.columns);
    char *outputs = list_names(from, output_name, from->outputs);
    percl_graph_note(graph, "features", features);
    percl_graph_note(graph, "outputs", outputs);
    const char *faults = NULL;
    const char *y = predict(graph, from, percl_onnx_inputs(graph, from, &faults));
    add_outputs(graph, from, faults ? binary(graph, "Add", y, faults) : y);
    const percl_status status = percl_graph_finish(graph, bytes, size, error);
    free(features);
    free(outputs);
    return status;
}
