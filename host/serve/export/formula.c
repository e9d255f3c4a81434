#include "serve/export/formula.h"

#include "base/text.h"

#include <string.h>

#define FORMULA_OF(constant, name, formula) [constant] = (formula),
static const char *const formulas[PERCL_ACTIVATION_KINDS] = {[PERCL_STEP] = "z 0 GreaterOrEqual",
                                                             PERCL_ACTIVATIONS(FORMULA_OF)};

/* NULL unless the word is an operator with two operands. */
static const char *infix_of(const char *word) {
    static const char *const pairs[][2] = {
        {"Add", "+"}, {"Sub", "-"}, {"Mul", "*"}, {"Div", "/"}, {"GreaterOrEqual", ">="}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        if (strcmp(word, pairs[i][0]) == 0) {
            return pairs[i][1];
        }
    }
    return NULL;
}

percl_formula percl_formula_of(percl_activation activation) {
    percl_formula formula = {0};
    size_t stack[PERCL_MAX_TERMS] = {0}, depth = 0;
    for (const char *text = formulas[activation]; *text && formula.count < PERCL_MAX_TERMS;) {
        percl_term *term = &formula.terms[formula.count];
        const size_t length = strcspn(text, " ");
        percl_format(term->word, sizeof term->word, "%.*s", (int)length, text);
        text += length + strspn(text + length, " ");
        term->infix = infix_of(term->word);
        term->operands = term->infix ? 2 : term->word[0] >= 'A' && term->word[0] <= 'Z';
        if (term->operands > 0 && depth >= term->operands) {
            term->right = stack[depth - 1];
            depth -= term->operands;
            term->left = stack[depth];
        }
        stack[depth++] = formula.count++;
    }
    return formula;
}
