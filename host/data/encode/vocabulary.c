/* Fitting a column of text: choosing its words, and then their weights; words.h says how both are
 * used.
 *
 * The weights of a score are a ridge regression of one target on the texts' TF-IDF vectors. Such a
 * fit knows its own rows far better than new ones, and a network that saw those scores would trust
 * them too much. So the rows are cut into folds, and each row's score for training comes from a fit
 * to the other folds. The lexicon keeps the mean of those fits. */
#include "base/checksum.h"
#include "base/random.h"
#include "base/text.h"
#include "data/encode/statistics.h"

#include <math.h>

enum { FOLDS = 8, LEAST_STEPS = 2, MOST_STEPS = 40, LONGEST_WORD = 48 };
enum { LARGEST_VALUE = (1 << 24) / PERCL_STEPS_IN_A_UNIT }; /* that a model file takes */
static const float RIDGE = 4;

/* The rows that a column is fitted to. A "row" below is a place among them. */
typedef struct {
    const percl_data *data;
    percl_rows rows;
    size_t column;
    percl_arena memory;
} text_rows;

static void clear_rows(text_rows *from) {
    percl_arena_clear(&from->memory);
}

static const char *text_of(const text_rows *from, size_t row) {
    const char *text = percl_data_text(from->data, from->column, percl_row_at(from->rows, row));
    return text ? text : "";
}

static uint32_t hash_text(const text_rows *from, size_t row) {
    const char *text = text_of(from, row);
    return percl_checksum(0, text, strlen(text));
}

/* The same for rows of one group or, if there are no groups, of the same text. */
static uint32_t owner_of(const text_rows *from, size_t row) {
    const double *groups = from->data->keys.groups;
    return groups ? percl_checksum(0, &groups[percl_row_at(from->rows, row)], sizeof *groups)
                  : hash_text(from, row);
}

/* Copies the next word that is not too long, and moves `*text` past it. False at the end. */
static bool take_word(const char **text, char word[LONGEST_WORD + 1]) {
    for (size_t length = 0; (length = percl_find_word(text)) > 0;) {
        *text += length;
        if (length <= LONGEST_WORD) {
            memcpy(word, *text - length, length);
            word[length] = '\0';
            return true;
        }
    }
    return false;
}

/* ---- Choosing the words ---- */

/* The first few different hashes that were seen. */
typedef struct {
    uint32_t count, hashes[PERCL_LEAST_SHARING_ROWS];
} few;

static void add_to_few(few *seen, uint32_t hash) {
    size_t place = 0;
    while (place < seen->count && seen->hashes[place] != hash) {
        place++;
    }
    if (place == seen->count && place < PERCL_LEAST_SHARING_ROWS) {
        seen->hashes[seen->count++] = hash;
    }
}

typedef struct {
    size_t folded; /* its place in the census */
    size_t rows, last_row;
    few texts, owners;
} word_count;

static bool is_shared(const word_count *word) {
    return percl_min(word->texts.count, word->owners.count) == PERCL_LEAST_SHARING_ROWS;
}

/* Every word of the rows. Spellings that differ only in letter case are one word. */
typedef struct {
    percl_names spellings, folded;
    size_t *word_of;    /* [spellings.count] */
    word_count *counts; /* [folded.count] */
    size_t spelling_room, count_room;
} census;

static void clear_census(census *all) {
    percl_names_clear(&all->spellings);
    percl_names_clear(&all->folded);
    free(all->word_of);
    free(all->counts);
}

/* NULL if there is no memory. */
static word_count *find_count(census *all, const char *spelling) {
    const size_t spellings = all->spellings.count, words = all->folded.count;
    const size_t index = percl_names_add(&all->spellings, spelling);
    if (index == PERCL_NOWHERE || !PERCL_RESERVE(all->word_of, all->spelling_room, spellings + 1) ||
        !PERCL_RESERVE(all->counts, all->count_room, words + 1)) {
        return NULL;
    }
    if (index == spellings) {
        percl_text_buffer buffer;
        all->word_of[index] =
            percl_names_add(&all->folded, percl_text_in_form(spelling, PERCL_FOLDED, &buffer));
        all->counts[words] = (word_count){words, .last_row = PERCL_NOWHERE};
    }
    return all->word_of[index] == PERCL_NOWHERE ? NULL : &all->counts[all->word_of[index]];
}

/* The length of the run of characters up to the next space. One within a number, as in
 * "(555) 867 5309", does not end it. */
static size_t measure_run(const char *run) {
    size_t length = strcspn(run, " \t\r\n");
    while (length > 0 && run[length] == ' ' && percl_is_digit(run[length + 1]) &&
           (percl_is_digit(run[length - 1]) || run[length - 1] == ')')) {
        length += 1 + strcspn(run + length + 1, " \t\r\n");
    }
    return length;
}

/* Whether such a run could identify someone, however often it occurs:
 * an e-mail address, a user's handle, or a long number such as that of a phone or an account. */
static bool is_identifier(const char *run, size_t length) {
    size_t digits = 0;
    for (size_t i = 0; i < length; i++) {
        digits += percl_is_digit(run[i]);
    }
    return digits > 4 || memchr(run, '@', length);
}

static bool take_census(const text_rows *from, census *all) {
    for (size_t row = 0; row < from->rows.count; row++) {
        const char *text = text_of(from, row), *run_end = text;
        const uint32_t hash = hash_text(from, row), owner = owner_of(from, row);
        bool hidden = false;
        for (char word[LONGEST_WORD + 1]; take_word(&text, word);) {
            while (run_end < text) {
                const char *run = run_end + strspn(run_end, " \t\r\n");
                run_end = run + measure_run(run);
                hidden = is_identifier(run, (size_t)(run_end - run));
            }
            word_count *count = hidden ? NULL : find_count(all, word);
            if (count) {
                add_to_few(&count->texts, hash);
                add_to_few(&count->owners, owner);
                count->rows += count->last_row != row;
                count->last_row = row;
            } else if (!hidden) {
                return false;
            }
        }
    }
    return true;
}

/* The shared words come first, and the commoner ones first among those. */
static int by_use(const void *left, const void *right) {
    const word_count *a = left, *b = right;
    return is_shared(a) != is_shared(b) ? (is_shared(b) ? 1 : -1)
           : a->rows != b->rows         ? (a->rows < b->rows ? 1 : -1)
                                        : (a->folded > b->folded) - (a->folded < b->folded);
}

/* The spellings of the chosen words, in the order in which they are found. */
typedef struct {
    percl_names *texts;
    uint32_t *word_of; /* [PERCL_MOST_CATEGORIES] */
} spelling_list;

static bool add_spelling(spelling_list list, const char *text, size_t word) {
    const size_t count = list.texts->count;
    const size_t index = count < PERCL_MOST_CATEGORIES ? percl_names_add(list.texts, text) : 0;
    if (index == count) {
        list.word_of[index] = (uint32_t)word;
    }
    return index != PERCL_NOWHERE;
}

/* Lists each word in lower, title and upper case, and then in any other way that the rows spell it.
 * `places` has the place of each of the census's words among the chosen ones. */
static bool list_spellings(const census *all, const size_t *places, size_t words,
                           spelling_list list) {
    bool ok = add_spelling(list, "", 0);
    for (size_t word = 0; ok && word < words; word++) {
        const char *folded = all->folded.items[all->counts[word].folded];
        const size_t length = strlen(folded), capitals[] = {0, 1, length};
        for (size_t i = 0; ok && i < 3 && length <= LONGEST_WORD; i++) {
            char spelling[2 * LONGEST_WORD + 1];
            percl_change_case(folded, capitals[i], spelling);
            ok = add_spelling(list, spelling, word);
        }
    }
    for (size_t i = 0; ok && i < all->spellings.count; i++) {
        const size_t word = places[all->word_of[i]];
        ok = word >= words || add_spelling(list, all->spellings.items[i], word);
    }
    return ok;
}

/* Fills in all of the vocabulary but its weights. */
static percl_status choose_words(text_rows *from, size_t scores, percl_arena *memory,
                                 percl_vocabulary *to, percl_error *error) {
    PERCL_CLEARED_BY(clear_census) census all = {0};
    if (!take_census(from, &all)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    if (all.counts) {
        qsort(all.counts, all.folded.count, sizeof *all.counts, by_use);
    }
    size_t *places = NULL, *moved = NULL, words = 0;
    spelling_list list = {&to->spellings, NULL};
    PERCL_TRY_ALLOCATE(&from->memory, places, all.folded.count, error);
    PERCL_TRY_ALLOCATE(&from->memory, moved, PERCL_MOST_CATEGORIES, error);
    PERCL_TRY_ALLOCATE(&from->memory, list.word_of, PERCL_MOST_CATEGORIES, error);
    for (size_t i = 0; all.counts && i < all.folded.count; i++) {
        places[all.counts[i].folded] = i;
        words += is_shared(&all.counts[i]) && i < PERCL_MOST_WORDS;
    }
    /* "" is no number, so they are sorted by their bytes. */
    if (!list_spellings(&all, places, words, list) || !percl_names_sort(list.texts, moved)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    to->words = words;
    PERCL_TRY_ALLOCATE(memory, to->word_of, list.texts->count, error);
    PERCL_TRY_ALLOCATE(memory, to->values, words * (1 + scores), error);
    for (size_t i = 0; i < list.texts->count; i++) {
        to->word_of[moved[i]] = list.word_of[i];
    }
    for (size_t word = 0; all.counts && word < words; word++) {
        const double idf =
            1 + log((double)(1 + from->rows.count) / (double)(1 + all.counts[word].rows));
        to->values[word * (1 + scores)] = percl_in_steps(idf * idf, LARGEST_VALUE);
    }
    return PERCL_OK;
}

/* ---- Fitting the weights ---- */

/* A value for each fold's fit. All are solved side by side, in one pass over the texts. */
typedef struct {
    float of[FOLDS];
} by_fold;

/* The rows' TF-IDF vectors, and the working memory of conjugate gradients. */
typedef struct {
    size_t rows, words;
    size_t *starts; /* [rows + 1] */
    percl_entry *entries;
    size_t entry_room;
    uint8_t *folds;
    float *weights; /* [rows], with a mean of 1 */
    /* [rows]: the centred target; and, under the fit that leaves the row out, its score and how
     * fast that changes along the direction. */
    float *targets, *scores, *slopes;
    by_fold *solution, *residual, *direction, *product; /* [words] */
} regression;

static void clear_regression(regression *r) {
    free(r->entries);
}

/* Appends a row's vector. `places` has each word's latest entry. False if there is no memory. */
static bool add_vector(regression *r, size_t row, const char *text, const percl_vocabulary *known,
                       size_t scores, size_t *places) {
    const size_t first = r->starts[row];
    size_t end = first;
    /* A text has no more words than bytes. */
    if (!PERCL_RESERVE(r->entries, r->entry_room, first + strlen(text) + 1) || !r->entries) {
        return false;
    }
    for (char word[LONGEST_WORD + 1]; take_word(&text, word);) {
        const size_t spelling = percl_names_find(&known->spellings, word);
        if (spelling == PERCL_NOWHERE) {
            continue;
        }
        const uint32_t index = known->word_of[spelling];
        if (places[index] >= first && places[index] < end &&
            r->entries[places[index]].index == index) {
            r->entries[places[index]].value++;
        } else {
            places[index] = end;
            r->entries[end++] = (percl_entry){index, 1};
        }
    }
    double squares = 0;
    for (size_t e = first; e < end; e++) {
        percl_entry *entry = &r->entries[e]; /* whose value is its count so far */
        entry->value = percl_word_uses[(size_t)fminf(entry->value, PERCL_MOST_REPEATS)] *
                       sqrtf(known->values[entry->index * (1 + scores)]);
        squares += entry->value * entry->value;
    }
    for (size_t e = first; e < end; e++) {
        r->entries[e].value /= (float)sqrt(squares);
    }
    r->starts[row + 1] = end;
    return true;
}

static percl_status start_regression(text_rows *from, const percl_vocabulary *known, size_t scores,
                                     regression *r, percl_error *error) {
    percl_arena *memory = &from->memory;
    const size_t rows = r->rows = from->rows.count, words = r->words = known->words;
    size_t *places = NULL;
    PERCL_TRY_ALLOCATE(memory, places, words, error);
    PERCL_TRY_ALLOCATE(memory, r->starts, rows + 1, error);
    PERCL_TRY_ALLOCATE(memory, r->folds, rows, error);
    PERCL_TRY_ALLOCATE(memory, r->weights, 4 * rows, error);
    PERCL_TRY_ALLOCATE(memory, r->solution, 4 * words, error);
    r->targets = r->weights + rows;
    r->scores = r->targets + rows;
    r->slopes = r->scores + rows;
    r->residual = r->solution + words;
    r->direction = r->residual + words;
    r->product = r->direction + words;
    double total = 0;
    for (size_t row = 0; row < rows; row++) {
        if (!add_vector(r, row, text_of(from, row), known, scores, places)) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        r->folds[row] = (uint8_t)(percl_random_bits(0, owner_of(from, row)) % FOLDS);
        total += r->weights[row] =
            (float)percl_evidence_of(from->data, percl_row_at(from->rows, row));
    }
    for (size_t row = 0; row < rows; row++) {
        r->weights[row] *= (float)((double)rows / total);
    }
    return PERCL_OK;
}

/* Adds a row's vector, times its weight and each fold's factor, in every fit but its own fold's. */
static void add_row(const regression *r, size_t row, by_fold factors, by_fold *sums) {
    factors.of[r->folds[row]] = 0;
    for (size_t e = r->starts[row]; e < r->starts[row + 1]; e++) {
        const float value = r->entries[e].value * r->weights[row];
        by_fold *sum = &sums[r->entries[e].index];
        for (size_t f = 0; f < FOLDS; f++) {
            sum->of[f] += value * factors.of[f];
        }
    }
}

/* product = (X'WX + RIDGE) direction, where X has the rows' vectors and W their weights. */
static void multiply(const regression *r) {
    for (size_t word = 0; word < r->words; word++) {
        for (size_t f = 0; f < FOLDS; f++) {
            r->product[word].of[f] = RIDGE * r->direction[word].of[f];
        }
    }
    for (size_t row = 0; row < r->rows; row++) {
        by_fold slopes = {{0}};
        for (size_t e = r->starts[row]; e < r->starts[row + 1]; e++) {
            for (size_t f = 0; f < FOLDS; f++) {
                slopes.of[f] += r->entries[e].value * r->direction[r->entries[e].index].of[f];
            }
        }
        r->slopes[row] = slopes.of[r->folds[row]];
        add_row(r, row, slopes, r->product);
    }
}

static double dot(const regression *r, const by_fold *a, const by_fold *b, size_t fold) {
    double sum = 0;
    for (size_t word = 0; word < r->words; word++) {
        sum += (double)a[word].of[fold] * b[word].of[fold];
    }
    return sum;
}

/* How well the left-out rows' scores would follow their targets after these steps, at the best
 * scale. */
static double agreement(const regression *r, const double *steps) {
    double product = 0, squares = 0;
    for (size_t row = 0; row < r->rows; row++) {
        const double score = r->scores[row] + steps[r->folds[row]] * r->slopes[row];
        product += r->weights[row] * score * r->targets[row];
        squares += r->weights[row] * score * score;
    }
    return product / sqrt(squares);
}

/* Makes one step of conjugate gradients, if that raises the agreement above `best`. Stopping there
 * shrinks the weights further than RIDGE does, where the words say little. */
static bool improve(const regression *r, double *best) {
    multiply(r);
    double squares[FOLDS], steps[FOLDS];
    for (size_t f = 0; f < FOLDS; f++) {
        squares[f] = dot(r, r->residual, r->residual, f);
        steps[f] = squares[f] > 0 ? squares[f] / dot(r, r->direction, r->product, f) : 0;
    }
    const double reached = agreement(r, steps);
    if (!(reached > *best)) {
        return false;
    }
    *best = reached;
    for (size_t row = 0; row < r->rows; row++) {
        r->scores[row] += (float)steps[r->folds[row]] * r->slopes[row];
    }
    for (size_t f = 0; f < FOLDS; f++) {
        for (size_t word = 0; word < r->words; word++) {
            r->solution[word].of[f] += (float)steps[f] * r->direction[word].of[f];
            r->residual[word].of[f] -= (float)steps[f] * r->product[word].of[f];
        }
        const float turn =
            squares[f] > 0 ? (float)(dot(r, r->residual, r->residual, f) / squares[f]) : 0;
        for (size_t word = 0; word < r->words; word++) {
            r->direction[word].of[f] = r->residual[word].of[f] + turn * r->direction[word].of[f];
        }
    }
    return true;
}

/* Standardises `targets`, and fits `solution` and `scores` to them. */
static void solve(const regression *r) {
    percl_moments moments = {0};
    percl_measure_columns(r->targets, 1,
                          (percl_weighted_rows){{.count = r->rows}, r->weights, false}, &moments);
    const double mean = percl_mean(&moments), spread = percl_deviation(&moments);
    memset(r->solution, 0, 2 * r->words * sizeof *r->solution);
    for (size_t row = 0; row < r->rows; row++) {
        r->scores[row] = 0;
        r->targets[row] = spread > 0 ? (float)((r->targets[row] - mean) / spread) : 0;
        by_fold target;
        for (size_t f = 0; f < FOLDS; f++) {
            target.of[f] = r->targets[row];
        }
        add_row(r, row, target, r->residual);
    }
    memcpy(r->direction, r->residual, r->words * sizeof *r->direction);
    /* The first step mostly fits the commonest words, and says little about those that follow. */
    double best = -INFINITY;
    for (size_t step = 1; step <= MOST_STEPS && improve(r, &best); step++) {
        best = step < LEAST_STEPS ? -INFINITY : best;
    }
}

/* What a score is fitted to, in a row with these encoded targets. Each class has a score of its
 * own, unless they are too many. Each score then tells one random half of them from the other. */
static float target_for(const percl_schema *schema, size_t score, const float *encoded) {
    const size_t classes = schema->classes.count;
    if (classes > PERCL_MOST_SCORES) {
        return (float)(percl_random_bits((uint32_t)score, (uint32_t)*encoded) & 1);
    }
    return classes ? (float)(*encoded == (float)(score + (classes == 2))) : encoded[score];
}

static percl_status fit_weights(text_rows *from, const percl_encoder *encoder,
                                percl_vocabulary *known, float *held_out, percl_error *error) {
    const percl_schema *schema = &encoder->schema;
    const size_t scores = schema->columns[from->column].scores;
    PERCL_CLEARED_BY(clear_regression) regression r = {0};
    float *encoded = NULL;
    PERCL_TRY_ALLOCATE(&from->memory, encoded, from->rows.count * schema->targets, error);
    PERCL_TRY(percl_encode_targets(encoder, from->data, from->rows, encoded, NULL, error));
    PERCL_TRY(start_regression(from, known, scores, &r, error));
    for (size_t score = 0; score < scores; score++) {
        for (size_t row = 0; row < r.rows; row++) {
            r.targets[row] = target_for(schema, score, encoded + row * schema->targets);
        }
        solve(&r);
        for (size_t word = 0; word < r.words; word++) {
            float *values = known->values + word * (1 + scores);
            double sum = 0;
            for (size_t f = 0; f < FOLDS; f++) {
                sum += r.solution[word].of[f];
            }
            values[1 + score] = percl_in_steps(sum / FOLDS * sqrtf(values[0]), LARGEST_VALUE);
        }
        for (size_t row = 0; row < r.rows; row++) {
            held_out[percl_row_at(from->rows, row) * schema->parts + score] =
                r.starts[row + 1] > r.starts[row] ? r.scores[row] : NAN;
        }
    }
    return PERCL_OK;
}

percl_status percl_fit_vocabulary(percl_encoder *encoder, const percl_data *data, percl_rows rows,
                                  size_t column, percl_error *error) {
    const percl_column *fitted = &encoder->schema.columns[column];
    percl_vocabulary *known = &encoder->vocabularies[fitted->slot];
    float *held_out = encoder->held_out.scores + fitted->slot;
    PERCL_CLEARED_BY(clear_rows) text_rows from = {data, rows, .column = column};
    bool *is_fitted = NULL;
    PERCL_TRY_ALLOCATE(&from.memory, is_fitted, data->info.rows, error);
    for (size_t row = 0; row < rows.count; row++) {
        is_fitted[percl_row_at(rows, row)] = true;
    }
    PERCL_TRY(choose_words(&from, fitted->scores, &encoder->memory, known, error));
    PERCL_TRY(fit_weights(&from, encoder, known, held_out, error));
    const percl_lexicon lexicon = percl_lexicon_of(encoder, fitted);
    for (size_t row = 0; row < data->info.rows; row++) {
        double scores[PERCL_MOST_SCORES];
        if (!is_fitted[row]) {
            percl_score_text(&lexicon, percl_data_text(data, column, row), scores);
            for (size_t i = 0; i < lexicon.scores; i++) {
                held_out[row * encoder->schema.parts + i] = (float)scores[i];
            }
        }
    }
    return PERCL_OK;
}
