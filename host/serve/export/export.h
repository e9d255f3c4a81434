/* What the exports share: a model's preprocessing as tables, for one formula that gives every input
 * of the network. */
#ifndef PERCL_FORMATS_EXPORT_H
#define PERCL_FORMATS_EXPORT_H

#include "backend/graph/head.h"
#include "data/encode/fitted.h"
#include "serve/export/spellings.h"
#include "serve/model/model.h"

/* A piece of a feature's ranks: base + rise * clamp((x - start) / width, 0, 1). */
enum { PERCL_SPAN_START, PERCL_SPAN_WIDTH, PERCL_SPAN_BASE, PERCL_SPAN_RISE, PERCL_SPAN_TABLES };

/* A row is first made `features` floats: its numbers and its categories' indices, or their entries
 * if they are looked up, and then the parts of its dates. With source[i] below `features`, the x of
 * input i is that feature, or its fill where it is missing. Otherwise x is 1 where feature
 * source[i] - features is missing, and else 0.
 *
 * With one_hot[i], the input is whether x equals `center`. Otherwise it is z / sqrt(1 + (z *
 * bend)²), where z = clamp((x - center) * scale, low, high). The feature's rank then makes up
 * `rank_share` of it. */
typedef struct {
    const percl_model *model;
    percl_head head;
    size_t features, inputs;
    size_t
        outputs; /* of the export: a probability a class or label, a value a target or quantile */
    percl_spellings *spellings; /* [the model's columns], or NULL if all of them are numbers */
    float *fill;                /* [features] */
    int64_t *source;
    float *one_hot, *center, *scale, *low, *high, *bend, *rank_share;
    size_t spans; /* for each feature: a power of two, made up by repeating its last; or 0 */
    float *span_tables[PERCL_SPAN_TABLES];          /* each [features, spans] */
    float *target_center, *target_spread;           /* [outputs] */
    bool marks_missing, has_one_hot, clamps, bends; /* whether any input needs that part */
    /* [features] and [outputs], or NULL if all are 0. With them the export takes, or gives,
     * float64. */
    double *origins, *target_origins;
    double *markers; /* numbers that mean "missing" in a column of numbers */
    size_t marker_count;
    percl_names output_names; /* classes, targets or the quantiles' levels */
} percl_export;

/* Where a date of three numbers has its year, month and day, unless it starts with a year of four
 * digits: "012" or the like, or "" if the column's order is not known. */
static inline const char *percl_date_places(percl_date_order order) {
    static const char *const places[PERCL_DATE_ORDERS] = {[PERCL_DATE_ORDER_AUTO] = "",
                                                          [PERCL_DATE_ORDER_DMY] = "210",
                                                          [PERCL_DATE_ORDER_MDY] = "201",
                                                          [PERCL_DATE_ORDER_YMD] = "012"};
    return places[order];
}

/* The caller frees the bytes. The header's identifiers start with the name of `path`'s file. */
percl_status percl_write_c_header(const percl_export *from, const char *path, void **bytes,
                                  size_t *size, percl_error *error);
percl_status percl_write_onnx(const percl_export *from, void **bytes, size_t *size,
                              percl_error *error);

#endif
