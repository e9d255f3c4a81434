/* An activation's formula, from PERCL_ACTIVATIONS in shared/kinds.h, as a tree for the exports. */
#ifndef PERCL_FORMATS_FORMULA_H
#define PERCL_FORMATS_FORMULA_H

#include "shared/kinds.h"

#include <stddef.h>

enum { PERCL_MAX_TERMS = 32 };

typedef struct {
    char word[24];      /* "z", a number, or the name of an ONNX operator */
    size_t operands;    /* 0, 1 or 2 */
    size_t left, right; /* the terms that are its operands; a lone operand is both */
    const char *infix;  /* with two operands, the operator in C */
} percl_term;

/* Each term follows its operands, and the last is the result. */
typedef struct {
    size_t count;
    percl_term terms[PERCL_MAX_TERMS];
} percl_formula;

percl_formula percl_formula_of(percl_activation activation);

#endif
