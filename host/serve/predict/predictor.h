/* Choosing between the host and a device for each call. */
#ifndef PERCL_INFER_PREDICTOR_H
#define PERCL_INFER_PREDICTOR_H

#include "serve/predict/chunk.h"

#include <percl/predict.h>

/* Where a call runs: on a predictor, or else once on a caller's device, by the same rule. */
typedef struct {
    const percl_model *model;
    const percl_predictor *predictor;
    percl_device *device;
} percl_venue;

/* Its model is NULL if the predictor is. */
percl_venue percl_venue_of(const percl_predictor *predictor);

percl_status percl_infer(percl_venue venue, const percl_inference *asked, percl_error *error);

#endif
