/* The library's calls that the command does not reach, for record.py and replay.py.
 *
 *   calls options                          lists the options
 *   calls gates OUT                        saves a network of step units
 *   calls train OUT DATA FLAGS             trains, and writes percl_model_to_bytes
 *   calls more IN OUT DATA FLAGS           trains on from such bytes
 *   calls interrupt SHARE OUT DATA FLAGS   leaves a checkpoint after that share of the epochs
 */
#include <percl/percl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static percl_error error;
static percl_options *options;
static percl_device *device;
static percl_data *data;
static percl_model *model;
static const char *checkpoint;

static void must(percl_status status) {
    if (status != PERCL_OK) {
        fprintf(stderr, "calls: status %d: %s\n", (int)status, error.message);
        exit(1);
    }
}

static int is_repeatable(const char *name) {
    const percl_option_info *info = NULL;
    for (size_t i = 0; (info = percl_option_at(i)); i++) {
        if (strcmp(info->name, name) == 0) {
            return info->repeatable;
        }
    }
    return 0;
}

/* Takes DATA and the command's flags, up to a NULL. */
static void prepare(char **words) {
    must(percl_options_create(&options, &error));
    for (char **word = words + 1; *word; word++) {
        const char *name = *word + 2;
        const char *value = word[1] && strncmp(word[1], "--", 2) != 0 ? *++word : "true";
        if (strcmp(name, "init") == 0) {
            must(percl_model_load(value, &model, &error));
        } else if (is_repeatable(name)) {
            must(percl_options_add(options, name, value, &error));
        } else {
            must(percl_options_set(options, name, value, &error));
        }
        checkpoint = strcmp(name, "checkpoint") == 0 ? value : checkpoint;
    }
    must(percl_device_open(options, &device, &error));
    must(percl_data_read(words[0], options, &data, &error));
}

static void list_options(void) {
    const percl_option_info *info = NULL;
    for (size_t i = 0; (info = percl_option_at(i)); i++) {
        printf("%s\t%s\t%s\t%s\t%d\n", info->name, info->group,
               info->argument ? info->argument : "", info->default_value ? info->default_value : "",
               info->repeatable != 0);
    }
}

static void save_gates(const char *path) {
    const uint32_t widths[] = {3, 2, 1};
    const float first[] = {1, 1, 0, 1, 1, 1}, first_biases[] = {0, -2.5f};
    const float second[] = {1, -1}, second_bias = -0.5f;
    must(percl_model_create(widths, 2, "step", "step", &model, &error));
    must(percl_model_set_layer(model, 0, 0, first, first_biases, &error));
    must(percl_model_set_layer(model, 0, 1, second, &second_bias, &error));
    must(percl_model_save(model, path, &error));
}

static void read_bytes(const char *path) {
    static char bytes[1 << 20];
    size_t size = 0;
    FILE *file = fopen(path, "rb");
    if (file) {
        size = fread(bytes, 1, sizeof bytes, file);
        fclose(file);
    }
    must(percl_model_from_bytes(bytes, size, &model, &error));
}

static void write_bytes(const char *path) {
    void *bytes = NULL;
    size_t size = 0;
    must(percl_model_to_bytes(model, &bytes, &size, &error));
    must(percl_file_write(path, bytes, size, &error));
    free(bytes);
}

static int stop_at_share(const percl_progress *progress, void *share) {
    return (double)progress->epoch >= *(double *)share * (double)progress->epochs;
}

static int take_checkpoint(const percl_progress *progress, void *path) {
    (void)progress;
    return rename(checkpoint, path) == 0;
}

static void run_until(percl_progress_fn stop, void *context) {
    percl_job *job = NULL;
    must(percl_job_create(device, data, options, &job, &error));
    percl_job_set_init(job, model);
    percl_job_set_progress(job, stop, context);
    const percl_status status = percl_job_run(job, &error);
    percl_job_free(job);
    if (status != PERCL_ERROR_INTERRUPTED) {
        must(status);
        fputs("calls: the run ended before it was interrupted\n", stderr);
        exit(1);
    }
}

/* The callback can stop a job repeatably only between epochs. A resumed job writes a checkpoint
 * after its first step, and that one holds an unfinished epoch too. */
static void interrupt(double share, char *path) {
    run_until(stop_at_share, &share);
    must(percl_options_set(options, "resume", "true", &error));
    run_until(take_checkpoint, path);
}

int main(int count, char **words) {
    const char *verb = count > 1 ? words[1] : "";
    if (strcmp(verb, "options") == 0) {
        list_options();
    } else if (strcmp(verb, "gates") == 0 && count > 2) {
        save_gates(words[2]);
    } else if (strcmp(verb, "train") == 0 && count > 3) {
        prepare(words + 3);
        must(percl_train(device, data, options, &model, &error));
        write_bytes(words[2]);
    } else if (strcmp(verb, "more") == 0 && count > 4) {
        prepare(words + 4);
        read_bytes(words[2]);
        must(percl_train_more(device, data, options, model, &error));
        write_bytes(words[3]);
    } else if (strcmp(verb, "interrupt") == 0 && count > 4) {
        prepare(words + 4);
        interrupt(strtod(words[2], NULL), words[3]);
    } else {
        fputs("calls: wrong usage; see the top of calls.c\n", stderr);
        return 2;
    }
    percl_model_free(model);
    percl_data_free(data);
    percl_device_close(device);
    percl_options_free(options);
    return 0;
}
