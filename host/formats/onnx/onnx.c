/* A model as an ONNX graph: its preprocessing, each member's layers, and their mean. */
#include "base/error.h"
#include "base/text.h"
#include "formats/export.h"
#include "formats/formula.h"
#include "formats/onnx/graph.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ONNX_FLOAT = 1 };

static const char *unary(percl_graph *graph, const char *operation, const char *x) {
    return percl_graph_node(graph, operation, x, NULL, NULL);
}

static const char *binary(percl_graph *graph, const char *operation, const char *a, const char *b) {
    return percl_graph_node(graph, operation, a, b, NULL);
}

/* Combines every row of x with a constant vector. */
static const char *with(percl_graph *graph, const char *operation, const char *x,
                        const float *values, size_t count) {
    return binary(graph, operation, x, percl_graph_floats(graph, values, count));
}

static const char *with_number(percl_graph *graph, const char *operation, const char *x,
                               float number) {
    return binary(graph, operation, x, percl_graph_number(graph, number));
}

static const char *along_rows(percl_graph *graph, const char *operation, const char *a,
                              const char *b) {
    const char *result = binary(graph, operation, a, b);
    percl_graph_attribute(graph, "axis", 1);
    return result;
}

static const char *as_floats(percl_graph *graph, const char *truths) {
    const char *result = unary(graph, "Cast", truths);
    percl_graph_attribute(graph, "to", ONNX_FLOAT);
    return result;
}

static const char *preprocess(percl_graph *graph, const percl_export *from) {
    const size_t inputs = from->inputs;
    const char *missing = unary(graph, "IsNaN", "input");
    const char *fill = percl_graph_floats(graph, from->fill, from->features);
    const char *x = percl_graph_node(graph, "Where", missing, fill, "input");
    if (from->marks_missing) {
        x = along_rows(graph, "Concat", x, as_floats(graph, missing));
    }
    if (inputs != from->features) {
        x = along_rows(graph, "Gather", x, percl_graph_indices(graph, from->source, inputs));
    }
    x = with(graph, "Mul", with(graph, "Sub", x, from->center, inputs), from->scale, inputs);
    if (from->clamps) {
        x = with(graph, "Min", with(graph, "Max", x, from->low, inputs), from->high, inputs);
    }
    if (from->bends) {
        const char *bent = with(graph, "Mul", x, from->bend, inputs);
        const char *square = with_number(graph, "Add", binary(graph, "Mul", bent, bent), 1);
        x = binary(graph, "Div", x, unary(graph, "Sqrt", square));
    }
    return x;
}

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
            result = as_floats(graph, result);
        }
    }
    return result;
}

/* A layer's z, from its inputs x and one member's parameters. */
typedef const char *layer_writer(percl_graph *graph, const percl_layer *layer,
                                 const float *parameters, const char *x);

static const char *tensor_of(percl_graph *graph, const float *parameters,
                             const percl_tensor *tensor) {
    return percl_graph_tensor(graph, parameters + tensor->offset, tensor->rank, tensor->shape);
}

static const char *dense(percl_graph *graph, const percl_layer *layer, const float *parameters,
                         const char *x) {
    const char *weight = tensor_of(graph, parameters, &layer->tensors[DENSE_WEIGHT]);
    const char *bias = tensor_of(graph, parameters, &layer->tensors[DENSE_BIAS]);
    const char *z = percl_graph_node(graph, "Gemm", x, weight, bias);
    percl_graph_attribute(graph, "transB", 1);
    return z;
}

/* The rows lie along the last axis, so that each number needs one matrix product for all of them.
 * Whole turns are dropped before the angle is formed, which would round them into an error. */
static const char *periodic(percl_graph *graph, const percl_layer *layer, const float *parameters,
                            const char *x) {
    const percl_tensor *tensors = layer->tensors, *bias = &tensors[PERIODIC_BIAS];
    const size_t numbers = bias->shape[0], by_wave[] = {numbers, PERIODIC_WAVES, 1};
    const char *frequency =
        percl_graph_tensor(graph, parameters + tensors[PERIODIC_FREQUENCY].offset, 3, by_wave);
    const char *phase =
        percl_graph_tensor(graph, parameters + tensors[PERIODIC_PHASE].offset, 3, by_wave);
    const char *weight = tensor_of(graph, parameters, &tensors[PERIODIC_WEIGHT]);
    const char *starts = percl_graph_indices(graph, (int64_t[]){0, 0}, 2);
    const char *ends = percl_graph_indices(graph, (int64_t[]){INT64_MAX, (int64_t)numbers}, 2);

    const char *u = unary(graph, "Transpose", percl_graph_node(graph, "Slice", x, starts, ends));
    u = binary(graph, "Unsqueeze", u, percl_graph_indices(graph, &(int64_t){1}, 1));
    const char *turns = binary(graph, "Mul", u, frequency); /* [numbers, waves, rows] */
    turns = binary(graph, "Sub", turns, unary(graph, "Round", turns));
    const char *angle = with_number(graph, "Mul", turns, (float)(2 * M_PI));
    const char *waves = unary(graph, "Cos", binary(graph, "Add", angle, phase));
    const char *values = unary(graph, "Flatten", binary(graph, "MatMul", weight, waves));
    percl_graph_attribute(graph, "axis", 2); /* [numbers * values, rows] */
    values = with(graph, "Add", unary(graph, "Transpose", values), parameters + bias->offset,
                  bias->count);
    return along_rows(graph, "Concat", values, x);
}

static layer_writer *const layer_writers[PERCL_LAYER_KINDS] = {
    [PERCL_DENSE] = dense, [PERCL_PERIODIC] = periodic};

static const char *shares_of_positive(percl_graph *graph, percl_activation link, const char *z) {
    const char *largest = along_rows(graph, "Hardmax", z, NULL);
    const char *shares = unary(graph, "Relu", activate(graph, link, z));
    const char *total = unary(graph, "ReduceL1", shares);
    percl_graph_attribute(graph, "axes", 1);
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
    return activate(graph, head->link, z);
}

static const char *run_member(percl_graph *graph, const percl_export *from, size_t member,
                              const char *x) {
    const percl_network *network = from->model->network;
    const float *parameters = from->model->parameters + member * network->parameters;
    for (size_t l = 0; l < network->layer_count; l++) {
        const percl_layer *layer = &network->layers[l];
        const char *z = layer_writers[layer->kind](graph, layer, parameters, x);
        x = activate(graph, layer->activation, z);
    }
    return apply_head(graph, &from->head, x);
}

/* Leaves the output as the graph's latest node. */
static void build(percl_graph *graph, const percl_export *from) {
    const size_t members = from->model->members;
    const char *x = preprocess(graph, from);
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
    if (from->head.rescaled) {
        y = with(graph, "Mul", y, from->target_spread, from->outputs);
        y = with(graph, "Add", y, from->target_center, from->outputs);
    }
    if (from->head.second_class) {
        along_rows(graph, "Concat", binary(graph, "Sub", percl_graph_number(graph, 1), y), y);
    }
}

/* A JSON list, or NULL if there is no memory. */
static char *list_names(const percl_model *model,
                        const char *(*name_at)(const percl_model *, size_t), size_t count) {
    json_t *list = json_array();
    bool failed = false;
    for (size_t i = 0; !failed && i < count; i++) {
        const char *name = name_at(model, i);
        failed = json_array_append_new(list, name ? json_string(name) : json_null()) != 0;
    }
    char *text = failed ? NULL : json_dumps(list, JSON_COMPACT);
    json_decref(list);
    return text;
}

percl_status percl_write_onnx(const percl_export *from, void **bytes, size_t *size,
                              percl_error *error) {
    const percl_model *model = from->model;
    percl_graph *graph = percl_graph_create(from->features);
    if (!graph) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    char *features = list_names(model, percl_model_feature, from->features);
    char *outputs = list_names(model, percl_export_output, from->outputs);
    percl_graph_note(graph, "features", features);
    percl_graph_note(graph, "outputs", outputs);
    build(graph, from);
    const char *output =
        model->info.task == PERCL_TASK_REGRESSION ? "predictions" : "probabilities";
    const percl_status status =
        percl_graph_finish(graph, output, from->outputs, bytes, size, error);
    free(features);
    free(outputs);
    return status;
}
