/* Data sets from tables in memory, through Apache Arrow's C stream interface. */
#ifndef PERCL_ARROW_H
#define PERCL_ARROW_H

#include <percl/data.h>

/* Arrow's structs, under the guards that let every library declare them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* These are percl_data_read, _read_more, _read_like and _read_for, of a table in place of a file.
 * The table is `count` streams side by side, each of record batches or of one column, with equally
 * many rows. They are read to their ends, and the caller releases them, also after a failure. */
PERCL_API percl_status percl_data_from_arrow(struct ArrowArrayStream *streams, size_t count,
                                             const percl_options *options, percl_data **data,
                                             percl_error *error);
PERCL_API percl_status percl_data_from_arrow_more(struct ArrowArrayStream *streams, size_t count,
                                                  const percl_options *options,
                                                  const percl_model *init, percl_data **data,
                                                  percl_error *error);
PERCL_API percl_status percl_data_from_arrow_like(struct ArrowArrayStream *streams, size_t count,
                                                  const percl_options *options,
                                                  const percl_data *training, percl_data **data,
                                                  percl_error *error);
PERCL_API percl_status percl_data_from_arrow_for(struct ArrowArrayStream *streams, size_t count,
                                                 const percl_options *options,
                                                 const percl_model *model, percl_data **data,
                                                 percl_error *error);

#endif
