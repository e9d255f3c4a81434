/* A model as an ONNX graph: its preprocessing, each member's layers, and their mean. */
#include "base/error.h"
#include "formats/export.h"
#include "formats/onnx/graph.h"

#include <jansson.h>
#include <stdlib.h>

enum { ONNX_FLOAT = 1 };

static const float zero = 0, one = 1;

static const char *unary(percl_graph *graph, const char *operation, const char *x) {
    return percl_graph_node(graph, operation, x, NULL, NULL);
}

static const char *binary(percl_graph *graph, const char *operation, const char *a, const char *b) {
    return percl_graph_node(graph, operation, a, b, NULL);
}

/* Combines every row of x with a constant vector. */
static const char *with(percl_graph *graph, const char *operation, const char *x,
                        const float *values, size_t count) {
    return binary(graph, operation, x, percl_graph_floats(graph, values, 0, count));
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
    const char *fill = percl_graph_floats(graph, from->fill, 0, from->features);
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
        const char *square = with(graph, "Add", binary(graph, "Mul", bent, bent), &one, 1);
        x = binary(graph, "Div", x, unary(graph, "Sqrt", square));
    }
    return x;
}

static const char *activate(percl_graph *graph, percl_activation activation, const char *z) {
    switch (activation) {
    case PERCL_TANH:
        return unary(graph, "Tanh", z);
    case PERCL_RELU:
        return unary(graph, "Relu", z);
    case PERCL_SIGMOID:
        return unary(graph, "Sigmoid", z);
    case PERCL_STEP:
        return as_floats(graph, with(graph, "GreaterOrEqual", z, &zero, 1));
    case PERCL_LINEAR:
    case PERCL_ACTIVATION_KINDS:
        break;
    }
    return z;
}

/* One probability a class, as percl_predict gives them. */
static const char *distribution(percl_graph *graph, const percl_network *network, const char *z) {
    if (network->architecture.loss == PERCL_LOGISTIC) {
        /* The softmax of the sigmoids' logarithms scales them to a sum of 1, however small. */
        z = unary(graph, "Neg", unary(graph, "Softplus", unary(graph, "Neg", z)));
    }
    if (network->architecture.loss != PERCL_SQUARED) {
        return along_rows(graph, "Softmax", z, NULL);
    }
    const char *largest = along_rows(graph, "Hardmax", z, NULL);
    if (network->architecture.output == PERCL_STEP) {
        return largest;
    }
    const char *evidence = unary(graph, "Relu", activate(graph, network->architecture.output, z));
    const char *total = unary(graph, "ReduceL1", evidence);
    percl_graph_attribute(graph, "axes", 1);
    const char *any = with(graph, "Greater", total, &zero, 1);
    return percl_graph_node(graph, "Where", any, binary(graph, "Div", evidence, total), largest);
}

static const char *run_member(percl_graph *graph, const percl_model *model, size_t member,
                              const char *x) {
    const percl_network *network = model->network;
    for (size_t l = 0; l < network->architecture.layers; l++) {
        const size_t out = network->architecture.width[l + 1];
        x = l > 0 ? activate(graph, network->architecture.activation, x) : x;
        const char *w = percl_graph_floats(graph, percl_model_weights(model, member, l), out,
                                           network->architecture.width[l]);
        const char *b = percl_graph_floats(graph, percl_model_biases(model, member, l), 0, out);
        x = percl_graph_node(graph, "Gemm", x, w, b);
        percl_graph_attribute(graph, "transB", 1);
    }
    if (model->info.classes == network->outputs) {
        return distribution(graph, network, x);
    }
    return activate(graph,
                    network->architecture.loss == PERCL_LOGISTIC ? PERCL_SIGMOID
                                                                 : network->architecture.output,
                    x);
}

/* Leaves the output as the graph's latest node. Borrows `members`, the count as a float. */
static void build(percl_graph *graph, const percl_export *from, const float *members) {
    const percl_model *model = from->model;
    const char *x = preprocess(graph, from);
    const char *y = run_member(graph, model, 0, x);
    for (size_t member = 1; member < model->members; member++) {
        y = binary(graph, "Add", y, run_member(graph, model, member, x));
    }
    if (model->members > 1) {
        y = with(graph, "Div", y, members, 1);
    }
    if (model->info.task == PERCL_TASK_REGRESSION) {
        y = with(graph, "Mul", y, from->target_spread, from->outputs);
        with(graph, "Add", y, from->target_center, from->outputs);
        return;
    }
    if (model->network->architecture.loss == PERCL_SQUARED) {
        y = with(graph, "Min", with(graph, "Max", y, &zero, 1), &one, 1);
    }
    if (from->outputs > model->network->architecture.width[model->network->architecture.layers]) {
        const char *rest = binary(graph, "Sub", percl_graph_floats(graph, &one, 0, 1), y);
        along_rows(graph, "Concat", rest, y);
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
    const float members = (float)model->members;
    char *features = list_names(model, percl_model_feature, from->features);
    char *outputs = list_names(model, percl_export_output, from->outputs);
    percl_graph_note(graph, "features", features);
    percl_graph_note(graph, "outputs", outputs);
    build(graph, from, &members);
    const char *output =
        model->info.task == PERCL_TASK_REGRESSION ? "predictions" : "probabilities";
    const percl_status status =
        percl_graph_finish(graph, output, from->outputs, bytes, size, error);
    free(features);
    free(outputs);
    return status;
}
