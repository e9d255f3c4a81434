/* All that presets and the rules for options may know of what is to be learned. */
#ifndef PERCL_TRAIN_FACTS_H
#define PERCL_TRAIN_FACTS_H

#include "serve/model/model.h"

typedef struct {
    size_t rows;
    size_t features;    /* columns before encoding */
    size_t numbers;     /* those of them that are not categories */
    size_t many_valued; /* those that have many categories */
    size_t date_parts;  /* further numbers, if dates are used */
    percl_task task;
    size_t classes;
    size_t targets;
    bool sparse; /* and so wide that the rows should stay so */
    bool negative_target;
    bool on_device;          /* the rows are in a caller's buffers, which the host never reads */
    const percl_model *init; /* the model to start from, or NULL */
    bool incremental;        /* `init` goes on with its optimiser's state */
    size_t groups;           /* 0 if the rows have none */
    bool timed;              /* held-out rows must be the latest */
} percl_facts;

static inline percl_facts percl_facts_of(const percl_data *data) {
    const percl_data_info *info = percl_data_about(data);
    percl_facts facts = {.rows = info->rows,
                         .timed = data->keys.times != NULL,
                         .features = info->features,
                         .date_parts = data->schema.date_parts,
                         .sparse = data->sparse.entries && data->complete &&
                                   info->features > PERCL_MANY_FEATURES,
                         .task = info->task,
                         .classes = info->classes,
                         .targets = info->targets};
    for (size_t c = 0; c < data->schema.names.count; c++) {
        facts.numbers += data->schema.columns[c].role == PERCL_ROLE_NUMBER;
        facts.many_valued += percl_has_many_categories(&data->schema.columns[c]);
    }
    for (size_t i = 0; i < info->rows * info->targets; i++) {
        facts.negative_target |= data->targets[i] < 0;
    }
    return facts;
}

#endif
