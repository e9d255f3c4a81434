#include "judged.h"

#include "cli/present/measures.h"
#include "files.h"
#include "given.h"
#include "output.h"

percl_status percl_judge_file(percl_invocation *call,
                              percl_status (*print)(percl_invocation *call,
                                                    const percl_judged *judged)) {
    percl_judged judged = {0};
    percl_predictor *predictor = NULL;
    percl_status status = percl_load_model(call, &judged.model);
    if (status == PERCL_OK && percl_given(call, "positive")) {
        status =
            percl_model_set_positive(judged.model, percl_given(call, "positive"), &call->error);
    }
    if (status == PERCL_OK) {
        status = percl_predictor_open(judged.model, call->options, &predictor, &call->error);
    }
    if (status == PERCL_OK) {
        status = percl_data_read_for(call->operands[1], call->options, judged.model, &judged.data,
                                     &call->error);
    }
    if (status == PERCL_OK) {
        percl_show_notices(call, judged.data);
        status = percl_evaluation_create(predictor, judged.data, &judged.evaluation, &call->error);
    }
    if (status == PERCL_OK) {
        const size_t scored = percl_evaluation_about(judged.evaluation)->rows;
        const size_t rows = percl_data_about(judged.data)->rows;
        if (scored < rows) {
            percl_note(call, "Only %zu of the %zu rows have a target%s to score", scored, rows,
                       percl_has_weights(judged.data) ? " and a weight" : "");
        }
        status = print(call, &judged);
    }
    percl_evaluation_free(judged.evaluation);
    percl_data_free(judged.data);
    percl_predictor_close(predictor);
    percl_model_free(judged.model);
    return status;
}
