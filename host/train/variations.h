/* Variations of a recipe. No one recipe suits every table, and networks that differ make different
 * mistakes, so a blend trains several and lets held-out rows weigh them. */
#ifndef PERCL_TRAIN_VARIATIONS_H
#define PERCL_TRAIN_VARIATIONS_H

#include "train/setup.h"

/* A checkpoint holds these, so a run goes on with the variations that it began with. */
#define PERCL_VARIATION_FIELDS(ROW)                                                                \
    ROW(uint64_t, layers) /* hidden ones, all of one width; 0 keeps the recipe's */                \
    ROW(uint64_t, width)                                                                           \
    ROW(bool, linear)       /* no hidden layer or embedding, on plainly standardised numbers */    \
    ROW(bool, target_means) /* those of columns with many categories, in place of look-ups */      \
    ROW(bool, gelu)         /* in place of the recipe's activation */                              \
    ROW(double, detail)     /* a factor on the embedding's first frequencies */                    \
    ROW(double, epochs)     /* this and the next three are factors on the recipe's */              \
    ROW(double, lr)                                                                                \
    ROW(double, weight_decay)                                                                      \
    ROW(double, dropout)                                                                           \
    ROW(double, l1) /* these two are divided by the rows, and added to the recipe's */             \
    ROW(double, l2)

#define PERCL_VARIATION_FIELD(type, field) type field;

typedef struct {
    PERCL_VARIATION_FIELDS(PERCL_VARIATION_FIELD)
} percl_variation;

percl_variation percl_unchanged_variation(void);
bool percl_variation_is_valid(const percl_variation *variation);

/* Writes the variations that every blend tries, and returns their number. None changes a setting
 * that was `given`. */
enum { PERCL_MOST_USUAL_VARIATIONS = 4 };
size_t percl_usual_variations(const percl_setting_flags *given, const percl_encoder *encoder,
                              size_t rows, percl_variation variations[PERCL_MOST_USUAL_VARIATIONS]);

/* A random variation, for a search. It is a function of the seed and the index. With `size` 0 it is
 * about as large as the recipe, and with 1 it may be the largest that is worth training. */
percl_variation percl_draw_variation(const percl_setting_flags *given, const percl_encoder *encoder,
                                     uint64_t seed, size_t index, double size);

/* This leaves the caller to set the design's inputs and entries. */
void percl_vary_design(const percl_variation *variation, percl_member_design *design);
void percl_vary_recipe(const percl_variation *variation, percl_recipe *recipe);
uint64_t percl_vary_epochs(const percl_variation *variation, uint64_t epochs);

#endif
