#include "data/encode/words.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

static bool is_separator(const char *text) {
    const unsigned char first = (unsigned char)*text, letter = first | 32;
    if ((letter >= 'a' && letter <= 'z') || (first >= 0x80 && first < 0xC0)) {
        return false;
    }
    const char *listed = first < 0x80 ? PERCL_ASCII_SEPARATORS : PERCL_OTHER_SEPARATORS;
    while (*listed &&
           (*listed != *text || strncmp(listed, text, percl_separator_size(listed)) != 0)) {
        listed += percl_separator_size(listed);
    }
    return *listed != '\0';
}

size_t percl_find_word(const char **text) {
    while (is_separator(*text)) {
        *text += percl_separator_size(*text);
    }
    size_t length = 0;
    while ((*text)[length] && !is_separator(*text + length)) {
        length++;
    }
    return length;
}

/* The place of a word among the spellings, or 0 if it is none of them. */
static size_t find_spelling(const percl_lexicon *lexicon, const char *word, size_t length) {
    for (size_t low = 1, high = lexicon->spelling_count; low < high;) {
        const size_t middle = (low + high) / 2;
        const int order = strncmp(word, lexicon->spellings[middle], length);
        if (order == 0 && !lexicon->spellings[middle][length]) {
            return middle;
        }
        if (order <= 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return 0;
}

void percl_score_text(const percl_lexicon *lexicon, const char *text, double *scores) {
    unsigned char counts[PERCL_MOST_WORDS / 4] = {0}; /* two bits for each word */
    double sums[1 + PERCL_MOST_SCORES] = {0};
    for (size_t length = 0; text && (length = percl_find_word(&text)) > 0; text += length) {
        const size_t spelling = find_spelling(lexicon, text, length);
        const size_t word = lexicon->word_of[spelling], shift = word % 4 * 2;
        const size_t count = (size_t)counts[word / 4] >> shift & 3;
        if (spelling == 0 || count == PERCL_MOST_REPEATS) {
            continue;
        }
        counts[word / 4] = (unsigned char)(counts[word / 4] + (1U << shift));
        const double was = (double)percl_word_uses[count], is = (double)percl_word_uses[count + 1];
        const float *values = lexicon->values + word * (1 + lexicon->scores);
        sums[0] += (is * is - was * was) * (double)values[0];
        for (size_t i = 1; i <= lexicon->scores; i++) {
            sums[i] += (is - was) * (double)values[i];
        }
    }
    for (size_t i = 0; i < lexicon->scores; i++) {
        scores[i] = sums[0] > 0 ? sums[1 + i] / (double)sqrtf((float)sums[0]) : (double)NAN;
    }
}
