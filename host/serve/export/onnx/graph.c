#include "serve/export/onnx/graph.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/table/names.h"

#include <onnx.pb-c.h>
#include <stdalign.h>
#include <string.h>

/* The first are old enough for every runtime in use. Only splitting strings needs the later. */
enum { IR_VERSION = 7, OPSET = 13, ML_OPSET = 2, STRINGS_IR_VERSION = 9, STRINGS_OPSET = 20 };
enum { MOST_ATTRIBUTES = 3 };

static char ml_domain[] = "ai.onnx.ml";

typedef struct block {
    struct block *previous;
    alignas(max_align_t) unsigned char bytes[];
} block;

/* Pointers to messages, as protobuf-c takes a repeated field. */
typedef struct {
    void **items;
    size_t count, capacity;
} list;

typedef struct {
    Onnx__NodeProto message;
    char *outputs[2];
    Onnx__AttributeProto *attributes[MOST_ATTRIBUTES];
} node;

struct percl_graph {
    block *memory;
    percl_names names; /* of all values */
    list nodes, constants, inputs, outputs, notes;
    node *latest;
    bool looks_up, splits_strings, failed;
};

percl_graph *percl_graph_create(void) {
    return percl_allocate(1, sizeof(percl_graph));
}

void *percl_graph_allocate(percl_graph *graph, size_t count, size_t size) {
    block *added = graph->failed
                       ? NULL
                       : percl_allocate(1, percl_plus(sizeof *added, percl_times(count, size)));
    graph->failed = !added;
    if (!added) {
        return NULL;
    }
    added->previous = graph->memory;
    graph->memory = added;
    return added->bytes;
}

static void *copy(percl_graph *graph, const void *values, size_t count, size_t size) {
    void *made = percl_graph_allocate(graph, count, size);
    return made && count ? memcpy(made, values, count * size) : made;
}

static void append(percl_graph *graph, list *to, void *message) {
    if (to->count == to->capacity) {
        const size_t capacity = 2 * to->count + 4;
        void **items = (void **)percl_graph_allocate(graph, capacity, sizeof *items);
        if (!items) {
            return;
        }
        for (size_t i = 0; i < to->count; i++) {
            items[i] = to->items[i];
        }
        *to = (list){items, to->count, capacity};
    }
    to->items[to->count++] = message;
}

/* A name that no other value has. */
static char *claim(percl_graph *graph, const char *name) {
    graph->failed = graph->failed || !percl_names_add_fresh(&graph->names, name);
    return graph->failed ? NULL : graph->names.items[graph->names.count - 1];
}

static char *claim_numbered(percl_graph *graph, const char *kind) {
    char name[64];
    percl_format(name, sizeof name, "%s_%zu", kind, graph->names.count);
    return claim(graph, name);
}

static ProtobufCBinaryData bytes_of(const char *text) {
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

/* The declaration of an input or an output. */
typedef struct {
    Onnx__ValueInfoProto info;
    Onnx__TypeProto type;
    Onnx__TypeProto__Tensor tensor;
    Onnx__TensorShapeProto shape;
    Onnx__TensorShapeProto__Dimension rows, columns, *dimensions[2];
} port;

static char *declare(percl_graph *graph, list *ports, const char *name, percl_onnx_type type,
                     size_t columns) {
    port *to = percl_graph_allocate(graph, 1, sizeof *to);
    if (!to) {
        return NULL;
    }
    *to = (port){ONNX__VALUE_INFO_PROTO__INIT,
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
    to->tensor.elem_type = (int32_t)type;
    to->tensor.shape = &to->shape;
    to->type.value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    to->type.tensor_type = &to->tensor;
    to->info.name = claim(graph, name);
    to->info.type = &to->type;
    append(graph, ports, &to->info);
    return to->info.name;
}

const char *percl_graph_input(percl_graph *graph, const char *name, percl_onnx_type type,
                              size_t columns) {
    return declare(graph, &graph->inputs, name, type, columns);
}

void percl_graph_output(percl_graph *graph, const char *name, const char *value,
                        percl_onnx_type type, size_t columns) {
    char *declared = declare(graph, &graph->outputs, name, type, columns);
    if (percl_graph_node(graph, "Identity", value, NULL, NULL)) {
        graph->latest->outputs[0] = declared;
    }
}

/* Borrows the values, of `size` bytes each. For strings they are ProtobufCBinaryData. */
static const char *add_constant(percl_graph *graph, percl_onnx_type type, const void *values,
                                size_t size, size_t rank, const size_t *shape) {
    int64_t *dimensions = percl_graph_allocate(graph, rank, sizeof *dimensions);
    Onnx__TensorProto *tensor = percl_graph_allocate(graph, 1, sizeof *tensor);
    if (!dimensions || !tensor) {
        return NULL;
    }
    size_t count = 1;
    for (size_t axis = 0; axis < rank; axis++) {
        dimensions[axis] = (int64_t)shape[axis];
        count *= shape[axis];
    }
    onnx__tensor_proto__init(tensor);
    tensor->name = claim_numbered(graph, "constant");
    tensor->n_dims = rank;
    tensor->dims = dimensions;
    tensor->has_data_type = true;
    tensor->data_type = (int32_t)type;
    if (type == PERCL_ONNX_STRING) {
        tensor->n_string_data = count;
        tensor->string_data = (ProtobufCBinaryData *)values;
    } else {
        tensor->has_raw_data = true;
        tensor->raw_data = (ProtobufCBinaryData){count * size, (uint8_t *)values};
    }
    append(graph, &graph->constants, tensor);
    return tensor->name;
}

static const char *add_copy(percl_graph *graph, percl_onnx_type type, const void *values,
                            size_t size, size_t count) {
    return add_constant(graph, type, copy(graph, values, count, size), size, 1, &count);
}

const char *percl_graph_tensor(percl_graph *graph, const float *values, size_t rank,
                               const size_t *shape) {
    return add_constant(graph, PERCL_ONNX_FLOAT, values, sizeof *values, rank, shape);
}

const char *percl_graph_floats(percl_graph *graph, const float *values, size_t count) {
    return percl_graph_tensor(graph, values, 1, &count);
}

const char *percl_graph_number(percl_graph *graph, float number) {
    return add_copy(graph, PERCL_ONNX_FLOAT, &number, sizeof number, 1);
}

const char *percl_graph_doubles(percl_graph *graph, const double *values, size_t count) {
    return add_copy(graph, PERCL_ONNX_DOUBLE, values, sizeof *values, count);
}

const char *percl_graph_double(percl_graph *graph, double number) {
    return percl_graph_doubles(graph, &number, 1);
}

const char *percl_graph_indices(percl_graph *graph, const int64_t *values, size_t count) {
    return add_copy(graph, PERCL_ONNX_INT64, values, sizeof *values, count);
}

const char *percl_graph_string(percl_graph *graph, const char *text) {
    const ProtobufCBinaryData bytes = bytes_of(text);
    return add_copy(graph, PERCL_ONNX_STRING, &bytes, sizeof bytes, 1);
}

const char *percl_graph_node_of(percl_graph *graph, const char *operation,
                                const char *const *inputs, size_t count) {
    node *added = percl_graph_allocate(graph, 1, sizeof *added);
    if (!added) {
        return NULL;
    }
    Onnx__NodeProto *message = &added->message;
    onnx__node_proto__init(message);
    message->op_type = copy(graph, operation, strlen(operation) + 1, 1);
    message->n_input = count;
    message->input = (char **)copy(graph, (const void *)inputs, count, sizeof *inputs);
    message->n_output = 1;
    message->output = added->outputs;
    message->attribute = added->attributes;
    append(graph, &graph->nodes, message);
    graph->latest = added;
    graph->splits_strings |= strcmp(operation, "StringSplit") == 0;
    return added->outputs[0] = claim_numbered(graph, operation);
}

const char *percl_graph_node(percl_graph *graph, const char *operation, const char *a,
                             const char *b, const char *c) {
    return percl_graph_node_of(graph, operation, (const char *const[]){a, b, c}, c ? 3 : b ? 2 : 1);
}

void percl_graph_spare_output(percl_graph *graph) {
    char *name = claim_numbered(graph, "unused");
    if (name) {
        graph->latest->outputs[graph->latest->message.n_output++] = name;
    }
}

static void add_attribute(percl_graph *graph, const char *name, Onnx__AttributeProto attribute) {
    attribute.name = (char *)name;
    attribute.has_type = true;
    Onnx__AttributeProto *kept = copy(graph, &attribute, 1, sizeof attribute);
    if (kept) {
        graph->latest->attributes[graph->latest->message.n_attribute++] = kept;
    }
}

void percl_graph_attribute(percl_graph *graph, const char *name, int64_t value) {
    Onnx__AttributeProto attribute = ONNX__ATTRIBUTE_PROTO__INIT;
    attribute.type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT;
    attribute.has_i = true;
    attribute.i = value;
    add_attribute(graph, name, attribute);
}

void percl_graph_text_attribute(percl_graph *graph, const char *name, const char *text) {
    Onnx__AttributeProto attribute = ONNX__ATTRIBUTE_PROTO__INIT;
    attribute.type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING;
    attribute.has_s = true;
    attribute.s = (ProtobufCBinaryData){strlen(text), copy(graph, text, strlen(text), 1)};
    add_attribute(graph, name, attribute);
}

const char *percl_graph_look_up(percl_graph *graph, const char *strings, char *const *keys,
                                const float *values, size_t count, float other) {
    const char *result = percl_graph_node(graph, "LabelEncoder", strings, NULL, NULL);
    Onnx__AttributeProto from = ONNX__ATTRIBUTE_PROTO__INIT, to = from, otherwise = from;
    from.type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRINGS;
    from.strings = percl_graph_allocate(graph, from.n_strings = count, sizeof *from.strings);
    if (!from.strings) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        from.strings[i] = bytes_of(keys[i]);
    }
    to.type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS;
    to.n_floats = count;
    to.floats = (float *)values;
    otherwise.type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT;
    otherwise.has_f = true;
    otherwise.f = other;
    add_attribute(graph, "keys_strings", from);
    add_attribute(graph, "values_floats", to);
    add_attribute(graph, "default_float", otherwise);
    graph->latest->message.domain = ml_domain;
    graph->looks_up = true;
    return result;
}

void percl_graph_note(percl_graph *graph, const char *key, const char *text) {
    Onnx__StringStringEntryProto note = ONNX__STRING_STRING_ENTRY_PROTO__INIT;
    note.key = (char *)key;
    note.value = (char *)text;
    graph->failed |= !text;
    append(graph, &graph->notes, copy(graph, &note, 1, sizeof note));
}

static percl_status pack(const percl_graph *graph, void **bytes, size_t *size, percl_error *error) {
    Onnx__GraphProto message = ONNX__GRAPH_PROTO__INIT;
    message.name = "percl";
    message.n_input = graph->inputs.count;
    message.input = (Onnx__ValueInfoProto **)graph->inputs.items;
    message.n_output = graph->outputs.count;
    message.output = (Onnx__ValueInfoProto **)graph->outputs.items;
    message.n_node = graph->nodes.count;
    message.node = (Onnx__NodeProto **)graph->nodes.items;
    message.n_initializer = graph->constants.count;
    message.initializer = (Onnx__TensorProto **)graph->constants.items;

    Onnx__OperatorSetIdProto opset = ONNX__OPERATOR_SET_ID_PROTO__INIT, ml_opset = opset;
    opset.domain = "";
    opset.has_version = ml_opset.has_version = true;
    opset.version = graph->splits_strings ? STRINGS_OPSET : OPSET;
    ml_opset.domain = ml_domain;
    ml_opset.version = ML_OPSET;
    Onnx__OperatorSetIdProto *opsets[] = {&opset, &ml_opset};

    Onnx__ModelProto model = ONNX__MODEL_PROTO__INIT;
    model.has_ir_version = true;
    model.ir_version = graph->splits_strings ? STRINGS_IR_VERSION : IR_VERSION;
    model.producer_name = "percl";
    model.producer_version = (char *)percl_version();
    model.n_opset_import = graph->looks_up ? 2 : 1;
    model.opset_import = opsets;
    model.n_metadata_props = graph->notes.count;
    model.metadata_props = (Onnx__StringStringEntryProto **)graph->notes.items;
    model.graph = &message;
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

percl_status percl_graph_finish(percl_graph *graph, void **bytes, size_t *size,
                                percl_error *error) {
    const percl_status status =
        graph->failed ? PERCL_OUT_OF_MEMORY(error) : pack(graph, bytes, size, error);
    while (graph->memory) {
        block *next = graph->memory->previous;
        free(graph->memory);
        graph->memory = next;
    }
    percl_names_clear(&graph->names);
    free(graph);
    return status;
}
