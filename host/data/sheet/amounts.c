/* Columns whose words are amounts, such as "3 kg" or "$1.2M", and columns of numbers or amounts
 * with a few stray words in them. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/sheet/columns.h"

#include <string.h>

/* How many of a column's different words have the unit of its first amount. */
typedef struct {
    char unit[PERCL_UNIT_SIZE];
    size_t amounts;
    size_t others, first_other; /* a bare 0 fits any unit, and counts as neither */
} unit_count;

static unit_count count_units(const percl_sheet *sheet, size_t column) {
    const percl_names *words = &sheet->fields[column].texts.words;
    unit_count count = {0};
    for (size_t i = 0; i < words->count; i++) {
        char unit[PERCL_UNIT_SIZE];
        double value = 0;
        const bool amount =
            percl_cell_quantity(words->items[i], sheet->notation.mark, &value, unit) &&
            isfinite((float)value);
        if (amount && count.amounts == 0) {
            memcpy(count.unit, unit, strlen(unit) + 1);
        }
        if (amount && strcmp(unit, count.unit) == 0) {
            count.amounts++;
        } else if (!(percl_cell_number(words->items[i], '.', &value) && value == 0) &&
                   count.others++ == 0) {
            count.first_other = i;
        }
    }
    return count;
}

size_t percl_first_word(const percl_texts *texts) {
    size_t index = 0;
    while (index + 1 < texts->words.count && texts->uses[index].word_cells == 0) {
        index++;
    }
    return index;
}

/* Whether the words are amounts such as 950, 1.2K and 3M, which are then read in full. */
static bool find_magnitudes(const percl_sheet *sheet, percl_field *field, const unit_count *count) {
    const char mark = sheet->notation.mark;
    char currency[PERCL_UNIT_SIZE] = "";
    const double first = percl_unit_magnitude(count->unit, currency);
    bool only_seats = true, bytes = false; /* 12K may be a seat, and 512B a size */
    size_t bare = 0;                       /* numbers without a unit, other than 0 */
    for (size_t i = 0; i < field->texts.words.count; i++) {
        const char *word = field->texts.words.items[i];
        double value = 0;
        const bool number = percl_cell_number(word, '.', &value);
        if (first == 0 || (number ? fabs(value) >= 1000
                                  : !percl_cell_amount(word, mark, currency, true, &value))) {
            return false;
        }
        bare += number && value != 0;
        char unit[PERCL_UNIT_SIZE] = "";
        if (!number && percl_cell_quantity(word, mark, &value, unit)) {
            only_seats &= value == floor(value) && value < 100 && strlen(unit) == 1;
            bytes |= value == floor(value) && value >= 100 && strcmp(unit, "B") == 0;
        }
    }
    /* If the column has only one such letter, a bare number has probably lost it. The exception is
     * several bare numbers beside K, which are probably just below a thousand. */
    const bool one_letter = count->others == bare;
    if (bytes || (one_letter ? !(first == 1e3 && bare > 3) : only_seats && bare == 0)) {
        return false;
    }
    memcpy(field->meaning.unit, currency, sizeof currency);
    field->meaning.magnitudes = true;
    return true;
}

/* Beside amounts in one unit, a column may have a bare 0, and the unit without a number. */
bool percl_sheet_find_unit(percl_sheet *sheet, size_t column) {
    enum { MOST_WITHOUT_NUMBER = 8 /* spellings */ };
    percl_field *field = &sheet->fields[column];
    const percl_names *words = &field->texts.words;
    const unit_count count = count_units(sheet, column);
    const char *unit = count.unit;
    if (field->texts.overflowed || count.amounts == 0 ||
        (count.others && sheet->schema.old_guesses)) {
        return false;
    }
    /* A few values that end in a letter, such as 2D and 3D, are categories and not amounts. */
    if ((percl_is_letter(unit[0]) || percl_is_letter(unit[strlen(unit) - 1])) &&
        words->count <= 10 && !strchr(words->items[percl_first_word(&field->texts)], ' ')) {
        return false;
    }
    size_t unit_alone = 0;
    for (size_t i = 0; count.others <= MOST_WITHOUT_NUMBER && i < words->count; i++) {
        unit_alone += percl_cell_lacks_number(words->items[i], unit);
    }
    if (count.others == unit_alone) {
        memcpy(field->meaning.unit, unit, sizeof count.unit);
        return true;
    }
    return find_magnitudes(sheet, field, &count);
}

percl_status percl_sheet_read_amounts(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    percl_texts *texts = &field->texts;
    for (size_t i = 0; i < texts->words.count; i++) {
        if (texts->uses[i].word_cells) {
            const percl_status status =
                percl_read_number(&sheet->schema, &field->meaning, sheet->notation,
                                  texts->words.items[i], &texts->uses[i].value, sheet->error);
            PERCL_TRY(percl_sheet_locate(sheet, texts->uses[i].line, column, status));
        }
    }
    percl_sheet_texts_to_values(sheet, column);
    percl_texts_clear(texts);
    field->text = false;
    return PERCL_OK;
}

/* ---- Stray words ---- */

static const char *remedy(const percl_field *field, bool regression) {
    return regression ? "drop the --task, --loss, --quantiles or --preset that asks for numbers"
           : field->meaning.role == PERCL_ROLE_TARGET
               ? "give --task classification"
               : "read the column as categories with --categorical";
}

/* Refuses a column of amounts in one unit with a few other cells in it. A target that has only
 * amounts gets here if they are too few to be taken as numbers. */
static percl_status check_unit(percl_sheet *sheet, size_t column, bool regression) {
    const percl_field *field = &sheet->fields[column];
    const unit_count count = count_units(sheet, column);
    if (field->meaning.role == PERCL_ROLE_TARGET && count.amounts > 2 &&
        count.amounts == field->texts.count) {
        percl_sheet_notice(sheet,
                           "the target's %zu amounts are taken as classes; if they are not, give "
                           "--task regression",
                           count.amounts);
    }
    const bool amounts = count.amounts > 10 || (regression && count.amounts > count.others);
    if (!amounts || count.others == 0 || count.others > percl_max(3, count.amounts / 20) ||
        percl_names_find(&field->texts.words, PERCL_WITHHELD) != PERCL_NOWHERE) {
        return PERCL_OK;
    }
    return PERCL_BAD_CELL(
        sheet, field->texts.uses[count.first_other].line, column,
        "\"%s\" is not an amount in %s like the rest; correct it, declare it with --missing, or %s",
        percl_quote(field->texts.words.items[count.first_other]).text, percl_quote(count.unit).text,
        remedy(field, regression));
}

/* V58 or E812.0, which stand among 250.1 and 250.10 in a column of diagnoses. */
static bool is_code(const char *word) {
    const size_t letters = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return letters > 0 && strspn(word + letters, "0123456789") > 0;
}

typedef struct {
    size_t numbers, fractions, codes; /* among a column's different texts */
    size_t huge_cells;                /* words that are numbers too large for float32 */
    size_t other_mark_cells;          /* words that would be numbers with the other decimal mark */
} word_count;

static word_count count_words(const percl_texts *texts, char mark) {
    word_count count = {0};
    for (size_t i = 0; i < texts->words.count; i++) {
        const char *word = texts->words.items[i];
        double value = 0;
        if (percl_cell_number(word, '.', &value) && isfinite((float)value)) {
            count.numbers++;
            count.fractions += value != floor(value);
        }
        count.codes += is_code(word);
        if (percl_cell_number(word, mark, &value)) {
            const bool huge = isinf((float)value) && word[strspn(word, "0123456789")];
            count.huge_cells += huge ? texts->uses[i].word_cells : 0;
        } else if (percl_cell_number(word, mark == '.' ? ',' : '.', &value) &&
                   isfinite((float)value)) {
            count.other_mark_cells += texts->uses[i].word_cells;
        }
    }
    return count;
}

percl_status percl_sheet_check_stray_words(percl_sheet *sheet, size_t column, bool regression) {
    enum { MANY_NUMBERS = 20 };
    const percl_field *field = &sheet->fields[column];
    const percl_texts *texts = &field->texts;
    if (texts->word_cells == 0) {
        return PERCL_OK;
    }
    PERCL_TRY(check_unit(sheet, column, regression));
    const word_count count = count_words(texts, sheet->notation.mark);
    const size_t first = percl_first_word(texts), line = texts->uses[first].line;
    const percl_excerpt word = percl_quote(texts->words.items[first]);
    if (count.huge_cells == texts->word_cells) {
        return PERCL_BAD_CELL(sheet, line, column,
                              "\"%s\" is beyond float32's 3.4e38; rescale the column, declare the "
                              "value with --missing, or leave the column out with --ignore",
                              word.text);
    }
    if (2 * count.other_mark_cells > texts->word_cells) {
        return PERCL_BAD_CELL(sheet, line, column,
                              "\"%s\" is not a number where the decimal mark is a %s; use one mark "
                              "throughout, or give --decimal or --categorical",
                              word.text, sheet->notation.mark == '.' ? "point" : "comma");
    }
    const size_t words = texts->words.count - count.numbers;
    const bool few_words = texts->word_cells <= percl_max(2, texts->number_cells / 20) &&
                           texts->word_cells <= texts->number_cells;
    const bool fractional =
        count.fractions > 2 && (words <= 3 || texts->number_cells >= texts->word_cells);
    const bool many_numbers = count.numbers > MANY_NUMBERS && words <= 3;
    const bool coded = count.codes == words && texts->word_cells > 2;
    if (!regression && (coded || !(few_words || fractional || many_numbers))) {
        return PERCL_OK;
    }
    return PERCL_BAD_CELL(sheet, line, column,
                          "\"%s\" is not a number; correct it, declare it with --missing, or %s",
                          word.text, remedy(field, regression));
}
