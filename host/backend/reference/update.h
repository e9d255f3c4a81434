/* The penalties and the optimisers in float64. docs/maths.md has the equations. */
#ifndef PERCL_REFERENCE_UPDATE_H
#define PERCL_REFERENCE_UPDATE_H

#include "backend/graph/plan.h"

/* Returns the penalties, and adds their gradient unless `gradient` is NULL. */
double percl_reference_penalties(const percl_recipe *recipe, const double *parameters,
                                 double *gradient);

/* Makes a step's update from a gradient without penalties. */
void percl_reference_update(const percl_recipe *recipe, const percl_step *step,
                            const double *gradient, double *parameters, double *moment1,
                            double *moment2);

#endif
