/* Working out the network in a model file, from its metadata and its tensors' names and shapes. */
#ifndef PERCL_FORMATS_STORED_NETWORK_H
#define PERCL_FORMATS_STORED_NETWORK_H

#include "backend/graph/network.h"
#include "serve/model/model_file.h"
#include "serve/model/safetensors.h"

/* A dense layer. For "fc1.weight", the prefix is "fc", the number is 1 and the stem is "fc1.". */
typedef struct {
    const percl_stored_tensor *weights;
    size_t prefix_length, stem_length;
    unsigned long number;
} percl_stored_layer;

typedef struct {
    const percl_safetensors *file;
    int format; /* 0 for a bare file, which has only tensors */
    percl_architecture architecture;
    size_t members;
    percl_stored_layer dense[PERCL_MAX_LAYERS];
} percl_stored_network;

/* Borrows the file. */
percl_status percl_stored_network_find(const percl_safetensors *file, percl_stored_network *found,
                                       percl_error *error);

/* The file's name for a member's tensor. A file from PyTorch has its own for the dense layers. */
percl_stored_name percl_stored_network_name(const percl_stored_network *found, size_t member,
                                            const char *table_name);

/* Sets `index` to the place among `names` of the metadata's word, unless the key is absent. */
percl_status percl_stored_word(const percl_safetensors *file, const char *key,
                               const char *const *names, int *index, percl_error *error);

#endif
