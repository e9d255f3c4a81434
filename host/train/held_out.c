/* Evaluating a job's result: each piece of its rows with a model of the networks that suit it. */
#include "base/error.h"
#include "train/job.h"
#include "train/measure/evaluation.h"
#include "train/score.h"
#include "train/state.h"

/* A fold's networks were trained on the matrix's whole width, which its own encoder may not fill.
 */
static percl_status model_of_piece(const percl_job *job, size_t candidate, percl_measurement piece,
                                   percl_model **model, percl_error *error) {
    const percl_shared_network *shared = percl_network_of(&job->run.candidates, candidate);
    const size_t members = job->run.models.members;
    const bool kept = piece.members.first < members;
    const percl_network *trained = kept || !shared->padded ? shared->network : shared->padded;
    const float *parameters =
        kept ? job->outcomes.parameters[candidate] : job->outcomes.fold_parameters[candidate];
    percl_architecture architecture = trained->architecture;
    architecture.width[0] = (uint32_t)percl_encoder_about(piece.encoder).inputs;
    architecture.entries = (uint32_t)percl_encoder_about(piece.encoder).entries;
    PERCL_TRY(
        percl_model_assemble(&architecture, piece.encoder, piece.members.count, model, error));
    const percl_network *network = (*model)->network;
    for (size_t m = 0; m < piece.members.count; m++) {
        const size_t place = piece.members.first + m - (kept ? 0 : members);
        percl_copy_tensors(trained, parameters + place * trained->parameters, network,
                           network->tensor_count, (*model)->parameters + m * network->parameters);
    }
    (*model)->info.threshold = job->outcomes.list[candidate].threshold;
    (*model)->info.positive = job->outcomes.positive;
    return PERCL_OK;
}

percl_status percl_job_evaluation(const percl_job *job, size_t rank, const char *rows,
                                  percl_evaluation **evaluation, percl_error *error) {
    static const char *const names[] = {[PERCL_ON_TRAIN] = "training",
                                        [PERCL_ON_VALIDATION] = "validation",
                                        [PERCL_ON_FOLDS] = "cross-validation",
                                        [PERCL_ON_TEST] = "test",
                                        NULL};
    if (evaluation) {
        *evaluation = NULL;
    }
    const percl_result *result = percl_job_result(job, rank);
    if (!result || !job->info.scored || result->diverged_epoch || !evaluation) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the job has no finished model of rank %zu to evaluate", rank);
    }
    const size_t candidate = job->ranking.list[rank].candidate;
    const int kind = percl_name_index(names, rows);
    if (kind < 0 || job->outcomes.list[candidate].metrics[kind].rows == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the job has no \"%s\" rows; its results were ranked on its \"%s\" rows",
                          rows ? rows : "", job->info.ranked_on);
    }
    const bool test = kind == PERCL_ON_TEST;
    const percl_model_list *models = &job->run.models;
    const size_t pieces = percl_count_pieces(models, (percl_row_kind)kind);
    size_t count = test ? job->run.test_rows.matrix.rows : 0;
    for (size_t p = 0; !test && p < pieces; p++) {
        count += percl_piece_at(models, (percl_row_kind)kind, p).rows.count;
    }
    PERCL_TRY(percl_evaluation_begin(test ? job->inputs.test : job->inputs.data, pieces, count,
                                     evaluation, error));
    percl_status status = PERCL_OK;
    for (size_t p = 0; status == PERCL_OK && p < pieces; p++) {
        const percl_measurement piece = percl_piece_at(models, (percl_row_kind)kind, p);
        const percl_rows listed =
            test ? (percl_rows){job->run.test_rows.list, 0, count}
                 : (percl_rows){job->run.rows.list, piece.rows.first, piece.rows.count};
        percl_model *model = NULL;
        status = model_of_piece(job, candidate, piece, &model, error);
        const float *z = kind == PERCL_ON_VALIDATION
                             ? percl_leave_one_out_z(&job->run.history.leave_one_out, models->parts,
                                                     candidate, piece.members.first)
                             : NULL;
        percl_evaluation_add(*evaluation,
                             (percl_piece){{model, .device = job->inputs.device}, model, .z = z},
                             listed);
    }
    return percl_evaluation_finish(evaluation, status, error);
}
