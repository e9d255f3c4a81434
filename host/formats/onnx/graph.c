#include "formats/onnx/graph.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

#include <onnx.pb-c.h>
#include <stdbool.h>
#include <string.h>

/* Old enough for every runtime in use. */
enum { IR_VERSION = 7, OPSET = 13, NAME_SIZE = 32, MAX_NOTES = 4 };

/* A node or a constant, with all that its message points to. */
typedef struct value {
    struct value *previous;
    char name[NAME_SIZE], operation[NAME_SIZE];
    bool constant;
    Onnx__TensorProto tensor;
    int64_t shape[3];
    Onnx__NodeProto node;
    char *inputs[3], *output;
    Onnx__AttributeProto attribute, *attributes;
    unsigned char copy[]; /* of a constant's bytes, unless it borrows them */
} value;

struct percl_graph {
    size_t columns;
    value *latest;
    size_t nodes, constants, note_count;
    Onnx__StringStringEntryProto notes[MAX_NOTES];
    bool failed;
};

percl_graph *percl_graph_create(size_t columns) {
    percl_graph *graph = percl_allocate(1, sizeof *graph);
    if (graph) {
        graph->columns = columns;
    }
    return graph;
}

static value *add_value(percl_graph *graph, const char *kind, size_t copied) {
    value *added = graph->failed ? NULL : percl_allocate(1, sizeof *added + copied);
    graph->failed = !added;
    if (added) {
        percl_format(added->name, NAME_SIZE, "%s_%zu", kind, graph->nodes + graph->constants);
        added->previous = graph->latest;
        graph->latest = added;
    }
    return added;
}

static const char *add_constant(percl_graph *graph, int32_t type, const void *values, bool copies,
                                size_t rank, const size_t *shape) {
    size_t bytes = type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT ? sizeof(float) : sizeof(int64_t);
    for (size_t axis = 0; axis < rank; axis++) {
        bytes *= shape[axis];
    }
    value *added = add_value(graph, "constant", copies ? bytes : 0);
    if (!added) {
        return NULL;
    }
    graph->constants++;
    added->constant = true;
    for (size_t axis = 0; axis < rank; axis++) {
        added->shape[axis] = (int64_t)shape[axis];
    }
    Onnx__TensorProto *tensor = &added->tensor;
    onnx__tensor_proto__init(tensor);
    tensor->name = added->name;
    tensor->n_dims = rank;
    tensor->dims = added->shape;
    tensor->has_data_type = tensor->has_raw_data = true;
    tensor->data_type = type;
    tensor->raw_data.len = bytes;
    tensor->raw_data.data = copies ? memcpy(added->copy, values, bytes) : (void *)values;
    return added->name;
}

const char *percl_graph_tensor(percl_graph *graph, const float *values, size_t rank,
                               const size_t *shape) {
    return add_constant(graph, ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT, values, false, rank, shape);
}

const char *percl_graph_floats(percl_graph *graph, const float *values, size_t count) {
    return percl_graph_tensor(graph, values, 1, &count);
}

const char *percl_graph_number(percl_graph *graph, float number) {
    return add_constant(graph, ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT, &number, true, 1,
                        &(size_t){1});
}

const char *percl_graph_indices(percl_graph *graph, const int64_t *values, size_t count) {
    return add_constant(graph, ONNX__TENSOR_PROTO__DATA_TYPE__INT64, values, true, 1, &count);
}

const char *percl_graph_node(percl_graph *graph, const char *operation, const char *a,
                             const char *b, const char *c) {
    value *added = add_value(graph, operation, 0);
    if (!added) {
        return NULL;
    }
    graph->nodes++;
    added->inputs[0] = (char *)a;
    added->inputs[1] = (char *)b;
    added->inputs[2] = (char *)c;
    added->output = added->name;
    Onnx__NodeProto *node = &added->node;
    onnx__node_proto__init(node);
    percl_format(added->operation, NAME_SIZE, "%s", operation);
    node->op_type = added->operation;
    node->n_input = c ? 3 : b ? 2 : 1;
    node->input = added->inputs;
    node->n_output = 1;
    node->output = &added->output;
    return added->name;
}

void percl_graph_attribute(percl_graph *graph, const char *name, int64_t number) {
    if (graph->failed) {
        return;
    }
    value *latest = graph->latest;
    Onnx__AttributeProto *attribute = &latest->attribute;
    onnx__attribute_proto__init(attribute);
    attribute->name = (char *)name;
    attribute->has_type = true;
    attribute->i = number;
    if (strcmp(name, "axes") == 0) {
        attribute->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS;
        attribute->n_ints = 1;
        attribute->ints = &attribute->i;
    } else {
        attribute->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT;
        attribute->has_i = true;
    }
    latest->attributes = attribute;
    latest->node.n_attribute = 1;
    latest->node.attribute = &latest->attributes;
}

void percl_graph_note(percl_graph *graph, const char *key, const char *text) {
    graph->failed |= !text || graph->note_count == MAX_NOTES;
    if (!graph->failed) {
        Onnx__StringStringEntryProto *note = &graph->notes[graph->note_count++];
        onnx__string_string_entry_proto__init(note);
        note->key = (char *)key;
        note->value = (char *)text;
    }
}

/* The declaration of an input or an output. */
typedef struct {
    Onnx__ValueInfoProto info, *list;
    Onnx__TypeProto type;
    Onnx__TypeProto__Tensor tensor;
    Onnx__TensorShapeProto shape;
    Onnx__TensorShapeProto__Dimension rows, columns, *dimensions[2];
} port;

static void declare(port *to, const char *name, size_t columns) {
    *to = (port){ONNX__VALUE_INFO_PROTO__INIT,
                 &to->info,
                 ONNX__TYPE_PROTO__INIT,
                 ONNX__TYPE_PROTO__TENSOR__INIT,
                 ONNX__TENSOR_SHAPE_PROTO__INIT,
                 ONNX__TENSOR_SHAPE_PROTO__DIMENSION__INIT,
                 ONNX__TENSOR_SHAPE_PROTO__DIMENSION__INIT,
                 {&to->rows, &to->columns}};
    to->rows.value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
    to->rows.dim_param = "rows";
    to->columns.value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
    to->columns.dim_value = (int64_t)columns;
    to->shape.n_dim = 2;
    to->shape.dim = to->dimensions;
    to->tensor.has_elem_type = true;
    to->tensor.elem_type = ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT;
    to->tensor.shape = &to->shape;
    to->type.value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    to->type.tensor_type = &to->tensor;
    to->info.name = (char *)name;
    to->info.type = &to->type;
}

static percl_status pack(percl_graph *graph, Onnx__GraphProto *message, void **bytes, size_t *size,
                         percl_error *error) {
    Onnx__OperatorSetIdProto opset = ONNX__OPERATOR_SET_ID_PROTO__INIT;
    opset.domain = "";
    opset.has_version = true;
    opset.version = OPSET;
    Onnx__OperatorSetIdProto *opsets[] = {&opset};
    Onnx__StringStringEntryProto *notes[MAX_NOTES];
    for (size_t i = 0; i < MAX_NOTES; i++) {
        notes[i] = &graph->notes[i];
    }
    Onnx__ModelProto model = ONNX__MODEL_PROTO__INIT;
    model.has_ir_version = true;
    model.ir_version = IR_VERSION;
    model.producer_name = "percl";
    model.producer_version = (char *)percl_version();
    model.n_opset_import = 1;
    model.opset_import = opsets;
    model.n_metadata_props = graph->note_count;
    model.metadata_props = notes;
    model.graph = message;
    *size = onnx__model_proto__get_packed_size(&model);
    if (*size > INT32_MAX) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "the model's weights pass the 2 GB of an ONNX file; use a smaller network");
    }
    *bytes = percl_allocate(*size, 1);
    if (!*bytes) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    onnx__model_proto__pack(&model, *bytes);
    return PERCL_OK;
}

percl_status percl_graph_finish(percl_graph *graph, const char *output, size_t columns,
                                void **bytes, size_t *size, percl_error *error) {
    port in;
    port out;
    declare(&in, "input", graph->columns);
    declare(&out, output, columns);
    Onnx__GraphProto message = ONNX__GRAPH_PROTO__INIT;
    message.name = "percl";
    message.n_input = message.n_output = 1;
    message.input = &in.list;
    message.output = &out.list;
    message.n_node = graph->nodes;
    message.node = (Onnx__NodeProto **)percl_allocate(graph->nodes, sizeof(void *));
    message.n_initializer = graph->constants;
    message.initializer = (Onnx__TensorProto **)percl_allocate(graph->constants, sizeof(void *));
    percl_status status = PERCL_OK;
    if (graph->failed || !message.node || !message.initializer) {
        status = PERCL_OUT_OF_MEMORY(error);
    } else {
        graph->latest->output = (char *)output;
        for (value *item = graph->latest; item; item = item->previous) {
            if (item->constant) {
                message.initializer[--graph->constants] = &item->tensor;
            } else {
                message.node[--graph->nodes] = &item->node;
            }
        }
        status = pack(graph, &message, bytes, size, error);
    }
    while (graph->latest) {
        value *item = graph->latest;
        graph->latest = item->previous;
        free(item);
    }
    free((void *)message.node);
    free((void *)message.initializer);
    free(graph);
    return status;
}
