#include "backend/engines/device_head.h"

percl_status percl_predict_on_device(percl_device_engine *engine, const percl_head *head,
                                     cl_mem outputs, cl_mem classes, percl_error *error) {
    static const char *const names[] = {"predict", NULL};
    const percl_plan *plan = engine->base.plan;
    percl_device *device = engine->store.device;
    PERCL_CLEARED_BY(percl_kernel_set_close) percl_kernel_set set = {0};
    PERCL_TRY(percl_kernel_set_fit(device, percl_predict_source, "", names, PERCL_USUAL_GROUP, &set,
                                   error));
    const percl_buffer buffers[] = {engine->store.buffers[BUFFER_WORK],
                                    percl_buffer_borrow(outputs), percl_buffer_borrow(classes)};
    Prediction p = {.results = (uint32_t)engine->store.results.first,
                    .outputs = (uint32_t)head->outputs,
                    .softmax = head->distribution == PERCL_SHARES_OF_EXP,
                    .activation = head->link,
                    .exponential = head->exponential,
                    .sorted = head->sorted,
                    .threshold = head->threshold,
                    .positive = (uint32_t)head->positive,
                    .writes_outputs = outputs != NULL,
                    .writes_classes = classes != NULL};
    for (; p.first_row < plan->data.rows; p.first_row += p.rows) {
        percl_query query = {0,
                             {p.first_row, plan->data.rows - p.first_row},
                             .operations = plan->models[0].network->operation_count};
        PERCL_TRY(percl_device_engine_results(engine, &query, error));
        p.rows = (uint32_t)query.rows.count;
        const percl_launch launch = {
            buffers, 3, &p, sizeof p, 0, percl_divide_up(p.rows, set.group_size), set.group_size};
        PERCL_TRY(percl_enqueue(device, set.kernels, &launch, error));
    }
    return percl_finish(device, error);
}
