#include "serve/export/onnx/graph.h"

#include "base/os/file.h"
#include "base/text.h"
#include "data/table/names.h"

#include <onnx.pb-c.h>
#include <string.h>

/* The first are old enough for every runtime in use. Only splitting strings and a grid's hash need
 * the later. */
enum { IR_VERSION = 7, OPSET = 13, ML_OPSET = 2, LATER_IR_VERSION = 9, LATER_OPSET = 20 };
enum { MOST_ATTRIBUTES = 3 };

static char ml_domain[] = "ai.onnx.ml";

typedef struct {
    Onnx__NodeProto message;
    char *outputs[4];
    Onnx__AttributeProto *attributes[MOST_ATTRIBUTES];
} node;

/* Pointers to messages, as protobuf-c takes a repeated field. */
typedef struct {
    void **items;
    size_t count, room;
} list;

struct percl_graph {
    percl_arena *memory;
    percl_names names; /* of all values */
    list nodes, constants, inputs, outputs, notes;
    node *latest;
    Onnx__AttributeProto discarded; /* takes what is written to an attribute after a failure */
    bool looks_up, needs_later, failed;
};

percl_graph *percl_graph_create(percl_arena *memory) {
    percl_graph *graph = percl_arena_allocate(memory, 1, sizeof *graph);
    if (graph) {
        graph->memory = memory;
    }
    return graph;
}

void *percl_graph_allocate(percl_graph *graph, size_t count, size_t size) {
    void *added = graph->failed ? NULL : percl_arena_allocate(graph->memory, count, size);
    graph->failed = !added;
    return added;
}

static void *copy(percl_graph *graph, const void *values, size_t count, size_t size) {
    void *made = percl_graph_allocate(graph, count, size);
    return made && count ? memcpy(made, values, count * size) : made;
}

static void append(percl_graph *graph, list *to, void *message) {
    graph->failed = graph->failed || !PERCL_RESERVE(to->items, to->room, to->count + 1);
    if (!graph->failed) {
        to->items[to->count++] = message;
    }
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

const char *percl_graph_tensor(percl_graph *graph, const float *values, size_t rank,
                               const size_t *shape) {
    return add_constant(graph, PERCL_ONNX_FLOAT, values, sizeof *values, rank, shape);
}

const char *percl_graph_vector(percl_graph *graph, percl_onnx_type type, const void *values,
                               size_t count) {
    const size_t size = type == PERCL_ONNX_STRING  ? sizeof(ProtobufCBinaryData)
                        : type == PERCL_ONNX_FLOAT ? 4
                                                   : 8;
    return add_constant(graph, type, copy(graph, values, count, size), size, 1, &count);
}

const char *percl_graph_string(percl_graph *graph, const char *text) {
    const ProtobufCBinaryData bytes = bytes_of(text);
    return percl_graph_vector(graph, PERCL_ONNX_STRING, &bytes, 1);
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
    graph->needs_later |=
        strcmp(operation, "StringSplit") == 0 || percl_starts_with(operation, "Bitwise");
    return added->outputs[0] = claim_numbered(graph, operation);
}

const char *percl_graph_node(percl_graph *graph, const char *operation, const char *a,
                             const char *b, const char *c) {
    return percl_graph_node_of(graph, operation, (const char *const[]){a, b, c}, c ? 3 : b ? 2 : 1);
}

const char *percl_graph_spare_output(percl_graph *graph) {
    char *name = claim_numbered(graph, "further");
    if (name) {
        graph->latest->outputs[graph->latest->message.n_output++] = name;
    }
    return name;
}

#define OF_TYPE(type) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##type

/* Gives the latest node an attribute, whose value the caller then fills in. */
static Onnx__AttributeProto *add_attribute(percl_graph *graph, const char *name,
                                           Onnx__AttributeProto__AttributeType type) {
    Onnx__AttributeProto *added = percl_graph_allocate(graph, 1, sizeof *added);
    if (!added) {
        return &graph->discarded;
    }
    onnx__attribute_proto__init(added);
    added->name = (char *)name;
    added->has_type = true;
    added->type = type;
    added->has_i = type == OF_TYPE(INT);
    added->has_f = type == OF_TYPE(FLOAT);
    added->has_s = type == OF_TYPE(STRING);
    return graph->latest->attributes[graph->latest->message.n_attribute++] = added;
}

void percl_graph_attribute(percl_graph *graph, const char *name, int64_t value) {
    add_attribute(graph, name, OF_TYPE(INT))->i = value;
}

void percl_graph_text_attribute(percl_graph *graph, const char *name, const char *text) {
    const ProtobufCBinaryData bytes = {strlen(text), copy(graph, text, strlen(text), 1)};
    add_attribute(graph, name, OF_TYPE(STRING))->s = bytes;
}

const char *percl_graph_look_up(percl_graph *graph, const char *strings, char *const *keys,
                                const float *values, size_t count, float other) {
    const char *result = percl_graph_node(graph, "LabelEncoder", strings, NULL, NULL);
    Onnx__AttributeProto *from = add_attribute(graph, "keys_strings", OF_TYPE(STRINGS));
    Onnx__AttributeProto *to = add_attribute(graph, "values_floats", OF_TYPE(FLOATS));
    add_attribute(graph, "default_float", OF_TYPE(FLOAT))->f = other;
    from->strings = percl_graph_allocate(graph, count, sizeof *from->strings);
    if (!from->strings) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        from->strings[i] = bytes_of(keys[i]);
    }
    from->n_strings = to->n_floats = count;
    to->floats = (float *)values;
    graph->latest->message.domain = ml_domain;
    graph->looks_up = true;
    return result;
}

void percl_graph_note(percl_graph *graph, const char *key, const char *text) {
    Onnx__StringStringEntryProto note = ONNX__STRING_STRING_ENTRY_PROTO__INIT;
    note.key = (char *)key;
    graph->failed |= !text;
    note.value = text ? copy(graph, text, strlen(text) + 1, 1) : NULL;
    append(graph, &graph->notes, copy(graph, &note, 1, sizeof note));
}

static percl_status write_file(const percl_graph *graph, const char *path, percl_error *error) {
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
    opset.version = graph->needs_later ? LATER_OPSET : OPSET;
    ml_opset.domain = ml_domain;
    ml_opset.version = ML_OPSET;
    Onnx__OperatorSetIdProto *opsets[] = {&opset, &ml_opset};

    Onnx__ModelProto model = ONNX__MODEL_PROTO__INIT;
    model.has_ir_version = true;
    model.ir_version = graph->needs_later ? LATER_IR_VERSION : IR_VERSION;
    model.producer_name = "percl";
    model.producer_version = (char *)percl_version();
    model.n_opset_import = graph->looks_up ? 2 : 1;
    model.opset_import = opsets;
    model.n_metadata_props = graph->notes.count;
    model.metadata_props = (Onnx__StringStringEntryProto **)graph->notes.items;
    model.graph = &message;
    const size_t size = onnx__model_proto__get_packed_size(&model);
    if (size > INT32_MAX) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "the model's weights pass the 2 GB of an ONNX file; use a smaller network");
    }
    uint8_t *bytes = NULL;
    PERCL_TRY_ALLOCATE(graph->memory, bytes, size, error);
    onnx__model_proto__pack(&model, bytes);
    return percl_file_write(path, bytes, size, error);
}

percl_status percl_graph_finish(percl_graph *graph, const char *path, percl_error *error) {
    const percl_status status =
        graph->failed ? PERCL_OUT_OF_MEMORY(error) : write_file(graph, path, error);
    const list lists[] = {graph->nodes, graph->constants, graph->inputs, graph->outputs,
                          graph->notes};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        free((void *)lists[i].items);
    }
    percl_names_clear(&graph->names);
    return status;
}
