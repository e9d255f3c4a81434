/* Finds the options in a message. The library writes an option as `--name` or `--name value`, and
 * opens its refusal of a value with `option "name"`. The option's row decides what is a value, so
 * the words around a mention do not matter. */
#include "base/text.h"
#include "options/options.h"

#include <string.h>

/* Copies the name or value at the start of `text`, and returns its length. A list of numbers such
 * as 64,64 is one word. */
static size_t copy_word(const char *text, char *word, size_t size) {
    static const char ends[] = " \n\"(),:;";
    size_t length = strcspn(text, ends);
    while (text[length] == ',' && text[length + 1] >= '0' && text[length + 1] <= '9') {
        length += 1 + strcspn(text + length + 1, ends);
    }
    percl_format(word, size, "%.*s", (int)length, text);
    return length;
}

/* The length of the option's value at the start of `text`, or 0. A value is a word that the option
 * accepts, or one that its help shows in a value's place, such as COLUMN. */
static size_t value_length(const percl_option *option, const char *text) {
    char word[64];
    const size_t length = copy_word(text, word, sizeof word);
    const bool accepts_any = option->kind == PERCL_OPTION_TEXT && !option->check;
    const bool accepted = !accepts_any && percl_check_value(option, word, NULL) == PERCL_OK;
    return accepted || percl_word_position(option->info.argument, word) >= 0 ? length : 0;
}

/* Fills `mention` from the one at `start`, whose name begins at `name`. */
static void read_mention(const char *message, size_t start, size_t name, percl_mention *mention) {
    size_t end = name + copy_word(message + name, mention->option, sizeof mention->option);
    end += message[name - 1] == '"' && message[end] == '"';
    const percl_option *option = percl_find_option(mention->option);
    const size_t length =
        option && message[end] == ' ' ? value_length(option, message + end + 1) : 0;
    mention->start = start;
    mention->value = length > 0 ? end + 1 : end;
    mention->end = mention->value + length;
}

int percl_next_mention(const char *message, percl_mention *mention) {
    static const char refusal[] = "option \"";
    if (!message || !mention || mention->size < sizeof *mention || mention->end > strlen(message)) {
        return 0;
    }
    if (mention->end == 0 && percl_starts_with(message, refusal)) {
        read_mention(message, 0, strlen(refusal), mention);
        return 1;
    }
    bool quoted = false;
    for (size_t at = mention->end; message[at]; at++) {
        const bool starts_word = at == 0 || message[at - 1] == ' ' || message[at - 1] == '(';
        /* The user's text may hold a quote, as in "5" disk". One within a word opens nothing. */
        quoted = message[at] == '"' ? !quoted && starts_word : quoted;
        if (!quoted && starts_word && percl_starts_with(message + at, "--") &&
            percl_is_letter(message[at + 2])) {
            read_mention(message, at, at + 2, mention);
            return 1;
        }
    }
    return 0;
}
