#include "data/table/prose.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

/* With fewer different texts, hardly a word would be shared widely enough to be kept. */
enum { LEAST_TEXTS = 50, TRIED_TEXTS = 1000 };

/* The runs of characters between spaces that start with a letter, by their letter case. */
typedef struct {
    double all;
    double lower;  /* "great", and words of a script that has no case */
    double titled; /* "Smith" */
} word_cases;

static void count_words(const char *text, word_cases *words) {
    for (size_t length = 0; *(text += strspn(text, " \t\r\n\"'(")); text += length) {
        length = strcspn(text, " \t\r\n");
        const percl_letter_case first = percl_case_of(text);
        size_t second = 1;
        while ((text[second] & 0xC0) == 0x80) {
            second++;
        }
        words->all += first != PERCL_NO_LETTER;
        words->lower += first == PERCL_SMALL_LETTER;
        words->titled +=
            first == PERCL_CAPITAL && percl_case_of(text + second) == PERCL_SMALL_LETTER;
    }
}

static bool starts_with_title(const char *text) {
    static const char *const titles[] = {"mr", "mrs", "ms", "miss", "dr", "herr", "frau", NULL};
    percl_word first;
    return percl_take_word(&text, &first) && percl_name_has_word(first.text, titles);
}

typedef enum { NO_HINT, OF_PROSE, OF_PEOPLE, OF_NAMES } name_hint;

/* The last telling word decides: "review_author" holds names, and "address_notes" holds prose. */
static name_hint hint_of(const char *name) {
    static const char *const for_prose[] = {
        "text",    "review",  "reviews",  "comment",  "comments", "description", "note",
        "notes",   "message", "feedback", "summary",  "subject",  "headline",    "tweet",
        "content", "body",    "remarks",  "question", NULL};
    static const char *const for_names[] = {"name",    "names",  "surname", "author", "authors",
                                            "address", "street", "email",   "phone",  NULL};
    /* Such a column holds their names or, as in a dialogue, what they said. */
    static const char *const for_people[] = {"customer",  "customers",  "patient", "patients",
                                             "passenger", "passengers", "client",  "clients",
                                             "employee",  "contact",    "user",    NULL};
    name_hint hint = NO_HINT;
    for (percl_word word; percl_take_word(&name, &word);) {
        hint = percl_name_has_word(word.text, for_prose)    ? OF_PROSE
               : percl_name_has_word(word.text, for_names)  ? OF_NAMES
               : percl_name_has_word(word.text, for_people) ? OF_PEOPLE
                                                            : hint;
    }
    return hint;
}

/* Names and addresses are short and capitalised. So the less a column's name and its letter case
 * speak for sentences, the more words its cells must have. */
percl_prose percl_find_prose(const char *name, const percl_names *texts) {
    const name_hint hint = hint_of(name);
    if (texts->count < LEAST_TEXTS || hint == OF_NAMES) {
        return PERCL_NO_PROSE;
    }
    const size_t tried = percl_min(texts->count, TRIED_TEXTS);
    word_cases words = {0};
    size_t people = 0;
    for (size_t i = 0; i < tried; i++) {
        count_words(texts->items[i], &words);
        people += starts_with_title(texts->items[i]);
    }
    const double length = words.all / (double)tried;
    const bool named = hint == OF_PROSE;
    const bool lower = words.lower >= 0.6 * words.all, titled = words.titled >= 0.6 * words.all;
    if (length < 12 && 2 * people > tried) {
        return PERCL_NO_PROSE;
    }
    if (length >= 8 && (named || !titled)) {
        return length >= 20 ? PERCL_PARAGRAPHS : PERCL_SENTENCES;
    }
    const double least = lower ? (named ? 2 : 3.5) : named ? 3.5 : titled ? INFINITY : 6;
    return length >= least && hint != OF_PEOPLE ? PERCL_PHRASES : PERCL_NO_PROSE;
}
