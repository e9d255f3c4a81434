#include "serve/predict/predictor.h"

#include "backend/engines/handover.h"
#include "base/error.h"
#include "base/os/lock.h"
#include "base/os/process.h"
#include "base/sizes.h"
#include "options/options.h"
#include "serve/predict/on_device.h"
#include "serve/predict/on_host.h"

/* From this many multiply-adds on, a call repays the start of a device. A core takes about a tenth
 * of a second for them. */
static const double DEVICE_WORK = 5e9;

enum { CALLERS = 32 };

/* The part of a predictor that changes, under the lock. */
typedef struct {
    percl_device *device;
    percl_on_device *resident;
    bool unavailable; /* no default device opened, so the host takes all */
} device_side;

struct percl_predictor {
    const percl_model *model;
    percl_on_host *host; /* NULL if a device is named */
    long process;        /* that opened it. Only there are the lock and the device sound */
    percl_lock *lock;
    device_side *side;
};

static bool is_large(const percl_model *model, const percl_inference *asked) {
    const size_t members = asked->visit ? model->members : 1;
    return (double)asked->source.rows * (double)(members * model->network->parameters) >=
           DEVICE_WORK;
}

static percl_status start_device(const percl_predictor *self, const percl_options *options,
                                 percl_error *error) {
    device_side *side = self->side;
    PERCL_TRY(percl_device_open(options, &side->device, error));
    return percl_on_device_open(side->device, self->model, SIZE_MAX, &side->resident, error);
}

percl_status percl_predictor_open(const percl_model *model, const percl_options *options,
                                  percl_predictor **predictor, percl_error *error) {
    if (!model || !predictor) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_predictor_open was given NULL");
    }
    percl_predictor *made = *predictor = percl_allocate(1, sizeof *made);
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *made = (percl_predictor){.model = model,
                              .process = percl_process_id(),
                              .lock = percl_lock_create(),
                              .side = percl_allocate(1, sizeof(device_side))};
    percl_status status = made->lock && made->side ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    if (status == PERCL_OK) {
        status = percl_options_name_device(options)
                     ? start_device(made, options, error)
                     : percl_on_host_open(model, CALLERS, &made->host, error);
    }
    if (status != PERCL_OK) {
        percl_predictor_close(made);
        *predictor = NULL;
    }
    return status;
}

void percl_predictor_close(percl_predictor *predictor) {
    if (!predictor) {
        return;
    }
    /* In a forked process the driver's threads are gone, and a call to it could wait for ever. */
    if (predictor->process == percl_process_id()) {
        if (predictor->side) {
            percl_on_device_close(predictor->side->resident);
            percl_device_close(predictor->side->device);
        }
        percl_lock_free(predictor->lock);
    }
    percl_on_host_close(predictor->host);
    free(predictor->side);
    free(predictor);
}

percl_venue percl_venue_of(const percl_predictor *predictor) {
    return (percl_venue){predictor ? predictor->model : NULL, predictor, NULL};
}

static percl_status run_predictor(const percl_predictor *self, const percl_inference *asked,
                                  percl_error *error) {
    if (self->host && (!is_large(self->model, asked) || self->process != percl_process_id())) {
        return percl_on_host_run(self->host, asked, error);
    }
    if (self->process != percl_process_id()) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "a device does not survive a fork; name no device, and the predictor "
                          "works in a forked process too");
    }
    device_side *side = self->side;
    percl_lock_take(self->lock);
    if (!side->resident && !side->unavailable) {
        side->unavailable = start_device(self, NULL, NULL) != PERCL_OK;
    }
    const bool on_host = side->unavailable;
    const percl_status status =
        on_host ? PERCL_OK : percl_on_device_run(side->resident, asked, error);
    percl_lock_release(self->lock);
    return on_host ? percl_on_host_run(self->host, asked, error) : status;
}

static percl_status once_on_host(const percl_model *model, const percl_inference *asked,
                                 percl_error *error) {
    percl_on_host *host = NULL;
    PERCL_TRY(percl_on_host_open(model, 0, &host, error));
    const percl_status status = percl_on_host_run(host, asked, error);
    percl_on_host_close(host);
    return status;
}

static percl_status run_once(percl_device *device, const percl_model *model,
                             const percl_inference *asked, percl_error *error) {
    percl_status status = PERCL_OK;
    if (percl_device_is_named(device) || (is_large(model, asked) && !percl_forked_from_opencl())) {
        percl_on_device *resident = NULL;
        PERCL_TRY(percl_on_device_open(device, model, asked->source.rows, &resident, error));
        status = percl_on_device_run(resident, asked, error);
        percl_on_device_close(resident);
    } else {
        status = once_on_host(model, asked, error);
    }
    return status;
}

percl_status percl_infer(percl_venue venue, const percl_inference *asked, percl_error *error) {
    /* Sparse rows read few of the weights, so sending those to a device would cost far more. */
    if (percl_source_is_sparse(venue.model, &asked->source)) {
        percl_on_host *host = venue.predictor ? venue.predictor->host : NULL;
        return host ? percl_on_host_run(host, asked, error)
                    : once_on_host(venue.model, asked, error);
    }
    return venue.predictor ? run_predictor(venue.predictor, asked, error)
                           : run_once(venue.device, venue.model, asked, error);
}
