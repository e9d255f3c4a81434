/* How a text becomes a few numbers, its scores. Each score is a linear function of the text's
 * TF-IDF vector that was fitted to the target, and the network takes it as any other number:
 *
 *     score = sum(use * weight) / sqrt(sum(use² * rarity))
 *
 * The sums go over the text's different words that the lexicon has. A word's `use` grows a little
 * with how often the text has it, and its `rarity` is the square of its inverse document frequency.
 * vocabulary.c chooses the words and fits their weights.
 *
 * Exported headers are made of this file and words.c, so both follow the rules at the top of
 * serve/export/c_source.c. */
#ifndef PERCL_ENCODE_WORDS_H
#define PERCL_ENCODE_WORDS_H

#include <stddef.h>
#include <stdint.h>

enum { PERCL_MOST_WORDS = 16384, PERCL_MOST_SCORES = 32 };

/* The use of a word that a text has 0, 1, 2, or 3 or more times. */
enum { PERCL_MOST_REPEATS = 3 };
static const float percl_word_uses[PERCL_MOST_REPEATS + 1] = {0, 1, 1.375F, 1.625F};

/* Words are what lies between these characters: white space and ASCII's punctuation, and then in
 * UTF-8 the no-break space and the usual quotes, dashes and stops of other scripts. */
#define PERCL_ASCII_SEPARATORS " \t\n\r!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
#define PERCL_OTHER_SEPARATORS                                                                     \
    "\302\240\302\241\302\253\302\273\302\277\330\214\340\245\244\342\200\223\342\200\224"         \
    "\342\200\230\342\200\231\342\200\234\342\200\235\342\200\236\342\200\246\343\200\201"         \
    "\343\200\202\357\274\201\357\274\214\357\274\237"

/* A word matches only a listed spelling, such as "great", "Great" or "GREAT". No route then needs
 * Unicode's tables, and all find the same words. */
typedef struct {
    size_t scores, words, spelling_count;
    const char *const *spellings; /* sorted by their bytes; the first is "", which no word has */
    const uint32_t *word_of;      /* [spelling_count] */
    const float *values;          /* [words, 1 + scores]: the rarity, and then the weights */
} percl_lexicon;

/* The bytes of the character at `text`, which is one of those separators. */
static inline size_t percl_separator_size(const char *text) {
    const unsigned char first = (unsigned char)*text;
    return first < 0x80 ? 1 : first < 0xE0 ? 2 : 3;
}

/* Moves `*text` to the start of its next word, and gives that word's length, or 0 at the end. */
size_t percl_find_word(const char **text);

/* Writes a text's scores. They are NaN if it is NULL, or has none of the lexicon's words. */
void percl_score_text(const percl_lexicon *lexicon, const char *text, double *scores);

#endif
