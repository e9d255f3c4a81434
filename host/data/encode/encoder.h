/* Preprocessing: what turns a data set's columns into a network's inputs and targets. It is fitted
 * on training rows, and stored in the model. */
#ifndef PERCL_ENCODE_ENCODER_H
#define PERCL_ENCODE_ENCODER_H

#include "base/arena.h"
#include "data/encode/feature.h"
#include "data/encode/words.h"
#include "data/table/dataset.h"
#include "options/choices.h"
#include "shared/kinds.h"

typedef struct {
    percl_scale scale;
    bool scale_targets; /* standardise regression targets */
    size_t bins;        /* above 1: a number also becomes this many piecewise-linear inputs */
    bool numbers_first; /* the scaled numbers are the first inputs, where an embedding takes them */
    bool lookups;       /* columns of many categories come next, each as an index into its table */
    bool dates;         /* columns of dates become numbers, and are not left out */
    percl_target_scale target_scale; /* how `scale_targets` is fitted; no file keeps it */
    /* For privacy, the model stores no value of a single row: each is one that several rows share,
     * or their mean. */
    bool blurred;
    bool first_release;      /* for release 0.1.0's checkpoints: no weights and no origins */
    bool linear, statistics; /* those two sections are filled; both need `numbers_first` */
} percl_encoding;

/* An encoded row is made of these sections, in this order. Any of them may be empty. */
typedef enum {
    PERCL_SECTION_NUMBERS,    /* the scaled numbers, if they come first for an embedding */
    PERCL_SECTION_LOOKUPS,    /* an index into the embedding's table for each looked-up column */
    PERCL_SECTION_STATISTICS, /* target means and counts of those columns, and of their pairs */
    PERCL_SECTION_OTHERS,     /* all else: one-hot categories, bins and indicators */
    PERCL_SECTION_LINEAR,     /* the numbers again, only standardised, for linear models */
    PERCL_SECTIONS
} percl_section;

/* What a network takes of an encoded row. It has a bit for each section that is left out, so the
 * view 0 is the whole row. */
typedef uint32_t percl_view;
#define PERCL_WITHOUT(section) ((percl_view)1 << PERCL_SECTION_##section)

enum {
    PERCL_LEAST_SHARING_ROWS = 5, /* for privacy, no table holds a value that fewer rows have */
    PERCL_MOST_MEANS = 4,         /* the classes or targets whose means a table gives */
    PERCL_STEPS_IN_A_UNIT = 4096  /* a table's values are whole steps, which keeps the file short */
};

/* One table of the STATISTICS section, and the rule by which it is made from rows. A value's inputs
 * are its target means and then its log count; target_means.c has the arithmetic. */
typedef struct {
    percl_value_table table;
    size_t least_rows; /* that a value must have */
    float share;       /* of a pair's two columns' own means, which its means leave out */
    float priors[PERCL_MOST_MEANS], scales[PERCL_MOST_MEANS];
} percl_statistic;

typedef struct {
    size_t count;
    percl_statistic *items; /* those of single columns, and then those of pairs */
    size_t means;
    size_t targets[PERCL_MOST_MEANS]; /* each mean's class or target; past the last, it is 0 */
} percl_statistics;

/* What was fitted to a column of text, as percl_lexicon describes it. */
typedef struct {
    percl_names spellings;
    uint32_t *word_of;
    size_t words;
    float *values;
} percl_vocabulary;

/* The scores of the texts in the data set that an encoder was fitted to. No row's target has
 * entered its own scores, so encoding that data set takes these. A copy of the encoder has none. */
typedef struct {
    const percl_data *data;
    float *scores; /* [the data's rows, schema.parts] */
} percl_held_out_scores;

enum { PERCL_BACKGROUND_ROWS = 16 };

typedef struct percl_encoder {
    percl_schema schema;
    percl_feature *features;         /* [schema.features], then [schema.parts] */
    percl_target *targets;           /* [schema.targets] */
    size_t *target_columns;          /* [schema.targets]: where each is in the schema */
    size_t inputs;                   /* of an encoded row */
    size_t sections[PERCL_SECTIONS]; /* how many of those each section has */
    size_t numbers;                  /* the features that are numbers or parts */
    size_t lookups, entries; /* the features that are looked up, and the rows of their table */
    percl_statistics statistics;
    percl_vocabulary *vocabularies; /* [schema.parts]: a column of text has the one at its slot */
    percl_held_out_scores held_out;
    /* NULL, or [features and parts, PERCL_BACKGROUND_ROWS]: made-up rows that stand for the
     * training rows, as values for percl_encode_value; see background.c. */
    double *background;
    percl_encoding encoding;
    percl_arena memory; /* owns the arrays, and those of the features */
} percl_encoder;

static inline size_t percl_feature_count(const percl_encoder *encoder) {
    return encoder->schema.features + encoder->schema.parts;
}

static inline percl_lexicon percl_lexicon_of(const percl_encoder *encoder,
                                             const percl_column *column) {
    const percl_vocabulary *known = &encoder->vocabularies[column->slot];
    return (percl_lexicon){column->scores,         known->words,
                           known->spellings.count, (const char *const *)known->spellings.items,
                           known->word_of,         known->values};
}

/* How many numbers a column of text becomes, for a schema's task. */
static inline size_t percl_count_scores(const percl_schema *schema) {
    const size_t classes = schema->classes.count;
    return classes == 2 ? 1 : percl_min(percl_max(classes, schema->targets), PERCL_MOST_SCORES);
}

static inline bool percl_view_has(percl_view view, percl_section section) {
    return !(view >> section & 1);
}

size_t percl_view_width(const percl_encoder *encoder, percl_view view);

/* Copies a view of `count` encoded rows to `to`, whose rows start `stride` values apart. */
void percl_copy_view(const percl_encoder *encoder, percl_view view, const float *rows, size_t count,
                     float *to, size_t stride);

/* Empties STATISTICS and LINEAR, each if the view `unused` leaves it out. The other sections stay.
 */
void percl_encoder_drop(percl_encoder *encoder, percl_view unused);

/* A column with more categories than an entry has values is looked up, where the encoding allows.
 */
static inline bool percl_has_many_categories(const percl_column *column) {
    return column->role == PERCL_ROLE_CATEGORY && column->categories.count > LOOKUP_VALUES;
}

/* `count` rows of a data set: list[first], list[first + 1] and so on, or with no list the rows
 * from `first`. */
typedef struct {
    const size_t *list;
    size_t first, count;
} percl_rows;

static inline size_t percl_row_at(percl_rows rows, size_t index) {
    return rows.list ? rows.list[rows.first + index] : rows.first + index;
}

/* Classes and origins come from the whole data set, and all else from the given rows. */
percl_status percl_encoder_fit(const percl_data *data, percl_rows rows, percl_encoding encoding,
                               percl_encoder **encoder, percl_error *error);

/* Passes `inputs` unnamed numbers through. `targets` counts classes for classification. */
percl_status percl_encoder_plain(size_t inputs, percl_task task, size_t targets,
                                 percl_encoder **encoder, percl_error *error);

/* Keeps the preprocessing of `encoder`'s features, and fits the task and targets of `data`. The
 * STATISTICS section keeps its columns and its width, and gets the means of the new targets. */
percl_status percl_encoder_retarget(const percl_encoder *encoder, const percl_data *data,
                                    percl_rows rows, percl_encoding targets, percl_encoder **fitted,
                                    percl_error *error);

/* Makes a copy that also has inputs for what is new in `data`: categories, missing values, and
 * numbers or dates beyond the old range. A value that had its own inputs before keeps them. One
 * that the new rows have more often than the old takes its STATISTICS from the new rows. */
percl_status percl_encoder_extend(const percl_encoder *encoder, const percl_data *data,
                                  bool blurred, percl_encoder **extended, percl_error *error);

/* For each input of an extended encoder, and each row of its table, gives the old one that the same
 * values used to set. An input whose values used to set none gets PERCL_NOWHERE. */
void percl_trace_extension(const percl_encoder *old, const percl_encoder *extended, size_t *inputs,
                           size_t *entries);

percl_status percl_encoder_copy(const percl_encoder *encoder, percl_encoder **copy,
                                percl_error *error);
void percl_encoder_free(percl_encoder *encoder);

/* As JSON, for the model file. The caller frees the text. */
percl_status percl_encoder_to_json(const percl_encoder *encoder, char **json, percl_error *error);
percl_status percl_encoder_from_json(const char *json, percl_encoder **encoder, percl_error *error);

/* Writes [rows.count, inputs], all finite. Any data set will do whose columns, categories and
 * classes can be matched with the fitted ones. */
percl_status percl_encode_features(const percl_encoder *encoder, const percl_data *data,
                                   percl_rows rows, float *inputs, percl_error *error);

/* Writes the background as [PERCL_BACKGROUND_ROWS, inputs]. An encoder that has none gives rows of
 * each number's median, and of each category in turn. */
void percl_encode_background(const percl_encoder *encoder, float *inputs);

/* Completes a row once percl_encode_value has written all its features. */
static inline void percl_encode_statistics(const percl_encoder *encoder, float *inputs) {
    for (size_t i = 0; i < encoder->statistics.count; i++) {
        percl_encode_table(&encoder->statistics.items[i].table, encoder->features, inputs);
    }
}

/* Writes the STATISTICS section for training, with row i's at statistics + i * stride. The stored
 * tables include each training row's own target, so these values are made afresh from `rows`. The
 * `hidden_count` rows from the place `hidden_first` on contribute nothing, and get the statistics
 * of all the others. Each other row gets those of the rows outside its own fold. */
percl_status percl_encode_out_of_fold(const percl_encoder *encoder, const percl_data *data,
                                      percl_rows rows, size_t hidden_first, size_t hidden_count,
                                      float *statistics, size_t stride, percl_error *error);

/* The data set's own array if encoding would only copy it, else NULL. */
const float *percl_encode_in_place(const percl_encoder *encoder, const percl_data *data);

/* Sparse features go by their position. They stay sparse if the encoder changes no value, and the
 * network then takes each row's span of the data's entries in place of its inputs. */
bool percl_stays_sparse(const percl_encoder *encoder, const percl_data *data);
void percl_encode_spans(const percl_data *data, percl_rows rows, float *spans);

/* Writes [rows.count, targets]: the encoder's class indices, or scaled values, which are first
 * divided by any exposure. A missing target is NaN. A label that the encoder has never seen is an
 * error that names it. `truths` is NULL, or gets a regression's values as the data has them. */
percl_status percl_encode_targets(const percl_encoder *encoder, const percl_data *data,
                                  percl_rows rows, float *targets, double *truths,
                                  percl_error *error);

/* ---- For the files of this folder. A result of false means that there is no memory. ---- */

/* The data's column for a fitted feature, column of dates or text, or target. It is PERCL_NOWHERE
 * if the data lacks that, or has it in another role. `cursor` starts at 0, and carries the search
 * for columns that go by their order. */
size_t percl_find_column(const percl_schema *fitted, size_t column, const percl_schema *given,
                         size_t *cursor);

/* The value of a category such as "17", for a column that was fitted as numbers. It is NaN if the
 * category is no number, or is a marker of missing values. */
double percl_number_of_category(const percl_schema *fitted, const char *category);

/* Writes [rows.count, features and parts], as percl_encode_value takes them. */
percl_status percl_read_values(const percl_encoder *encoder, const percl_data *data,
                               percl_rows rows, double *values, percl_error *error);

/* Fits one column of text, and writes its part of `held_out`. The targets must be fitted. */
percl_status percl_fit_vocabulary(percl_encoder *encoder, const percl_data *data, percl_rows rows,
                                  size_t column, percl_error *error);

/* The encoder must be finished. */
percl_status percl_fit_background(percl_encoder *encoder, const percl_data *data, percl_rows rows,
                                  percl_error *error);

/* Writes the rows' codes to codes[feature], for each feature for which that is not NULL. */
percl_status percl_encode_codes(const percl_encoder *encoder, const percl_data *data,
                                percl_rows rows, uint16_t *const *codes, percl_error *error);

/* What becomes of an encoder's statistics. */
typedef enum {
    PERCL_CHOOSE_TABLES, /* it has none yet */
    PERCL_REFIT_TABLES,  /* it has new targets */
    PERCL_EXTEND_TABLES  /* it has more rows */
} percl_table_work;

/* The encoder's inputs must be placed, and they are placed again afterwards. */
percl_status percl_fit_statistics(percl_encoder *encoder, const percl_data *data, percl_rows rows,
                                  percl_table_work work, percl_error *error);

/* Takes an encoder that has only its schema, and gives it features and targets that pass their
 * values on unchanged. */
bool percl_encoder_prepare(percl_encoder *encoder);

/* Makes an encoder with what was fitted to each feature of another, and with the unfitted targets
 * of a schema. It needs finishing, also after a failure. */
bool percl_encoder_join(const percl_encoder *encoder, const percl_schema *targets,
                        percl_encoder **joined);

/* Works out the inputs' places and counts, and all else that follows from what was fitted. */
void percl_encoder_place(percl_encoder *encoder);

/* If `ok`, places the inputs of `made` and gives it to the caller. Otherwise it frees `made`, and
 * reports a lack of memory. */
percl_status percl_encoder_finish(bool ok, percl_encoder *made, percl_encoder **encoder,
                                  percl_error *error);

#endif
