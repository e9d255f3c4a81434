/* What the writer and the reader of model files agree on. docs/model-format.md describes them. */
#ifndef PERCL_SERVE_MODEL_FILE_H
#define PERCL_SERVE_MODEL_FILE_H

#include "base/text.h"
#include "serve/model/safetensors.h"

/* percl reads every format, and writes 2 or later. Each only adds to the one before: format 2
 * brought embeddings and thresholds, format 3 a threshold for the first class, and format 4 the
 * keys "structure", "grid" and "blend", and the scales after PERCL_SCALE_RANK. */
enum { PERCL_FORMAT_EMBEDDING = 2, PERCL_FORMAT_STRUCTURE = 4, PERCL_FORMAT_NEWEST = 4 };

/* The words of the key "without", in the order of percl_section. */
extern const char *const percl_section_names[];

#define PERCL_MOMENTS_TENSOR "optimizer.moments"

typedef struct {
    char text[320];
} percl_stored_name;

/* The name of a member's tensor, or in a blend of a key that describes the member. The first
 * member's have no prefix, so that PyTorch loads its tensors as they are. */
static inline percl_stored_name percl_member_name(size_t member, const char *tensor) {
    percl_stored_name name;
    const int start =
        member ? percl_format(name.text, sizeof name.text, "members.%zu.", member) : 0;
    percl_format(name.text + start, sizeof name.text - (size_t)start, "%s", tensor);
    return name;
}

/* The value of the metadata's key "checksum": a CRC-32 as 8 hexadecimal digits. It covers what the
 * file says and not how that is laid out, so it survives a program that saves the same tensors and
 * metadata again, or that adds keys of its own. */
typedef struct {
    char text[9];
} percl_model_checksum;

percl_model_checksum percl_checksum_model_file(const percl_safetensors *file);

#endif
