/* The job's list of learners, and what each one's network and recipe are. */
#include "train/job.h"

#include <math.h>
#include <string.h>

/* Makes room for one more item. The room doubles whenever the count reaches a power of two. */
static percl_status grow(void **items, size_t count, size_t size, percl_error *error) {
    if (count & (count - 1)) {
        return PERCL_OK;
    }
    void *larger = percl_allocate(2 * count + 1, size);
    if (!larger) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    if (count > 0) {
        memcpy(larger, *items, count * size);
    }
    free(*items);
    *items = larger;
    return PERCL_OK;
}

percl_status percl_add_variation(percl_job *job, percl_variation variation, percl_error *error) {
    void *variations = job->variations;
    PERCL_TRY(grow(&variations, job->variation_count, sizeof variation, error));
    job->variations = variations;
    job->variations[job->variation_count++] = variation;
    return PERCL_OK;
}

const percl_member *percl_origin_of(const percl_job *job, const percl_learner *learner) {
    const percl_model *init = job->facts.init;
    return init ? &init->members[learner->member % init->info.members] : NULL;
}

/* Views are compared, so each has the bits of all the optional sections that are empty. */
static percl_view without_empty_sections(const percl_job *job, percl_view view) {
    const size_t *sections = job->rows.parts->encoder->sections;
    return view | (sections[PERCL_SECTION_LOOKUPS] ? 0 : PERCL_WITHOUT(LOOKUPS)) |
           (sections[PERCL_SECTION_STATISTICS] ? 0 : PERCL_WITHOUT(STATISTICS)) |
           (sections[PERCL_SECTION_LINEAR] ? 0 : PERCL_WITHOUT(LINEAR));
}

bool percl_takes_main_view(const percl_job *job, const percl_learner *learner) {
    return learner->view == without_empty_sections(job, percl_main_view());
}

/* The network as it is for the model that is kept. */
static percl_member_design first_design(const percl_job *job, size_t candidate,
                                        const percl_variation *variation,
                                        const percl_member *origin) {
    percl_member_design design = {job->candidates.recipes[candidate].network->architecture,
                                  .view = percl_main_view()};
    percl_architecture *own = &design.architecture;
    if (origin && percl_is_blend(job->facts.init)) {
        const percl_architecture *had = &origin->network->architecture;
        const percl_hidden hidden = percl_hidden_of(had);
        percl_set_widths(own, had->width[0], &hidden, job->setup.outputs);
        own->activation = had->activation;
        own->embedding = had->embedding;
        own->numbers = had->numbers;
        own->lookups = had->lookups;
#define KEEP_SWITCH(type, field, name) own->field = had->field;
        PERCL_NETWORK_SWITCHES(KEEP_SWITCH)
        design.view = origin->view;
    }
    percl_vary_design(variation, &design);
    design.view = without_empty_sections(job, design.view);
    own->width[0] = (uint32_t)percl_view_width(job->rows.parts->encoder, design.view);
    own->entries = own->lookups ? (uint32_t)job->rows.parts->encoder->entries : 0;
    return design;
}

static void resize(percl_architecture *architecture, size_t inputs, size_t entries) {
    architecture->nominal_inputs = inputs == architecture->width[0] ? 0 : architecture->width[0];
    architecture->width[0] = (uint32_t)inputs;
    architecture->entries = architecture->lookups ? (uint32_t)entries : 0;
}

percl_member_design percl_design_of(const percl_job *job, const percl_learner *learner,
                                    const percl_encoder *encoder) {
    percl_member_design design =
        first_design(job, learner->candidate, &job->variations[learner->variation],
                     percl_origin_of(job, learner));
    resize(&design.architecture, percl_view_width(encoder, design.view), encoder->entries);
    return design;
}

double percl_epoch_work(const percl_network *network) {
    double work = 0;
    for (size_t o = 0; o < network->operation_count; o++) {
        work += network->operations[o].work;
    }
    return work;
}

percl_status percl_variation_work(const percl_job *job, const percl_variation *variation,
                                  double *work, percl_error *error) {
    const percl_member_design design = first_design(job, 0, variation, NULL);
    percl_network *network = NULL;
    PERCL_TRY(percl_network_create(&design.architecture, &network, error));
    *work = percl_epoch_work(network) *
            (double)percl_vary_epochs(variation, job->setup.settings.epochs) * (double)job->each;
    free(network);
    return PERCL_OK;
}

/* Whether the two are sure to have the same network. */
static bool are_alike(const percl_job *job, const percl_learner *a, const percl_learner *b) {
    const percl_recipe *recipes = job->candidates.recipes;
    const percl_member *first = percl_origin_of(job, a), *second = percl_origin_of(job, b);
    return recipes[a->candidate].network == recipes[b->candidate].network &&
           a->variation == b->variation && (first == second || percl_members_alike(first, second));
}

static percl_status make_network(percl_job *job, percl_learner *learner, percl_error *error) {
    percl_member_design design = percl_design_of(job, learner, job->rows.parts->encoder);
    size_t entries = 0;
    for (size_t p = 0; p < job->rows.part_count; p++) {
        entries = percl_max(entries, job->rows.parts[p].encoder->entries);
    }
    resize(&design.architecture, percl_widest_part(&job->rows, design.view), entries);
    percl_network *network = NULL;
    PERCL_TRY(percl_network_create(&design.architecture, &network, error));
    learner->network = network;
    learner->view = design.view;
    return percl_arena_keep(&job->arena, network, free, error);
}

percl_status percl_add_learner(percl_job *job, percl_learner learner, percl_error *error) {
    void *learners = job->learners;
    PERCL_TRY(grow(&learners, job->learner_count, sizeof learner, error));
    job->learners = learners;
    percl_learner *added = &job->learners[job->learner_count];
    *added = (percl_learner){learner.candidate, learner.part, learner.variation,
                             .member = learner.member};
    if (job->learner_count > 0 && are_alike(job, added - 1, added)) {
        added->network = added[-1].network;
        added->view = added[-1].view;
    } else {
        PERCL_TRY(make_network(job, added, error));
    }
    job->learner_count++;
    return PERCL_OK;
}

percl_status percl_list_learners(percl_job *job, percl_error *error) {
    job->members = job->setup.settings.ensemble;
    job->each = job->rows.part_count * job->members;
    PERCL_TRY(percl_add_variation(job, percl_unchanged_variation(), error));
    for (size_t l = 0; l < job->candidates.count * job->each; l++) {
        const percl_learner learner = {l / job->each, l % job->each / job->members,
                                       .member = l % job->members};
        PERCL_TRY(percl_add_learner(job, learner, error));
    }
    return PERCL_OK;
}

percl_recipe percl_recipe_of(const percl_job *job, const percl_learner *learner) {
    const percl_part *part = &job->rows.parts[learner->part];
    percl_recipe recipe = job->candidates.recipes[learner->candidate];
    recipe.network = learner->network;
    recipe.gap = part->bags ? percl_validation_of(part, learner->member) : (percl_range){0};
    recipe.train = (percl_range){part->train.first, part->train.count - recipe.gap.count};
    /* Far from any seed that a user would pick, so that ensembles share no members. */
    recipe.seed += (learner->variation * job->members + learner->member) * 0x9E3779B97F4A7C15U;
    percl_vary_recipe(&job->variations[learner->variation], &recipe);
    return recipe;
}

uint64_t percl_epochs_of(const percl_job *job, const percl_learner *learner) {
    return percl_vary_epochs(&job->variations[learner->variation], job->setup.settings.epochs);
}

bool percl_uses_state(const percl_job *job, percl_state_part part) {
    const percl_settings *settings = &job->setup.settings;
    const bool pocket = settings->algorithm == PERCL_POCKET;
    const size_t moments =
        settings->algorithm == PERCL_BACKPROP ? percl_optimizers[settings->optimizer].moments : 0;
    const bool used[PERCL_STATE_PARTS] = {[PERCL_STATE_WEIGHTS] = true,
                                          [PERCL_STATE_MOMENT1] = pocket || moments >= 1,
                                          [PERCL_STATE_MOMENT2] = pocket || moments >= 2,
                                          [PERCL_STATE_BEST] =
                                              pocket || job->round.plan.keeps_best};
    return used[part];
}

static size_t count_moments(const percl_job *job, const percl_learner *learner) {
    const bool kept = job->candidates.count == 1 && learner->part == 0 &&
                      job->setup.settings.algorithm == PERCL_BACKPROP;
    return kept ? 2 * learner->network->parameters : 0;
}

/* They weigh a blend's variations, or are the ones that leave_one_out.c chose. */
static size_t count_outputs(const percl_job *job, const percl_learner *learner) {
    const bool kept = job->setup.settings.blends || (learner->part == 0 && job->leaves_one_out);
    return kept ? percl_validation_rows(job, learner).count * job->setup.outputs : 0;
}

size_t percl_result_count(const percl_job *job, const percl_learner *learner) {
    return learner->network->parameters + count_moments(job, learner) + count_outputs(job, learner);
}

percl_status percl_allocate_results(const percl_job *job, percl_learner *learner,
                                    percl_error *error) {
    learner->weights = percl_allocate(percl_result_count(job, learner), sizeof(float));
    if (!learner->weights) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    float *after = learner->weights + learner->network->parameters;
    learner->moments = count_moments(job, learner) ? after : NULL;
    learner->z = count_outputs(job, learner) ? after + count_moments(job, learner) : NULL;
    return PERCL_OK;
}

void percl_free_results(percl_learner *learner) {
    free(learner->weights);
    learner->weights = learner->moments = learner->z = NULL;
}
