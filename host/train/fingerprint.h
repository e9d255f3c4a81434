/* Checksums of all that decides a job's result. A run resumes, and ranks train together, only where
 * they are equal. Checkpoints hold them, so the same inputs must give the same sums in every later
 * release: what is added must leave a sum alone where it has its default. */
#ifndef PERCL_TRAIN_FINGERPRINT_H
#define PERCL_TRAIN_FINGERPRINT_H

#include "train/candidates.h"

typedef struct {
    uint64_t data, init, settings;
    uint64_t test;    /* of test rows that may rank a sweep's candidates; no checkpoint holds it */
    bool old_guesses; /* as in percl_schema */
} percl_fingerprint;

/* The values, and what the columns and classes are called and taken for. */
uint32_t percl_fingerprint_data(const percl_data *data);

/* The model to start from, with its preprocessing and, if that goes on, its optimiser's state. */
percl_status percl_fingerprint_init(const percl_facts *facts, uint64_t *sum, percl_error *error);

uint32_t percl_fingerprint_settings(const percl_settings *settings, percl_class_weights classes,
                                    const percl_candidates *candidates);

#endif
