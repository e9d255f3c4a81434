/* The named presets, which choose the settings that the user left open. */
#include "base/sizes.h"
#include "train/setup.h"

#include <math.h>

/* From this many columns on, the recipe for arrays only standardises them, and takes a lower rate.
 */
enum { WIDE = 256 };
/* Images of fewer pixels than this cost so little that they are better off as tables. */
enum { FEW_PIXELS = 100 };
enum { NARROW = 64, FEW_UNITS = 16, LEAST_BAG = 2, FEW_ROWS = 500, LEAST_TO_HOLD_OUT = 40 };

/* How much a preset spends on a table of up to some 50,000 rows. */
typedef struct {
    double networks;
    double epochs, steps; /* the least of each */
    bool blends, searches;
    double halves_from; /* the rows from which a blend has half as many networks of each kind */
} effort;

static double clamp(double value, double least, double most) {
    return fmin(fmax(value, least), most);
}

/* Sets a setting unless it is fixed. A change to a fixed one would be undone later anyway, but
 * rules that read the setting in the meantime must see its final value. */
#define CHOOSE(field, value) ((void)(fixed->field || ((void)(settings->field = (value)), true)))

/* Whether the numbers are coordinates, whose first weights or table assume their range. */
static bool takes_coordinates(const percl_settings *settings) {
    return settings->embedding == PERCL_HASH_GRID || settings->embedding == PERCL_FOURIER ||
           (settings->embedding == PERCL_EMBEDDING_NONE && settings->activation == PERCL_SINE);
}

/* Under every preset, coordinates get the range that their method's authors give them. */
static void scale_coordinates(const percl_facts *facts, percl_settings *settings) {
    if (takes_coordinates(settings) && !facts->sparse) {
        settings->scale = settings->embedding ? PERCL_SCALE_UNIT : PERCL_SCALE_SYMMETRIC;
    }
}

/* Everything else is the options' defaults. This preset never changes. */
static percl_status choose_plain(const void *context, const percl_facts *facts,
                                 const percl_setting_flags *fixed, percl_settings *settings,
                                 percl_error *error) {
    (void)context, (void)fixed, (void)error;
    settings->extends_init = facts->init && !facts->incremental;
    settings->blurred = settings->scale == PERCL_SCALE_RANK; /* which stores 65 quantiles */
    settings->lr = percl_optimizers[settings->optimizer].lr;
    scale_coordinates(facts, settings);
    return PERCL_OK;
}

static void choose_update(const percl_facts *facts, const percl_setting_flags *fixed,
                          percl_settings *settings) {
    CHOOSE(optimizer, settings->momentum == 0 ? PERCL_ADAM : settings->optimizer);
    /* A rate that ends at 0 would waste much of each short incremental call. */
    CHOOSE(schedule, facts->incremental ? PERCL_CONSTANT : PERCL_COSINE);
    settings->lr =
        settings->optimizer == PERCL_SGD ? 0.02 : percl_optimizers[settings->optimizer].lr;
    settings->beta2 = 0.95;
    /* A ReLU unit that no row excites never learns again, and a narrow layer has none to spare. */
    CHOOSE(activation,
           facts->narrowest > 0 && facts->narrowest < FEW_UNITS ? PERCL_GELU : PERCL_RELU);
}

/* The most bags that the groups can fill, in every fold. A group that is the only one of its class
 * must always train, so it goes into no bag. */
static double bags_of_groups(const percl_facts *facts, const percl_settings *settings) {
    const size_t held_out = settings->folds ? percl_divide_up(facts->groups, settings->folds) : 0;
    return (double)(facts->groups - held_out) - (double)(facts->classes ? facts->classes - 1 : 0);
}

/* Each network holds out an eighth of the rows, or `most` if that is fewer. */
static void choose_bags(double networks, double most, const percl_facts *facts,
                        const percl_setting_flags *fixed, percl_settings *settings) {
    /* An even number keeps two cores busy. */
    CHOOSE(ensemble, networks > 1 ? 2 * (uint64_t)ceil(networks / 2) : 1);
    const double rows = (double)facts->rows;
    const double bags = fmax(fmax((double)settings->ensemble, 8), round(rows / most));
    const double filled =
        facts->groups && !facts->timed ? fmin(bags, bags_of_groups(facts, settings)) : bags;
    if (!fixed->validation && filled >= 3 && rows >= (double)facts->classes + LEAST_BAG * bags) {
        CHOOSE(ensemble, percl_min(settings->ensemble, (size_t)filled));
        settings->validation = 1 / filled;
        /* With --time, every member validates on the latest rows, so there are no bags. */
        settings->bagging =
            !settings->no_shuffle && !facts->timed && (double)settings->ensemble <= filled;
    }
}

/* A trained model soon learns a few new rows by heart, and is then worse than it was. So it holds
 * some of them out, and keeps its best epoch. Rows that are ordered by time are all trained on,
 * since the latest ones are what the model is to learn. */
static void choose_for_fine_tuning(const percl_facts *facts, const percl_setting_flags *fixed,
                                   percl_settings *settings) {
    const size_t units = facts->groups ? facts->groups : facts->rows;
    if (settings->extends_init && !facts->init->info.bare && !facts->timed &&
        units >= facts->classes + LEAST_TO_HOLD_OUT) {
        CHOOSE(validation, fmin(1.0 / 8, 2000 / (double)facts->rows));
    }
}

/* For images, sparse rows, linear models and networks that exist already, the columns are only
 * scaled. */
static void choose_for_arrays(const effort *spend, const percl_facts *facts,
                              const percl_setting_flags *fixed, percl_settings *settings) {
    const double rows = (double)facts->rows;
    const bool wide = facts->features >= WIDE;
    if (!fixed->hidden) {
        settings->hidden = (percl_hidden){2, {256, 256}};
        choose_bags(fmin(spend->networks, spend->searches ? 8 : 2), 2000, facts, fixed, settings);
    }
    choose_for_fine_tuning(facts, fixed, settings);
    settings->scale = wide ? PERCL_SCALE_STANDARD : PERCL_SCALE_ROBUST;
    settings->lr = settings->optimizer == PERCL_ADAM && !wide ? 0.004 : settings->lr;
    settings->dropout = 0.1;
    settings->weight_decay = clamp(500 / rows, 0.05, 0.5);
    settings->batch = (uint64_t)clamp(rows / 16, 16, 128);
    settings->epochs = (uint64_t)fmax(clamp(400000 / rows, 10, 30),
                                      ceil(300 / ceil(rows / (double)settings->batch)));
    /* This is more than there is usually time for, and the time limit then cuts it down. */
    settings->epochs *= spend->searches ? 8 : 1;
    /* The best epoch is kept, but the schedule runs to its end. */
    settings->patience = settings->validation > 0 ? 1000000000 : 0;
}

/* Centring would make the rows dense. Nearly all the weights are in the first layer, and every step
 * updates them, so that layer is narrow and the batches are large. */
static void suit_sparse(const percl_facts *facts, const percl_setting_flags *fixed,
                        percl_settings *settings) {
    const double width = 16 * floor(clamp(0x1p24 / (double)facts->features / 16, 1, 8));
    settings->hidden = (percl_hidden){1, {(uint32_t)width}};
    settings->scale = PERCL_SCALE_NONE;
    settings->scaled_targets = true;
    CHOOSE(batch, (uint64_t)clamp((double)facts->rows / 32, 16, 1024));
    CHOOSE(epochs, 10);
}

static void choose_length(const effort *spend, const percl_facts *facts,
                          const percl_setting_flags *fixed, percl_settings *settings) {
    const double rows = ceil((double)facts->rows * (1 - settings->validation));
    const double most = clamp(16 * round(1.9 * sqrt(rows) / 16), 16, 256);
    /* Even batches, because a short last one would make a noisy step. */
    CHOOSE(batch, (uint64_t)ceil(rows / ceil(rows / most)));
    const double batches = ceil(rows / (double)settings->batch);
    CHOOSE(epochs, (uint64_t)ceil(clamp(spend->steps / batches,
                                        spend->epochs * fmin(cbrt(50000 / rows), 1), 400)));
    if (settings->validation > 0 && !fixed->patience) {
        settings->patience = settings->epochs / 4 + 2;
        settings->growing_patience = true;
    }
}

static void choose_for_table(const effort *spend, const percl_facts *facts,
                             const percl_setting_flags *fixed, percl_settings *settings) {
    const bool regression = facts->task == PERCL_TASK_REGRESSION;
    if (facts->rare_counts && settings->loss == PERCL_SQUARED && !fixed->output_activation) {
        CHOOSE(loss, PERCL_POISSON);
    }
    /* Quantiles would widen to take in the noise of dropout and of a high rate. The ensemble's mean
     * has neither, so its intervals would cover too much. */
    const bool quantiles = settings->loss == PERCL_PINBALL;
    /* Regression gains more from depth than from width, and classes gain more from a wide first
     * layer. Residual connections need layers of equal widths. */
    settings->hidden = regression || settings->residual ? (percl_hidden){3, {64, 64, 64}}
                                                        : (percl_hidden){2, {96, 64}};
    settings->scale = PERCL_SCALE_RANK;
    CHOOSE(embedding, settings->activation == PERCL_SINE ? PERCL_EMBEDDING_NONE : PERCL_PERIODIC);
    settings->fitted_start = !takes_coordinates(settings) && settings->activation != PERCL_SINE;
    if (settings->optimizer == PERCL_ADAM) {
        settings->even_rates = true;
        settings->lr = quantiles ? 0.005 : regression ? 0.012 : 0.007;
    }
    if (settings->schedule == PERCL_COSINE) {
        settings->warmup = 0.05;
        settings->fading = true;
    }
    settings->dropout = quantiles ? 0 : regression ? 0.02 : 0.075;
    settings->weight_decay = regression ? 0.35 : 0.6;
    /* Variations and the trend take their inputs from an encoding that is made for the embedding.
     * Whoever gives the size of the ensemble gets just that many networks, all alike. */
    const bool may_differ = settings->embedding == PERCL_PERIODIC && !fixed->ensemble;
    const bool blends = spend->blends && may_differ && !facts->sweep;
    /* A trend would carry the targets around a layer that is meant to be a bottleneck. */
    settings->trend = may_differ && regression && !percl_has_deviance(settings->loss) &&
                      settings->output_activation == PERCL_LINEAR &&
                      facts->narrowest >= facts->targets;
    /* Networks that differ gain more than more of one kind, so a blend has half as many of each,
     * unless their bags would then have too few rows to weigh them by. */
    const double rows = (double)facts->rows;
    const double share = blends && !facts->validate_all && rows >= spend->halves_from ? 0.5 : 1;
    choose_bags(share * spend->networks * fmin(sqrt(250000 / rows), 1), 20000, facts, fixed,
                settings);
    settings->blends = blends && settings->validation > 0;
    settings->searches = settings->blends && spend->searches;
    /* A lone network grows too sure that a row is not of a class. An ensemble's mean does not. */
    if (settings->ensemble == 1 && settings->loss == PERCL_SOFTMAX && facts->classes > 2) {
        settings->label_smoothing = 0.002;
    }
    /* So do all the networks if a few rows happen to be separable, which proves little. */
    if (settings->loss == PERCL_SOFTMAX && rows < FEW_ROWS) {
        settings->label_smoothing = fmin(1 / rows, 0.05);
    }
    choose_length(spend, facts, fixed, settings);
}

static bool is_table(const percl_facts *facts, const percl_setting_flags *fixed) {
    if (facts->init || facts->on_device || facts->sparse || facts->narrowest == 0) {
        return false;
    }
    /* Rows that are made up for a benchmark or a check show nothing, and layers that are given for
     * them are meant as they stand. */
    if (facts->made_up) {
        return !fixed->hidden && facts->features < WIDE;
    }
    return facts->features < FEW_PIXELS || !percl_has_pixels(facts);
}

static percl_status choose_auto(const void *context, const percl_facts *facts,
                                const percl_setting_flags *fixed, percl_settings *settings,
                                percl_error *error) {
    (void)error;
    settings->extends_init = facts->init && !facts->incremental;
    settings->blurred = true;
    if (settings->algorithm != PERCL_BACKPROP) {
        settings->epochs = (uint64_t)clamp(2000000 / (double)facts->rows, 10, 1000);
        return PERCL_OK;
    }
    choose_update(facts, fixed, settings);
    (is_table(facts, fixed) ? choose_for_table : choose_for_arrays)(context, facts, fixed,
                                                                    settings);
    if (facts->sparse) {
        suit_sparse(facts, fixed, settings);
    }
    /* The weights of sines are their frequencies, which decay would take away. */
    settings->weight_decay = settings->activation == PERCL_SINE ? 0 : settings->weight_decay;
    scale_coordinates(facts, settings);
    return PERCL_OK;
}

/* Batches of about `batch` rows, and enough epochs for both of the least numbers. */
static void choose_steps(double batch, double epochs, double steps, const percl_facts *facts,
                         const percl_setting_flags *fixed, percl_settings *settings) {
    const double rows = ceil((double)facts->rows * (1 - settings->validation));
    CHOOSE(batch, (uint64_t)ceil(rows / ceil(rows / batch)));
    settings->epochs = (uint64_t)ceil(fmax(steps / ceil(rows / (double)settings->batch), epochs));
}

/* The finest level has about one corner for each row, and on a lattice the rows are its corners.
 * The table does most of the learning, so the network after it is small. */
static void choose_for_grid(const percl_survey *survey, const percl_facts *facts,
                            const percl_setting_flags *fixed, percl_settings *settings) {
    const double rows = (double)facts->rows;
    CHOOSE(grid_resolution, (uint64_t)clamp(survey->side, 1, PERCL_FINEST_GRID));
    const double side = (double)settings->grid_resolution;
    const double entries = fmin(pow(side + 1, (double)facts->numbers), 2 * rows);
    settings->grid_size = (uint64_t)exp2(clamp(ceil(log2(entries)), 3, 22));
    settings->grid_levels = 4 * (uint64_t)clamp(ceil(log2(side / PERCL_COARSEST_GRID) / 2), 1, 4);
    const uint32_t width =
        16 * (uint32_t)clamp(ceil((double)(facts->targets + facts->classes) / 4), 1, 8);
    settings->hidden = (percl_hidden){2, {width, width}};
    settings->beta2 = 0.99;
    settings->epsilon = 1e-15; /* a fine entry's gradient is tiny, as few rows reach it */
    choose_steps(clamp(rows / 16, 64, 4096), 40, 2000, facts, fixed, settings);
}

/* A smooth activation interpolates far better than ReLU, and gains from many steps. With few rows,
 * still more steps only bend it between them. */
static void choose_for_smooth(const percl_survey *survey, const percl_facts *facts,
                              const percl_setting_flags *fixed, percl_settings *settings) {
    settings->hidden = (percl_hidden){3, {64, 64, 64}};
    settings->activation = fixed->activation ? settings->activation : PERCL_SILU;
    settings->fourier_scale = survey->detailed ? survey->side / 16 : 0.3;
    const double rows = (double)facts->rows;
    choose_steps(clamp(16 * round(sqrt(rows) / 20), 64, 256), 30, clamp(4 * rows, 8000, 25000),
                 facts, fixed, settings);
}

/* Data without noise cannot be fitted too closely, so there is no regulariser and no row is held
 * out. A grid follows detail that no small network could, but it interpolates a smooth function
 * less well. */
static percl_status choose_function(const void *context, const percl_facts *facts,
                                    const percl_setting_flags *fixed, percl_settings *settings,
                                    percl_error *error) {
    if (settings->algorithm != PERCL_BACKPROP) {
        return choose_plain(context, facts, fixed, settings, error);
    }
    percl_survey survey;
    PERCL_TRY(percl_survey_rows(facts, &survey, error));
    const bool sine = settings->activation == PERCL_SINE;
    CHOOSE(embedding, survey.detailed && !sine ? PERCL_HASH_GRID : PERCL_EMBEDDING_NONE);
    choose_update(facts, fixed, settings);
    (settings->embedding == PERCL_HASH_GRID ? choose_for_grid : choose_for_smooth)(&survey, facts,
                                                                                   fixed, settings);
    settings->lr = settings->optimizer == PERCL_ADAM ? 0.01 : settings->lr;
    settings->warmup = settings->schedule == PERCL_COSINE ? 0.05 : 0;
    settings->scale = facts->sparse ? PERCL_SCALE_NONE : PERCL_SCALE_SYMMETRIC;
    settings->scaled_targets = !facts->on_device && !facts->init;
    settings->extends_init = facts->init && !facts->incremental;
    settings->blurred = true;
    scale_coordinates(facts, settings);
    return PERCL_OK;
}

/* A narrow layer regularises a network enough. If all its layers are narrow, their few weights also
 * have further to go. */
static void suit_narrow(const void *context, size_t candidate, percl_recipe *recipe) {
    (void)context, (void)candidate;
    const percl_architecture *network = &recipe->network->architecture;
    size_t narrow = 0;
    for (size_t l = 1; l < network->layers; l++) {
        narrow += network->width[l] < NARROW;
    }
    const bool all = narrow == network->layers - 1;
    if (narrow > 0 || all) {
        recipe->dropout = recipe->weight_decay = 0;
    }
    if (all && recipe->optimizer == PERCL_ADAM && recipe->schedule == PERCL_COSINE) {
        recipe->lr *= 5;
    }
}

const percl_preset *percl_named_preset(percl_preset_name name) {
    static const effort quick = {1, 16, 1000, .blends = false};
    static const effort full = {8, 32, 2500, .blends = true, .halves_from = FEW_ROWS};
    static const effort most = {8, 32, 2500, .blends = true, .searches = true, .halves_from = 3000};
    static const percl_preset presets[] = {
        [PERCL_PRESET_AUTO] = {choose_auto, suit_narrow, .context = &full},
        [PERCL_PRESET_PLAIN] = {.choose = choose_plain, .without_dates = true},
        [PERCL_PRESET_FAST] = {choose_auto, suit_narrow, .context = &quick},
        [PERCL_PRESET_FUNCTION] = {.choose = choose_function},
        [PERCL_PRESET_BEST] = {choose_auto, suit_narrow, .context = &most},
    };
    return &presets[name];
}
