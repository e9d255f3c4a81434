/* An exported C header is the library's own source, from the files that cmake/Header.cmake lists,
 * with one model's tables. This file does for that text what a linker does for objects. It keeps
 * only the definitions that the model needs, and gives every name at file scope the header's
 * prefix, so that one program can hold several models.
 *
 * It does not parse C, so the code that a header needs keeps to these rules:
 *   - It is C99 that also compiles as C++, so it has no compound literal or designated initialiser.
 *     Of the standard library it uses only what header/stand_ins.h defines.
 *   - Blank lines part the definitions. What lies between two of them is kept or dropped whole.
 *   - A name belongs to the first definition that mentions it, so it is defined before it is used.
 *     A later definition of the same name is dropped, which is how stand_ins.h replaces GNU C.
 *   - Prototypes and #include lines are dropped, and every function becomes static.
 * tests/export compiles the result for every kind of model. */
#include "base/text.h"
#include "serve/export/export.h"

#include <string.h>

/* A definition, or a few that stand together. */
typedef struct {
    const char *start, *code, *end; /* `code` is where its leading comment ends */
    size_t first_name, end_name;    /* the names that it defines */
    bool kept;
} paragraph;

typedef struct {
    paragraph *paragraphs;
    size_t count, room;
    percl_names names; /* all at file scope, in the order of their definitions */
    bool *needed;      /* for each of those */
} program;

static const char word_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/* The end of the comment, literal, word or single character at `at`. */
static const char *token_end(const char *at) {
    if (at[0] == '/' && at[1] == '*') {
        return strstr(at + 2, "*/") + 2;
    }
    if (*at == '"' || *at == '\'') {
        const char *end = at + 1;
        while (*end != *at) {
            end += *end == '\\' ? 2 : 1;
        }
        return end + 1;
    }
    return at + percl_max(strspn(at, word_characters), 1);
}

/* The word at `at` as a string. Any other token gives "". */
typedef struct {
    char text[64];
} word;

static word word_at(const char *at) {
    word found = {""};
    if (percl_is_letter(*at)) {
        memcpy(found.text, at, percl_min(strspn(at, word_characters), sizeof found.text - 1));
    }
    return found;
}

static size_t find_name(const program *all, const char *at) {
    return percl_is_letter(*at) ? percl_names_find(&all->names, word_at(at).text) : PERCL_NOWHERE;
}

/* A blank line ends a paragraph, unless the next line is indented. */
static const char *paragraph_end(const char *at) {
    while (*at && !(at[0] == '\n' && at[1] == '\n' && at[2] != ' ')) {
        at = token_end(at);
    }
    return at;
}

/* Whether the code starts as a definition that needs no `static` put before it. */
static bool is_local(const char *code) {
    return *code == '#' || percl_starts_with(code, "typedef ") ||
           percl_starts_with(code, "enum ") || percl_starts_with(code, "static ") ||
           percl_starts_with(code, "INLINE ");
}

/* Adds the paragraph's names at file scope, unless an earlier one has them. They are the words that
 * start with a capital or with percl_, those that follow #define, and those that stand outside all
 * brackets where a function, an array or a type is named. */
static bool add_names(program *all, const paragraph *from) {
    int depth = 0;
    for (const char *at = from->code; at < from->end; at = token_end(at)) {
        const char *next = token_end(at);
        depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
        if (!percl_is_letter(*at)) {
            continue;
        }
        const bool is_macro = at - from->code >= 8 && percl_starts_with(at - 8, "#define ");
        const bool is_declared = depth == 0 && (*next == '(' || *next == '[' || *next == ';');
        const bool looks_global = (*at <= 'Z' && next - at > 1) || percl_starts_with(at, "percl_");
        if ((is_macro || is_declared || looks_global) &&
            percl_names_add(&all->names, word_at(at).text) == PERCL_NOWHERE) {
            return false;
        }
    }
    return true;
}

static bool read_paragraphs(const char *source, program *all) {
    bool ok = true;
    for (const char *at = source; ok && *(at += strspn(at, "\n"));) {
        if (!PERCL_RESERVE(all->paragraphs, all->room, all->count + 1)) {
            return false;
        }
        paragraph *next = &all->paragraphs[all->count++];
        *next = (paragraph){at, at, paragraph_end(at), .first_name = all->names.count};
        if (percl_starts_with(at, "/*")) {
            next->code = token_end(at) + (token_end(at) < next->end);
        }
        const bool is_function = next->end[-1] == '}';
        ok = !(is_local(next->code) || is_function) || add_names(all, next);
        next->end_name = all->names.count;
        at = next->end;
    }
    return ok;
}

static void mark_needed(const program *all, const char *at) {
    const size_t name = find_name(all, at);
    if (name != PERCL_NOWHERE) {
        all->needed[name] = true;
    }
}

/* A definition uses only earlier ones, so one pass from the end finds all that are needed. */
static void choose_paragraphs(const program *all, const char *const *wanted) {
    for (; *wanted; wanted++) {
        mark_needed(all, *wanted);
    }
    for (size_t p = all->count; p-- > 0;) {
        paragraph *next = &all->paragraphs[p];
        for (size_t name = next->first_name; name < next->end_name; name++) {
            next->kept |= all->needed[name];
        }
        for (const char *at = next->code; next->kept && at < next->end; at = token_end(at)) {
            mark_needed(all, at);
        }
    }
}

/* Copies the text, with the header's prefix on each name, in place of percl's if it has that. */
static void write_renamed(const program *all, const char *at, const char *end,
                          const percl_c_prefix *prefix, FILE *out) {
    const char *unwritten = at;
    for (; at < end; at = token_end(at)) {
        if (find_name(all, at) != PERCL_NOWHERE) {
            fwrite(unwritten, 1, (size_t)(at - unwritten), out);
            fprintf(out, "%s_", *at <= 'Z' ? prefix->capitals : prefix->name);
            unwritten =
                at + (percl_starts_with(at, "percl_") || percl_starts_with(at, "PERCL_") ? 6 : 0);
        }
    }
    fwrite(unwritten, 1, (size_t)(end - unwritten), out);
}

bool percl_write_needed_source(const char *source, const char *const *wanted,
                               const percl_c_prefix *prefix, FILE *out) {
    program all = {0};
    if (read_paragraphs(source, &all)) {
        all.needed = percl_allocate(all.names.count, sizeof *all.needed);
    }
    const bool ok = all.needed != NULL;
    if (ok) {
        choose_paragraphs(&all, wanted);
    }
    for (size_t p = 0; ok && p < all.count; p++) {
        const paragraph *next = &all.paragraphs[p];
        if (next->kept) {
            write_renamed(&all, next->start, next->code, prefix, out);
            fputs(is_local(next->code) ? "" : "static inline ", out);
            write_renamed(&all, next->code, next->end, prefix, out);
            fputs("\n\n", out);
        }
    }
    free(all.paragraphs);
    free(all.needed);
    percl_names_clear(&all.names);
    return ok;
}
