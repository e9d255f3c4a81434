/* The weights of a blend. Each part of the rows has its own, which its validation rows choose. The
 * members of a variation share its weight equally. */
#include "base/random.h"
#include "train/job.h"
#include "train/measure/meter.h"
#include "train/state.h"

#include <math.h>
#include <string.h>

/* The weights go by a sample of the rows that has at most this many values for each variation. */
enum { MOST_VALUES = 1 << 14, LEAST_ROWS = 1 << 10 };
/* Weights that were chosen on this many rows for each variation flatter them by under a thousandth.
 */
enum { AMPLE_ROWS = 500 };

/* A row's outputs come from one member, and so are noisier than the ensemble's will be. Mixing in
 * any other variation evens out that noise, which flatters even a poor one. So a variation gets
 * weight only if its own loss is within this share of the best, and so many standard errors. */
static const double MARGIN = 0.03, STANDARD_ERRORS = 1.5;

/* Weights that are fitted to few rows do worse than equal ones. So the best few contenders share a
 * part of the weight equally, which is half with this many rows. */
enum { PRIOR_ROWS = 4000, MOST_IN_PRIOR = 6 };
/* The rest is dealt out in this many equal steps. */
enum { STEPS = 16 };
/* Fewer rows than this cannot show that a linear model is worse than the networks. */
enum { TELLING_ROWS = 100 };

/* The variations' predictions of some validation rows. For classes a value is the probability of
 * the truth, and otherwise an output. */
typedef struct {
    const percl_job *job;
    percl_head head;
    size_t part;
    size_t members; /* only the first so many of each variation take part */
    size_t rows, width;
    size_t *list;       /* [rows], rising, of the job's matrix */
    size_t entrants;    /* the variations that have all those members */
    size_t *variations; /* [entrants] */
    double *values;     /* [entrants, rows, width] */
} contest;

static double *values_of(const contest *c, size_t entrant) {
    return c->values + entrant * c->rows * c->width;
}

static bool takes_part(const contest *c, const percl_learner *learner) {
    return learner->part == c->part && learner->member < c->members && learner->z &&
           !learner->record.diverged_epoch;
}

/* Adds a share of a learner's predictions to its variation's. */
static void add_predictions(const contest *c, const percl_learner *learner, double share,
                            percl_prediction *prediction, double *values) {
    const percl_known_rows *known = &c->job->rows.known;
    const percl_range own = percl_validation_rows(c->job, learner);
    const percl_head *head = &c->head;
    for (size_t i = 0; i < c->rows; i++, values += c->width) {
        if (c->list[i] - own.first >= own.count) {
            continue;
        }
        const float *targets = known->targets + c->list[i] * c->job->rows.matrix.target_width;
        prediction->z = learner->z + (c->list[i] - own.first) * head->outputs;
        percl_prediction_average(prediction);
        for (size_t j = 0; j < c->width; j++) {
            const double mean = prediction->mean[head->distribution ? (size_t)targets[0] : j];
            values[j] +=
                share * (head->rescaled || head->distribution || targets[j] > 0 ? mean : 1 - mean);
        }
    }
}

static percl_status choose_rows(percl_arena *arena, contest *c, percl_range left_out,
                                percl_error *error) {
    const percl_part *part = &c->job->rows.parts[c->part];
    const size_t all =
        (part->bags ? part->bags[c->members - 1] : part->validation.count) - left_out.count;
    c->rows = percl_min(all, percl_max(MOST_VALUES / c->width, LEAST_ROWS));
    PERCL_TRY_ALLOCATE(arena, c->list, c->rows, error);
    for (size_t i = 0; i < c->rows; i++) {
        const size_t row = part->validation.first + percl_sampled_row(i, c->rows, all);
        c->list[i] = row + (row >= left_out.first ? left_out.count : 0);
    }
    return PERCL_OK;
}

/* `c` has its job, part and members. */
static percl_status set_up_contest(percl_arena *arena, contest *c, percl_range left_out,
                                   percl_error *error) {
    const percl_job *job = c->job;
    const percl_learner *const end = job->learners + job->learner_count;
    c->head = percl_head_of(job->learners->network, job->rows.parts->encoder->schema.task);
    c->width = c->head.distribution ? 1 : c->head.outputs;
    PERCL_TRY(choose_rows(arena, c, left_out, error));
    size_t *found = NULL, *entrant_of = NULL;
    double *mean = NULL;
    PERCL_TRY_ALLOCATE(arena, found, job->variation_count, error);
    PERCL_TRY_ALLOCATE(arena, entrant_of, job->variation_count, error);
    PERCL_TRY_ALLOCATE(arena, c->variations, job->variation_count, error);
    PERCL_TRY_ALLOCATE(arena, mean, 2 * c->head.outputs, error);
    for (const percl_learner *at = job->learners; at < end; at++) {
        found[at->variation] += takes_part(c, at);
    }
    for (size_t v = 0; v < job->variation_count; v++) {
        entrant_of[v] = c->entrants;
        c->variations[c->entrants] = v;
        c->entrants += found[v] == c->members;
    }
    PERCL_TRY_ALLOCATE(arena, c->values, c->entrants * c->rows * c->width, error);
    percl_prediction prediction = {c->head, 1, .mean = mean, .scratch = mean + c->head.outputs};
    const double share = job->rows.parts->bags ? 1 : 1 / (double)c->members;
    for (const percl_learner *at = job->learners; at < end; at++) {
        if (takes_part(c, at) && found[at->variation] == c->members) {
            add_predictions(c, at, share, &prediction, values_of(c, entrant_of[at->variation]));
        }
    }
    return PERCL_OK;
}

/* The weighted loss of row i, if a weighted sum of predictions is mixed with one more, which brings
 * their weights to `count`. Without `sums` that one stands alone. */
static double row_loss(const contest *c, size_t i, const double *sums, const double *more,
                       double count) {
    const percl_known_rows *known = &c->job->rows.known;
    const float *targets = known->targets + c->list[i] * c->job->rows.matrix.target_width;
    double loss = 0;
    for (size_t j = 0, at = i * c->width; j < c->width; j++, at++) {
        const double value = sums ? (sums[at] + more[at]) / count : more[at];
        loss += c->head.rescaled
                    ? percl_value_loss(&c->head, j, value, targets[c->head.sorted ? 0 : j])
                    : -log(value < 1e-12 ? 1e-12 : value);
    }
    return percl_loss_weight(known, c->list[i]) * loss;
}

/* An overflow gives infinity. */
static double total_loss(const contest *c, const double *sums, size_t entrant, double count) {
    double total = 0;
    for (size_t i = 0; i < c->rows; i++) {
        total += row_loss(c, i, sums, values_of(c, entrant), count);
    }
    return fmin(total, INFINITY);
}

/* A linear model has little noise to begin with, and gains nothing from its ensemble. So it is a
 * contender only where it is the best, or where the rows are too few to tell. */
static bool is_contender(const contest *c, size_t entrant, size_t best, double best_loss) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < c->rows; i++) {
        const double excess = row_loss(c, i, NULL, values_of(c, entrant), 1) -
                              row_loss(c, i, NULL, values_of(c, best), 1);
        sum += excess;
        squares += excess * excess;
    }
    const double standard_error = sqrt(fmax(squares - sum * sum / (double)c->rows, 0));
    const bool must_win =
        c->job->variations[c->variations[entrant]].linear && c->rows >= TELLING_ROWS;
    return entrant == best ||
           (!must_win && sum <= MARGIN * best_loss + STANDARD_ERRORS * standard_error);
}

/* Lists the contenders, the best first, and returns their number. */
static size_t list_contenders(const contest *c, double *losses, size_t *contenders) {
    size_t best = 0, count = 0;
    for (size_t e = 0; e < c->entrants; e++) {
        losses[e] = total_loss(c, NULL, e, 1);
        best = losses[e] < losses[best] ? e : best;
    }
    for (size_t e = 0; e < c->entrants; e++) {
        if (is_contender(c, e, best, losses[best])) {
            size_t place = count++;
            for (; place > 0 && losses[e] < losses[contenders[place - 1]]; place--) {
                contenders[place] = contenders[place - 1];
            }
            contenders[place] = e;
        }
    }
    return count;
}

/* A weighted sum of entrants' predictions. */
typedef struct {
    double *sums;    /* [rows, width] */
    double *weights; /* [variations] */
    double total;
} mixture;

static void mix_in(const contest *c, size_t entrant, double weight, mixture *mix) {
    for (size_t i = 0; i < c->rows * c->width; i++) {
        mix->sums[i] += weight * values_of(c, entrant)[i];
    }
    mix->weights[c->variations[entrant]] += weight;
    mix->total += weight;
}

/* Greedy ensemble selection (Caruana and others, 2004): each step adds the contender that most
 * lowers the loss of the mean, and may add one that is there already. The unchanged recipe always
 * gets a little, so every model has that one's networks first. `weights` has a zero for each
 * variation. */
static percl_status select_greedily(const contest *c, double *weights, percl_error *error) {
    if (c->entrants < 2 || c->variations[0] != 0 || c->rows == 0) {
        weights[0] = 1;
        return PERCL_OK;
    }
    PERCL_SCRATCH(scratch);
    size_t *contenders = NULL;
    double *losses = NULL;
    mixture mix = {.weights = weights};
    PERCL_TRY_ALLOCATE(&scratch, contenders, c->entrants, error);
    PERCL_TRY_ALLOCATE(&scratch, losses, c->entrants, error);
    PERCL_TRY_ALLOCATE(&scratch, mix.sums, c->rows * c->width, error);
    const size_t count = list_contenders(c, losses, contenders);
    const size_t in_prior = percl_min(count, MOST_IN_PRIOR);
    for (size_t i = 0; i < in_prior; i++) {
        mix_in(c, contenders[i], (double)STEPS * PRIOR_ROWS / (double)(c->rows * in_prior), &mix);
    }
    for (size_t step = 0; step < STEPS; step++) {
        size_t chosen = contenders[0];
        double least = INFINITY;
        for (size_t i = 0; count > 1 && i < count; i++) {
            const double loss = total_loss(c, mix.sums, contenders[i], mix.total + 1);
            chosen = loss < least ? contenders[i] : chosen;
            least = fmin(loss, least);
        }
        mix_in(c, chosen, 1, &mix);
    }
    if (weights[0] == 0) {
        mix_in(c, 0, mix.total / 64, &mix);
    }
    for (size_t v = 0; v < c->job->variation_count; v++) {
        weights[v] /= mix.total;
    }
    return PERCL_OK;
}

percl_status percl_weigh_variations(const percl_job *job, size_t part, size_t members,
                                    percl_range left_out, double *weights, percl_error *error) {
    PERCL_SCRATCH(scratch);
    contest c = {job, .part = part, .members = members};
    memset(weights, 0, job->variation_count * sizeof *weights);
    PERCL_TRY(job->variation_count > 1 ? set_up_contest(&scratch, &c, left_out, error) : PERCL_OK);
    return select_greedily(&c, weights, error);
}

percl_status percl_weigh_without(const percl_job *job, percl_range rows, double *weights,
                                 percl_error *error) {
    size_t complete = 0;
    memset(weights, 0, job->variation_count * sizeof *weights);
    for (size_t l = 0; job->variation_count > 1 && l < job->learner_count; l++) {
        const percl_learner *learner = &job->learners[l];
        weights[learner->variation] += learner->part == 0 ? learner->weight : 0;
        complete += learner->part == 0 && learner->member + 1 == job->members && learner->z;
    }
    return complete > 1 && job->rows.parts->validation.count >= AMPLE_ROWS * complete
               ? PERCL_OK
               : percl_weigh_variations(job, 0, job->members, rows, weights, error);
}

/* A member that is continued keeps its weight. If the job ended before its round, it also keeps its
 * parameters, unless they were for other targets. */
static percl_status continue_member(const percl_job *job, percl_learner *learner,
                                    percl_error *error) {
    const percl_member *origin = percl_origin_of(job, learner);
    if (!learner->weights && !job->new_head) {
        PERCL_TRY(percl_allocate_results(job, learner, error));
        percl_copy_tensors(origin->network, origin->parameters, learner->network,
                           learner->network->tensor_count, learner->weights);
        learner->z = NULL;
    }
    learner->weight = learner->weights ? origin->weight : 0;
    return PERCL_OK;
}

percl_status percl_weigh_learners(percl_job *job, percl_error *error) {
    PERCL_SCRATCH(scratch);
    double *weights = NULL;
    PERCL_TRY_ALLOCATE(&scratch, weights, job->rows.part_count * job->variation_count, error);
    for (size_t part = 0; part < job->rows.part_count; part++) {
        PERCL_TRY(percl_weigh_variations(job, part, job->members, (percl_range){0},
                                         weights + part * job->variation_count, error));
    }
    const bool continues_members = job->facts.init && job->facts.init->info.members > 1;
    for (percl_learner *at = job->learners; at < job->learners + job->learner_count; at++) {
        at->weight =
            weights[at->part * job->variation_count + at->variation] / (double)job->members;
        PERCL_TRY(continues_members ? continue_member(job, at, error) : PERCL_OK);
    }
    return PERCL_OK;
}
