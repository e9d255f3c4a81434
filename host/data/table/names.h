/* An ordered set of strings, for categories, classes and column names. Zeroed, it is empty. */
#ifndef PERCL_TABLE_NAMES_H
#define PERCL_TABLE_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERCL_NOWHERE SIZE_MAX

typedef struct {
    char **items;
    size_t count, bytes;
    uint32_t *slots; /* open addressing: an item's index plus 1 */
    size_t capacity;
    bool beyond_ascii; /* some item is */
} percl_names;

/* The name's index, new or old; PERCL_NOWHERE when out of memory. */
size_t percl_names_add(percl_names *names, const char *name);

/* Always adds an item: a name that is taken gets a number, as in "age (3)". */
bool percl_names_add_fresh(percl_names *names, const char *name);

/* Takes back the item that was added last. */
void percl_names_remove_last(percl_names *names);

size_t percl_names_find(const percl_names *names, const char *name);

/* As percl_names_find. Without an exact match, gives the item that differs only in ASCII letter
 * case, if there is just one, or in how its accents are encoded. */
size_t percl_names_match(const percl_names *names, const char *name);

/* Sorts by value if every name is a number, else by bytes. `moved` is NULL, or gets each old
 * index's new one. */
bool percl_names_sort(percl_names *names, size_t *moved);

bool percl_names_copy(const percl_names *names, percl_names *copy);
void percl_names_clear(percl_names *names);

/* A text with each accent composed with its letter, or else apart from it, and perhaps with its
 * letter case folded. Every kind of space, such as the no-break one, becomes the plain one. The
 * result is `text` itself if that is too long, or has nothing to change. */
typedef enum { PERCL_COMPOSED, PERCL_DECOMPOSED, PERCL_FOLDED } percl_text_form;
typedef struct {
    int32_t codes[256];
} percl_text_buffer;

const char *percl_text_in_form(const char *text, percl_text_form form, percl_text_buffer *buffer);

/* Writes the text with its first `capitals` letters in upper case, and the rest in lower case. No
 * letter takes more than twice its bytes in the other case. */
void percl_change_case(const char *text, size_t capitals, char *changed);

/* Of a text's first character. The letters of a script that has no case count as small. */
typedef enum { PERCL_NO_LETTER, PERCL_SMALL_LETTER, PERCL_CAPITAL } percl_letter_case;
percl_letter_case percl_case_of(const char *text);

bool percl_is_ascii(const char *text);
bool percl_is_utf8(const char *text);
bool percl_same_letters(const char *a, const char *b);

/* These two also ignore letter case. The second asks whether the text's first `length` bytes are
 * one of the `words`, which end with NULL. */
bool percl_ends_in(const char *text, const char *end);
bool percl_is_listed(const char *text, size_t length, const char *const *words);

/* Takes the next run of ASCII letters, in lower case. One also ends where a capital follows a small
 * letter. False if there is none. */
typedef struct {
    char text[32];
} percl_word;

bool percl_take_word(const char **rest, percl_word *word);

/* Whether one of the `words`, which are in lower case and end with NULL, is a word of the name in
 * any case. "phone" is one of "Phone no.", "home_phone" and "homePhone2", but not of "iphones". */
bool percl_name_has_word(const char *name, const char *const *words);

/* The standard text of a number used as a category or a label: 1, +1 and 1.0 all give "1". */
typedef struct {
    char text[32];
} percl_number_name;

percl_number_name percl_name_number(double value);
/* The same for a value that may have been through float32: the float32 0.1 is named 0.1, and not
 * 0.100000001490116. */
percl_number_name percl_name_value(double value);

#endif
