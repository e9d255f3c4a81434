/* The public functions that read training and test data. They are here because a run that resumes
 * from a checkpoint must guess its columns as the release that began it did. */
#include "base/error.h"
#include "data/encode/encoder.h"
#include "data/readers/reader.h"
#include "data/table/dataset.h"
#include "options/options.h"
#include "serve/model/model.h"
#include "train/checkpoint/checkpoint.h"

static percl_reading for_run(const percl_options *options, percl_purpose purpose,
                             const percl_schema *schema) {
    const bool resumes = percl_options_choice(options, "resume") == 1;
    return (percl_reading){
        options, purpose, schema,
        resumes && percl_checkpoint_has_old_guesses(percl_options_text(options, "checkpoint", 0))};
}

percl_status percl_data_read(const char *path, const percl_options *options, percl_data **data,
                             percl_error *error) {
    return percl_data_read_more(path, options, NULL, data, error);
}

percl_status percl_data_read_more(const char *path, const percl_options *options,
                                  const percl_model *init, percl_data **data, percl_error *error) {
    const percl_schema *start = init ? &init->encoder->schema : NULL;
    return percl_read_file(path, for_run(options, PERCL_READ_TO_TRAIN, start), data, error);
}

percl_status percl_data_read_like(const char *path, const percl_options *options,
                                  const percl_data *training, percl_data **data,
                                  percl_error *error) {
    if (!training) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the training data must not be NULL");
    }
    return percl_read_file(path, for_run(options, PERCL_READ_TO_TEST, &training->schema), data,
                           error);
}

percl_status percl_data_from_arrow(struct ArrowArrayStream *streams, size_t count,
                                   const percl_options *options, percl_data **data,
                                   percl_error *error) {
    return percl_data_from_arrow_more(streams, count, options, NULL, data, error);
}

percl_status percl_data_from_arrow_more(struct ArrowArrayStream *streams, size_t count,
                                        const percl_options *options, const percl_model *init,
                                        percl_data **data, percl_error *error) {
    const percl_schema *start = init ? &init->encoder->schema : NULL;
    return percl_read_arrow(streams, count, for_run(options, PERCL_READ_TO_TRAIN, start), data,
                            error);
}

percl_status percl_data_from_arrow_like(struct ArrowArrayStream *streams, size_t count,
                                        const percl_options *options, const percl_data *training,
                                        percl_data **data, percl_error *error) {
    if (!training) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the training data must not be NULL");
    }
    return percl_read_arrow(streams, count, for_run(options, PERCL_READ_TO_TEST, &training->schema),
                            data, error);
}
