/* Data sets: rows of features, with or without targets, as they were read. Scaling and encoding
 * belong to a model. */
#ifndef PERCL_DATA_H
#define PERCL_DATA_H

#include <percl/options.h>

typedef struct percl_data percl_data;
typedef struct percl_model percl_model;

typedef enum percl_task {
    PERCL_TASK_NONE = 0, /* no targets */
    PERCL_TASK_CLASSIFICATION = 1,
    PERCL_TASK_REGRESSION = 2,
    PERCL_TASK_MULTILABEL = 3
} percl_task;

/* Reads a file for training; "-" is standard input. Reads the options of the group "data". */
PERCL_API percl_status percl_data_read(const char *path, const percl_options *options,
                                       percl_data **data, percl_error *error);

/* The same for a job that starts from `init`, which may be NULL. Its features are read as it reads
 * them, and are not guessed afresh. */
PERCL_API percl_status percl_data_read_more(const char *path, const percl_options *options,
                                            const percl_model *init, percl_data **data,
                                            percl_error *error);

/* Reads a test file whose columns mean what those of `training` do. */
PERCL_API percl_status percl_data_read_like(const char *path, const percl_options *options,
                                            const percl_data *training, percl_data **data,
                                            percl_error *error);

/* Reads a file whose columns mean what they did when `model` was trained. Its target may be
 * absent, and rows without one are kept. */
PERCL_API percl_status percl_data_read_for(const char *path, const percl_options *options,
                                           const percl_model *model, percl_data **data,
                                           percl_error *error);

/* Reads rows to predict, a part at a time, so that a file of any length fits in memory. Columns
 * match as in percl_data_read_for, but targets and weights are passed over. `model` must outlive
 * the reader. */
typedef struct percl_reader percl_reader;
PERCL_API percl_status percl_reader_open(const char *path, const percl_options *options,
                                         const percl_model *model, percl_reader **reader,
                                         percl_error *error);
/* Gives the next rows, at most `rows` of them, for the caller to free; NULL after the last. After
 * a failure the reader can only be closed. */
PERCL_API percl_status percl_reader_next(percl_reader *reader, size_t rows, percl_data **data,
                                         percl_error *error);
PERCL_API void percl_reader_close(percl_reader *reader);

/* Copies `features`, row-major [rows, columns]. NaN is a missing value. */
PERCL_API percl_status percl_data_from_array(const float *features, size_t rows, size_t columns,
                                             percl_data **data, percl_error *error);

/* Copies compressed sparse rows, which stay sparse in training and prediction. Row r has `values`
 * at the columns `indices`, from starts[r] to starts[r + 1] - 1, and zeros elsewhere. Its indices
 * count from 0, and rise. The result is used as an array's is. */
PERCL_API percl_status percl_data_from_sparse(const size_t *starts, const uint32_t *indices,
                                              const float *values, size_t rows, size_t columns,
                                              percl_data **data, percl_error *error);

/* Copies one class a row, each from 0 to classes - 1. A class need not occur. */
PERCL_API percl_status percl_data_set_labels(percl_data *data, const int32_t *labels,
                                             size_t classes, percl_error *error);

/* Gives a file's or a table's rows a class that none of them has, so that their model has an output
 * for it and can learn it from later rows. The classes stay sorted. */
PERCL_API percl_status percl_data_add_class(percl_data *data, const char *label,
                                            percl_error *error);

/* Copies [rows, columns] targets for PERCL_TASK_REGRESSION, or 0 and 1 for _MULTILABEL. */
PERCL_API percl_status percl_data_set_targets(percl_data *data, percl_task task,
                                              const float *targets, size_t columns,
                                              percl_error *error);

/* As percl_data_from_array and percl_data_set_targets. A column keeps float64 if float32 would
 * merge its values. For rows that a trained model is to take, give that `model`; otherwise NULL. */
PERCL_API percl_status percl_data_from_array_f64(const double *features, size_t rows,
                                                 size_t columns, const percl_model *model,
                                                 percl_data **data, percl_error *error);
PERCL_API percl_status percl_data_set_targets_f64(percl_data *data, percl_task task,
                                                  const double *targets, size_t columns,
                                                  percl_error *error);

/* Copies one weight a row, none negative. A row of weight 0 counts nowhere. */
PERCL_API percl_status percl_data_set_weights(percl_data *data, const float *weights,
                                              percl_error *error);

/* Each copies one value a row, and does what the options "group" and "time" do for a file: held-out
 * rows then share no group with the training rows, or are later than them. */
PERCL_API percl_status percl_data_set_groups(percl_data *data, const int32_t *groups,
                                             percl_error *error);
PERCL_API percl_status percl_data_set_times(percl_data *data, const double *times,
                                            percl_error *error);

/* Names the features of a data set made from an array, and its classes or else its targets, so
 * that a model trained on it matches a file's columns and labels by name. Either list may be
 * NULL. Call it after setting the labels or targets. */
PERCL_API percl_status percl_data_set_names(percl_data *data, const char *const *features,
                                            const char *const *outputs, percl_error *error);

PERCL_API void percl_data_free(percl_data *data);

typedef struct percl_data_info {
    size_t size;
    size_t rows;
    size_t columns;  /* of the file, whatever their role */
    size_t features; /* numbers and categories; dates and texts are not among them */
    percl_task task;
    size_t classes; /* 0 unless the task is classification */
    size_t targets;
    size_t skipped_rows; /* left out for having no target */
    size_t notices;
} percl_data_info;

typedef struct percl_column_info {
    size_t size;
    const char *name;
    /* "number", "category", "date", "text", "target", "weight", "exposure" or "ignored" */
    const char *role;
    const char *details; /* for people: "3 categories, 2 missing", "looks like an identifier" */
} percl_column_info;

/* These results belong to the data set. An index past the end gives NULL. */
PERCL_API const percl_data_info *percl_data_about(const percl_data *data);
PERCL_API const percl_column_info *percl_data_column(const percl_data *data, size_t column);
/* A sentence about something that the reader guessed or left out. */
PERCL_API const char *percl_data_notice(const percl_data *data, size_t index);
/* [rows, features]. A category is its index, and a missing value is NaN. Sparse data makes this
 * copy in the first call, and gives NULL if memory is short. */
PERCL_API const float *percl_data_features(const percl_data *data);
/* [rows, targets]. A class is its index, and a missing target is NaN. */
PERCL_API const float *percl_data_targets(const percl_data *data);
PERCL_API const char *percl_data_class(const percl_data *data, size_t index);
/* The columns that the option "keep" names, in its order, and their cells as they were written. */
PERCL_API const char *percl_data_kept_name(const percl_data *data, size_t index);
PERCL_API const char *percl_data_kept_cell(const percl_data *data, size_t row, size_t index);

#endif
