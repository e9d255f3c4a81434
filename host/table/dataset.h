/* The inside of a data set. */
#ifndef PERCL_TABLE_DATASET_H
#define PERCL_TABLE_DATASET_H

#include "table/schema.h"

typedef struct {
    percl_column_info info;
    char details[80];
} percl_description;

struct percl_data {
    percl_schema schema;
    percl_description *descriptions; /* one a column */
    percl_names notices;
    float *features; /* [rows, features] */
    float *targets;  /* [rows, targets], or NULL */
    float *weights;  /* [rows], or NULL */
    bool complete;   /* no feature is missing */
    percl_data_info info;
};

/* Brings `info` and the descriptions in line with the schema. */
void percl_data_update_info(percl_data *data);

/* [rows], or NULL if the data set has no row weights. */
const float *percl_data_weights(const percl_data *data);

#endif
